"""The terminal's keys, while a tool of ours moves a robot."""

import contextlib
import queue
import sys
import threading
from collections.abc import Iterator
from functools import partial

import click

from robot_io.api import Robot
from robot_io.errors import StationError
from robot_io.runtime.launcher import say
from robot_io.runtime.terminal import space_bar

_ENTER = "\r\n"
_ERASE = "\x7f\b"
_END_OF_FILE = "\x04"


@contextlib.contextmanager
def estop_key(robot: Robot, hint: str = "") -> Iterator[threading.Event]:
    """Space is the e-stop, and any other key sets the event."""
    pressed = threading.Event()
    with space_bar(partial(_estop, robot), lambda keys: pressed.set()) as listening:
        if listening:
            say(f"Space is the e-stop. {hint}".strip())
        yield pressed


def ask_beside(robot: Robot, question: str) -> str:
    """Returns the answer. The robot is powered meanwhile, so space is still the e-stop.

    Keys that were pressed before the question do not answer it.
    """
    typed: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with space_bar(partial(_estop, robot), typed.put) as listening:
        _show(f"{question}: ")
        return _line(typed) if listening and sys.stdin.isatty() else input()


def _line(typed: queue.SimpleQueue[bytes]) -> str:
    line = ""
    while True:
        for key in typed.get().decode(errors="ignore"):
            if key in _ENTER:
                _show("\n")
                return line
            if key == _END_OF_FILE:
                raise EOFError
            if key in _ERASE and line:
                line = line[:-1]
                _show("\b \b")
            elif key.isprintable():
                line += key
                _show(key)


def _show(text: str) -> None:
    click.echo(text, err=True, nl=False)


def _estop(robot: Robot) -> None:
    try:
        robot.estop("The space bar was pressed.")
    except StationError as error:
        say(str(error))

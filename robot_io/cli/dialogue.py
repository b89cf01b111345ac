"""Asks the person at the terminal, and shows them images in a page."""

import sys
import termios
from pathlib import Path

import click

from robot_io.bringup.guide.drawing import Drawing
from robot_io.bringup.guide.live_view import LiveView
from robot_io.bringup.guide.owner import Dialogue
from robot_io.bringup.guide.report import save_guide
from robot_io.cli.output import printable
from robot_io.errors import InputError


class Terminal(Dialogue):
    """Writes to stderr, which leaves stdout to the result. `unattended` answers yes to all."""

    def __init__(self, guide: Path, unattended: bool) -> None:
        self._guide = guide
        self._unattended = unattended
        self._view: LiveView | None = None

    def close(self) -> None:
        if self._view:
            self._view.close()

    def is_live(self) -> bool:
        return sys.stdin.isatty() and not self._unattended

    def tell(self, text: str) -> None:
        try:
            click.echo(printable(text), err=True)
        except OSError:  # the terminal has gone, and the robot must still be stopped
            return

    def wait(self, request: str, drawing: Drawing | None = None) -> None:
        self._ask(f"{request} Then press Enter.", drawing)

    def agrees(self, question: str, drawing: Drawing | None = None) -> bool:
        while True:
            answer = self._ask(f"{question} [yes/no]", drawing)
            if answer in ("y", "yes"):
                return True
            if answer in ("n", "no"):
                return False
            self.tell("Type yes or no.")

    def _ask(self, text: str, drawing: Drawing | None) -> str:
        save_guide(self._guide, text, drawing.html if drawing else "")
        if drawing and self._view is None and self.is_live():
            self._view = LiveView()
            self.tell(f"To see each pose and move in 3D, open {self._view.url}")
        if self._view:
            self._view.show(text, drawing)
        if self.is_live():  # what was typed earlier answers nothing
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.tell(f"> {text}")
        if self._unattended:
            return "yes"
        line = sys.stdin.buffer.readline()
        if not line:
            raise InputError("The input has ended. Run this in a terminal, or rehearse with --yes.")
        return line.decode(errors="replace").strip().lower()

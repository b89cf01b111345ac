"""The launching terminal: messages, and keys, with the space bar as an e-stop."""

import contextlib
import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone, and the robot must still stop
        print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def space_bar(
    pressed: Callable[[], None], others: Callable[[bytes], None] | None = None
) -> Iterator[bool]:
    """Yields whether there is a terminal to read: `ros2 launch` passes on no stdin."""

    def on_keys(keys: bytes) -> None:
        if b" " in keys:
            pressed()
        elif others:
            others(keys)

    with contextlib.ExitStack() as stack:
        try:
            terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, terminal)
            in_front = os.tcgetpgrp(terminal) == os.getpgrp()
        except OSError:
            in_front = False
        if in_front:
            stack.callback(_restore, terminal, termios.tcgetattr(terminal))
            tty.setcbreak(terminal)
            done = threading.Event()
            reader = threading.Thread(
                target=_read_keys, args=(terminal, on_keys, done), daemon=True
            )
            reader.start()
            stack.callback(reader.join, 1)
            stack.callback(done.set)
        yield in_front


def _restore(terminal: int, settings: list) -> None:
    with contextlib.suppress(termios.error):  # it has been closed
        termios.tcsetattr(terminal, termios.TCSANOW, settings)


def _read_keys(terminal: int, on_keys: Callable[[bytes], None], done: threading.Event) -> None:
    while not done.is_set():
        if select.select([terminal], [], [], 0.1)[0]:
            try:
                keys = os.read(terminal, 1024)
            except BlockingIOError:  # another station on this terminal got them
                continue
            except OSError:
                return
            if not keys:
                return
            on_keys(keys)

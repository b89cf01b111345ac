"""Notices the death of the process that started this one. Each caller has its own grace period.

As a program, it runs another that the kernel ends with its parent:
python -m robot_io.ipc.parent PARENT_PID PROGRAM ARGS...
"""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence

_POLL_PERIOD = 0.1  # seconds
_PR_SET_PDEATHSIG = 1


def has_ended(parent: int) -> bool:
    """`parent` is the id that the parent gave, since it may die before this process can look."""
    return os.getppid() != parent


def when_ended(parent: int, act: Callable[[], object]) -> threading.Thread:
    """Calls `act` once the parent has ended, on the thread that it returns."""

    def watch() -> None:
        while not has_ended(parent):
            time.sleep(_POLL_PERIOD)
        act()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    return thread


def tethered(command: Sequence[str]) -> list[str]:
    """The command line that runs another's program, and sends it SIGTERM when this process ends."""
    return [sys.executable, "-m", "robot_io.ipc.parent", str(os.getpid()), *command]


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if not has_ended(int(sys.argv[1])):
        os.execv(sys.argv[2], sys.argv[2:])

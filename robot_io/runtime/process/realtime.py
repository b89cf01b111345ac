"""Asks Linux for a node's priority, CPUs and locked memory. What is refused is said once a run."""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

from robot_io.station.spec.station import Scheduling, Station
from robot_io.timing import clock
from robot_io.timing.priority import (
    STOP_PRIORITY,
    favour,
    highest_priority,
    may_lock_memory,
    preempt_ordinary_work,
    raise_threads_below,
    threads_of,
)

_NOW_LATER_AND_ON_FIRST_USE = 1 | 2 | 4  # the last keeps sparse segments and stacks sparse
_ADVICE = "`robot-io doctor` says how to allow it."
_LONGEST_BUSY = clock.SECOND // 100
_PAUSE = 0.001  # seconds


class Throttle:
    """Pauses a real-time loop that never catches up. It would starve others of equal priority."""

    def __init__(self) -> None:
        self._has_priority = os.sched_getparam(0).sched_priority > 0
        self._behind_since = 0

    def before_waiting(self, now: int, deadline: int) -> None:
        if deadline > now + 50_000:  # sooner, it may not get as far as sleeping
            self._behind_since = 0
        elif not self._behind_since:
            self._behind_since = now
        elif self._has_priority and now - self._behind_since > _LONGEST_BUSY:
            clock.sleep(_PAUSE)
            self._behind_since = 0


def apply_scheduling(wanted: Scheduling, usual_priority: int, markers: Path) -> dict[str, str]:
    """Call it from the loop's thread, once the node has started. Returns what is in force.

    A file in the folder `markers` notes each refusal that has been printed.
    """
    priority = usual_priority if wanted.priority is None else wanted.priority
    missing = _pin(wanted.cpus) if wanted.cpus else []
    if missing:
        listed = ", ".join(map(str, missing))
        _say_once(
            markers / f"cpus {missing[0]}.said", f"CPU {listed} can't be used on this computer."
        )
    granted = _raise_priority(priority) if priority else 0
    if granted < priority:
        outcome = f"only up to {highest_priority()}" if granted else "not permitted"
        text = f"Real-time priority is {outcome}, so other programs can delay the control loops."
        _say_once(markers / "priority.said", f"{text} {_ADVICE}")
    locked = bool(priority) if wanted.lock_memory is None else wanted.lock_memory
    if locked and not _lock_memory():
        locked = False
        text = "Locking memory is not permitted, so swapping can delay the control loops."
        _say_once(markers / "memory.said", f"{text} {_ADVICE}")
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    return {"priority": str(granted), "cpus": cpus, "memory_locked": str(locked).lower()}


def keep_up_with_emulators(station: Station, node: str) -> int:
    """For a node that has emulated joints. Returns its real-time priority, or 0."""
    from robot_io.runtime.emulators import preempts  # other nodes start sooner without it

    favour(os.getpid())
    if preempts(station, node):
        preempt_ordinary_work()
    return os.sched_getparam(0).sched_priority


def raise_above_loop(thread: int) -> None:
    """For the thread that must end a node whose loop is spinning, on what may be its only CPU."""
    if priority := os.sched_getparam(0).sched_priority:
        with contextlib.suppress(OSError):
            os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(priority + 1))


def _pin(cpus: list[int]) -> list[int]:
    for thread in threads_of(os.getpid()):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(thread, cpus)
    return sorted(set(cpus) - os.sched_getaffinity(0))


def _raise_priority(wanted: int) -> int:
    """Under a low limit all are scaled down, so that the nodes keep their order."""
    highest = highest_priority()
    priority = min(max(wanted * min(highest, STOP_PRIORITY) // STOP_PRIORITY, 1), highest)
    try:
        # A thread that the loop starts later must not be able to keep it from its CPU.
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
    except OSError:
        return 0
    raise_threads_below(0)
    return priority


def _lock_memory() -> bool:
    return may_lock_memory() and ctypes.CDLL(None).mlockall(_NOW_LATER_AND_ON_FIRST_USE) == 0


def _say_once(marker: Path, text: str) -> None:
    with contextlib.suppress(OSError):  # another node has, or the terminal is gone
        marker.touch(exist_ok=False)
        print(text, file=sys.stderr, flush=True)

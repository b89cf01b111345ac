"""What one side of a benchmark measured, and how to take turns with the other."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_io.timing import clock

ROUNDS = 3


class Figures(NamedTuple):
    """The times that one side took, and its CPU."""

    times: Sequence[float]
    """In nanoseconds."""
    cpu: float | None = None
    """Cores in use meanwhile."""

    @property
    def p50(self) -> float:
        return float(np.median(self.times))

    @property
    def mean(self) -> float:
        return float(np.mean(self.times))

    @property
    def p99(self) -> float:
        return float(np.percentile(self.times, 99))


Measure = Callable[[float], Figures]
"""Given the seconds to take."""


def in_turns(ours: Measure, baseline: Measure, seconds: float) -> tuple[Figures, Figures]:
    """A shared computer changes its pace from one moment to the next, and both should meet that."""
    rounds = [(ours(seconds / ROUNDS), baseline(seconds / ROUNDS)) for _ in range(ROUNDS)]
    return _pooled([first for first, _ in rounds]), _pooled([second for _, second in rounds])


def _pooled(parts: Sequence[Figures]) -> Figures:
    cpu = [part.cpu for part in parts if part.cpu is not None]
    return Figures([t for part in parts for t in part.times], sum(cpu) / len(cpu) if cpu else None)


class CpuMeter:
    """The cores that some processes use, with all their threads, from now on. By default this."""

    def __init__(self, processes: Sequence[int] = ()) -> None:
        self._clocks = [_cpu_clock(process) for process in processes or [os.getpid()]]
        self._began = clock.now()
        self._spent = self._total()

    def read(self) -> float:
        return (self._total() - self._spent) / (clock.now() - self._began)

    def _total(self) -> int:
        return sum(map(time.clock_gettime_ns, self._clocks))


def _cpu_clock(process: int) -> int:
    """As clock_getcpuclockid gives it."""
    return ~process << 3 | 2


def node_processes(supervisor: int | None = None) -> dict[str, int]:
    """Those of the station that a process has started; by default this one."""
    found = {}
    for children in Path(f"/proc/{supervisor or os.getpid()}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
                if "robot_io.runtime.process" in words:
                    found[words[words.index("robot_io.runtime.process") + 1]] = int(child)
    return found

"""A PD device that times how long its samples take to come back as setpoints."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robot_io.hal import Device, Driver, JointState, Sample, Setpoint
from robot_io.timing import clock

JOINTS = 12
NAMES = tuple(f"j{index}" for index in range(JOINTS))


class Stopwatch:
    """Each position is a number of its own, which the policy hands back as its target."""

    def __init__(self) -> None:
        self._captured: dict[int, int] = {}
        self._count = 0
        self.delays: list[int] = []

    def read(self) -> tuple[int, np.ndarray]:
        self._count = self._count % 1000 + 1
        position = np.full(JOINTS, self._count / 1024)
        stamp = clock.now()
        self._captured[self._count] = stamp
        return stamp, position

    def write(self, position: Sequence[float]) -> None:
        now = clock.now()
        if captured := self._captured.pop(round(position[0] * 1024), 0):
            self.delays.append(now - captured)


class StopwatchDriver(Driver):
    """Writes the stopwatch's delays to its log when it closes."""

    kinds = ("legs",)

    class Options(BaseModel):
        """`log` is the file to write."""

        log: str

    def open(self) -> None:
        self._stopwatch = Stopwatch()

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        stamp, position = self._stopwatch.read()
        return [JointState(stamp=stamp, name=NAMES, position=position, velocity=position)]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if setpoint.source:
            self._stopwatch.write(setpoint.position)  # type: ignore[arg-type]

    def stop(self, device: Device, how: str, now: int) -> None:
        pass

    def close(self) -> None:
        Path(self.connection.options["legs"].log).write_text(json.dumps(self._stopwatch.delays))


@contextlib.contextmanager
def stopwatch_driver(folder: Path) -> Iterator[None]:
    """The stopwatch is a driver for this station alone."""
    info = folder / "stopwatch-1.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: stopwatch\nVersion: 1\n")
    entry = f"[robot_io.drivers]\nstopwatch = {__name__}:{StopwatchDriver.__name__}\n"
    (info / "entry_points.txt").write_text(entry)
    before = os.environ.get("PYTHONPATH", "")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), before]))
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        os.environ["PYTHONPATH"] = before

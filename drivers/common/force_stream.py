"""What the drivers of force sensors that stream have in common."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robot_io.hal import (
    Connection,
    Device,
    DeviceError,
    Driver,
    Report,
    Review,
    Sample,
    Wrench,
    clock,
)
from robot_io_drivers.common.framing import Framer
from robot_io_drivers.common.lone_device import require_one

_QUIET = clock.SECOND // 10
_RESTART = clock.SECOND // 2


class Reading(NamedTuple):
    """One wrench, as the sensor sent it."""

    values: Sequence[float]
    """N, then N m."""
    saturated: bool = False
    problem: str = ""
    """Why the sensor says that the values are not to be used."""
    periods: int = 1
    """Since the reading before; more than 1 if some were lost."""
    stamp: int | None = None
    """If the sensor has a clock."""


class ForceStream(Driver):
    """The base of streaming force sensors' drivers.

    `read` takes what has arrived and never waits. A stream that has ended is started again. If the
    sensor is faster than the device's rate, only the newest reading is given.
    """

    kinds = ("force_torque",)
    fastest: ClassVar[float]
    """The highest rate that a station may ask for, in Hz."""
    opening_time: ClassVar[float] = 2.0
    """Seconds that the first reading may take."""
    period: int
    """Nanoseconds between the sensor's readings."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.device = connection.devices[0]
        self.options = connection.options[self.device.name]
        self.lost: Counter[str] = Counter()
        self.warning = ""

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        require_one(devices, cls.fastest)
        return Review()

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def restart(self) -> None:
        """Begins to ask for the stream. `receive` carries on with that."""

    @abstractmethod
    def receive(self) -> list[Reading]: ...

    @abstractmethod
    def silence(self) -> str:
        """The error for a silent sensor: its name, and what to check."""

    def frames(self, framer: Framer, data: bytes) -> list[bytes]:
        """The valid frames in a serial stream. Damaged ones are counted."""
        before = framer.damaged
        frames = framer.feed(data)
        if framer.damaged > before:
            self.lost["bad_packets"] += framer.damaged - before
        return frames

    def postpone_restart(self) -> None:
        """For a sensor that is answering, though not yet with readings."""
        self._restarted_at = clock.now()

    def open(self) -> None:
        self.connect()
        self._read_at = clock.now()
        self._received_at = self._read_at - _RESTART
        self._restarted_at = self._received_at
        deadline = self._read_at + clock.nanoseconds(self.opening_time)
        while True:
            try:
                if self.read(self.device, clock.now()):
                    return
            except DeviceError:
                if clock.now() > deadline:
                    self.close()
                    raise
            clock.sleep(0.005)

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        before = self._read_at
        self._read_at = clock.now()
        readings = self.receive()
        now = clock.now()
        self._read_at = now
        if not readings:
            if now - max(self._received_at, self._restarted_at) >= _RESTART:
                self.postpone_restart()
                self.restart()
            if now - self._received_at > _QUIET + self.period:
                raise DeviceError(self.silence())
            return []
        self._received_at = now
        missing = sum(reading.periods - 1 for reading in readings)
        if missing:
            self.lost["lost_packets"] += missing
        for reading in readings:
            if reading.problem:
                self.lost["invalid_readings"] += 1
        if readings[-1].problem:
            raise DeviceError(readings[-1].problem)
        return self._samples(readings, before, now)

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self.lost), warning=self.warning)

    def _samples(self, readings: list[Reading], before: int, now: int) -> list[Sample]:
        """Stamps readings that arrived between `before` and `now`, a period apart.

        After a stall, a full buffer holds the oldest, so their time is counted from `before`.
        """
        span = sum(reading.periods for reading in readings) * self.period
        spacing = min(span, now - before) // len(readings)
        numbered = list(enumerate(readings, 1))
        if self.period * self.device.rate < clock.SECOND:  # the sensor is the faster
            saturated = any(reading.saturated for reading in readings)
            numbered = [(len(readings), readings[-1]._replace(saturated=saturated))]
        return [
            Wrench(
                stamp=reading.stamp or before + number * spacing,
                force=np.array(reading.values[:3], float),
                torque=np.array(reading.values[3:], float),
                saturated=reading.saturated,
            )
            for number, reading in numbered
            if not reading.problem
        ]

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
    """`read` takes what has come and never waits. A stream that has ended is started again.

    Of a sensor that is faster than the device's rate, it gives the newest reading.
    """

    kinds = ("force_torque",)
    fastest: ClassVar[float]
    opening_time: ClassVar[float] = 2.0
    """Seconds that the first reading may take."""
    period: int
    """Between the sensor's readings."""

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
        """Names the sensor, and what to check."""

    def frames(self, framer: Framer, data: bytes) -> list[bytes]:
        """For a serial stream. It counts the damaged ones."""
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
        self._heard_at = self._restarted_at = self._read_at - _RESTART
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
        now = self._read_at = clock.now()
        if not readings:
            if now - max(self._heard_at, self._restarted_at) >= _RESTART:
                self.postpone_restart()
                self.restart()
            if now - self._heard_at > _QUIET + self.period:
                raise DeviceError(self.silence())
            return []
        self._heard_at = now
        if missing := sum(reading.periods - 1 for reading in readings):
            self.lost["lost_packets"] += missing
        if refused := sum(bool(reading.problem) for reading in readings):
            self.lost["invalid_readings"] += refused
        if readings[-1].problem:
            raise DeviceError(readings[-1].problem)
        return self._samples(readings, before, now)

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self.lost), warning=self.warning)

    def _samples(self, readings: list[Reading], before: int, now: int) -> list[Sample]:
        """They came between the read `before` and `now`, a period apart. After a stall, a full
        buffer holds the oldest, so their time is counted from the start."""
        count = len(readings)
        span = sum(reading.periods for reading in readings) * self.period
        takes_all = self.period * self.device.rate >= clock.SECOND
        spacing = min(span, now - before) // count
        return [
            Wrench(
                stamp=reading.stamp or before + (index + 1) * spacing,
                force=np.array(reading.values[:3], float),
                torque=np.array(reading.values[3:], float),
                saturated=reading.saturated if takes_all else any(r.saturated for r in readings),
            )
            for index, reading in enumerate(readings)
            if (takes_all or index == count - 1) and not reading.problem
        ]

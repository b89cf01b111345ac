"""The registers of Robotiq's two-finger grippers, and their counts as a joint's position."""

from typing import Any, NamedTuple

from robot_io.hal import Device

COMMAND = 0x03E8
STATUS = 0x07D0
ACTIVATE, GO_TO = 0x01, 0x08
"""Bits of the first byte, in the command and echoed in the status."""
ACTIVATING = 1
READY = 3
MOVING = 0
TOO_HOT = 8
FIRST_MAJOR_FAULT = 10
_SCATTER = 5  # counts, from one gripper to the next
MAJOR_FAULTS = {
    10: "its supply voltage is too low",
    11: "it is releasing automatically",
    12: "it has an internal fault",
    13: "its activation failed, perhaps on something between the fingers",
    14: "it drew too much current",
    15: "it has released automatically",
}


class Status(NamedTuple):
    """The first three status registers."""

    is_going: bool
    stage: int
    motion: int
    fault: int
    goal: int
    position: int

    @classmethod
    def parse(cls, registers: bytes) -> "Status":
        flags, _, fault, goal, position, _ = registers
        stage = flags >> 4 & 3 if flags & ACTIVATE else 0
        return cls(bool(flags & GO_TO), stage, flags >> 6, fault & 0x0F, goal, position)


class Stroke:
    """Linear, from the counts when open and closed to the ends of the model's joint."""

    def __init__(self, device: Device, options: Any) -> None:
        self._shut, self._wide = device.model_joints[0].stroke
        self._first, self._last = options.counts
        self._believed = self._last
        self.warning = ""

    def widen(self, count: int) -> None:
        """Fingers can't pass each other, so one that reads more than closed, as a Hand-E does, was
        not yet closed."""
        self._last = max(self._last, count)
        if self._last > self._believed + _SCATTER:
            counts = [self._first, self._last]
            self.warning = f"it closes further than `counts` says. Set `counts: {counts}`."

    def position(self, count: int) -> float:
        share = min(max((count - self._first) / (self._last - self._first), 0), 1)
        return self._wide + share * (self._shut - self._wide)

    def count(self, position: float) -> int:
        """Closed is the furthest that it can be asked, so that it also grips a sheet."""
        share = (position - self._wide) / (self._shut - self._wide)
        count = round(self._first + share * (self._last - self._first))
        return 255 if count >= self._last else max(count, 0)

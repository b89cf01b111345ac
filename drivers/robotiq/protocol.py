"""The registers of Robotiq's two-finger grippers, and their counts as a joint's position."""

from typing import Any, NamedTuple

from robot_io.hal import Device

COMMAND = 0x03E8
STATUS = 0x07D0
ACTIVATE = 0x01
GO_TO = 0x08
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
    """Maps counts linearly to the model's joint, from open to closed."""

    def __init__(self, device: Device, options: Any) -> None:
        self._closed_position, self._open_position = device.model_joints[0].stroke
        self._open_count, self._closed_count = options.counts
        self._configured_count = self._closed_count
        self.warning = ""

    def widen(self, count: int) -> None:
        """Moves the closed count up to a reading beyond it, as a Hand-E gives. Fingers can't pass
        each other, so they were not yet closed."""
        self._closed_count = max(self._closed_count, count)
        if self._closed_count > self._configured_count + _SCATTER:
            counts = [self._open_count, self._closed_count]
            self.warning = f"it closes further than `counts` says. Set `counts: {counts}`."

    def position(self, count: int) -> float:
        share = min(max((count - self._open_count) / (self._closed_count - self._open_count), 0), 1)
        return self._open_position + share * (self._closed_position - self._open_position)

    def count(self, position: float) -> int:
        """A closed position gives the highest count, so that it also grips a thin sheet."""
        share = (position - self._open_position) / (self._closed_position - self._open_position)
        count = round(self._open_count + share * (self._closed_count - self._open_count))
        return 255 if count >= self._closed_count else max(count, 0)

"""The registers of Robotiq's two-finger grippers, and their counts as a joint's position."""

from typing import Any, NamedTuple

from robot_io.hal import Device

COMMAND, STATUS = 0x03E8, 0x07D0
ACTIVATE, GO_TO = 0x01, 0x08
"""Bits of the first byte, in the command and echoed in the status."""
ACTIVATING, READY = 1, 3
MOVING, CONTACT_OPENING, CONTACT_CLOSING, ARRIVED = range(4)
NOT_ACTIVATED, TOO_HOT, NO_TRAFFIC, FIRST_MAJOR_FAULT = 7, 8, 9, 10
MAJOR_FAULTS = {
    10: "its supply voltage is too low",
    11: "it is releasing automatically",
    12: "it has an internal fault",
    13: "its activation failed, perhaps on something between the fingers",
    14: "it drew too much current",
    15: "it has released automatically",
}


class Status(NamedTuple):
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
        closed, self._open = device.model_joints[0].stroke
        self._first, last = options.counts
        self.per_count = (closed - self._open) / (last - self._first)

    def position(self, count: float) -> float:
        return self._open + (count - self._first) * self.per_count

    def count(self, position: float) -> int:
        return min(max(round(self._first + (position - self._open) / self.per_count), 0), 255)

"""Counts the turns of continuous joints that a robot reports within one turn."""

import math

from robot_io.hal import Device, Vector

_WIDEST = math.tau + 0.01  # robots wrap to -pi..pi or to 0..2 pi
_SURE_JUMP = 1.5 * math.pi


class ContinuousAngles:
    """Positions go on smoothly through a wrap, starting from the first that is reported.

    Commands are sent in these numbers. So a robot that counts turns itself must keep its own
    numbers, even if it was moved far between two messages.
    """

    def __init__(self, device: Device) -> None:
        self._turns = {
            index: 0
            for index, joint in enumerate(device.model_joints)
            if not joint.slides and math.isinf(joint.lower) and math.isinf(joint.upper)
        }
        self._wrapping: set[int] = set()
        self._reported: Vector | None = None

    def unwrap(self, reported: Vector) -> Vector:
        if not self._turns:
            return reported
        before = reported if self._reported is None else self._reported
        self._reported = reported
        position = reported.copy()
        for index in self._turns:
            if self._has_wrapped(index, before[index], reported[index]):
                self._wrapping.add(index)
                self._turns[index] += 1 if reported[index] < before[index] else -1
            position[index] += math.tau * self._turns[index]
        return position

    def _has_wrapped(self, index: int, before: float, after: float) -> bool:
        if max(abs(before), abs(after)) > _WIDEST:
            return False
        least = math.pi if index in self._wrapping else _SURE_JUMP
        return abs(after - before) > least

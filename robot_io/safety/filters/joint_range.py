"""Keeps each joint in its range, leaving room to brake."""

from collections.abc import Sequence

from robot_io.hal.device import JointLimits
from robot_io.safety.filters.motion_limits import Motion, MotionLimits

_SLACK = 1e-9


class JointRange:
    """A joint that starts outside may stay or move back in, but never farther out."""

    def __init__(self, limits: JointLimits, start: Sequence[float]) -> None:
        self._limits = limits
        self.follow(start)

    def follow(self, position: Sequence[float]) -> None:
        self.lower = list(map(min, self._limits.lower, position))
        self.upper = list(map(max, self._limits.upper, position))

    def clip(self, position: Sequence[float]) -> list[float]:
        return list(map(min, map(max, position, self.lower), self.upper))

    def overrun(self, motion: Motion, limiter: MotionLimits) -> dict[int, float]:
        """The joints that could not brake in time from `motion`, and the bound each would pass."""
        passed = {}
        for joint, (least, most) in enumerate(limiter.braking_span(motion)):
            if least < self.lower[joint] - _SLACK:
                passed[joint] = self.lower[joint]
            elif most > self.upper[joint] + _SLACK:
                passed[joint] = self.upper[joint]
        return passed

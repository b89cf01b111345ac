"""Keeps each joint in its range, leaving room to brake."""

import operator
from collections.abc import Sequence

from robot_io.hal.device import JointLimits
from robot_io.safety.filters.motion_limits import Motion, MotionLimits

_SLACK = 1e-9


class JointRange:
    """A joint that starts outside may stay or move back in, but never farther out."""

    def __init__(self, limits: JointLimits, start: Sequence[float]) -> None:
        self._limits = limits
        self.lower = tuple(map(min, limits.lower, start))
        self.upper = tuple(map(max, limits.upper, start))

    def close_in(self, motion: Motion, limiter: MotionLimits | None) -> None:
        """Gives up what the joints have left behind them and will not need for braking."""
        if (self.lower, self.upper) != (self._limits.lower, self._limits.upper):
            here = zip(motion.position, motion.position, strict=True)
            least, most = zip(*(limiter.braking_span(motion) if limiter else here), strict=True)
            self.lower = tuple(map(min, self._limits.lower, self.clip(least)))
            self.upper = tuple(map(max, self._limits.upper, self.clip(most)))

    def holds(self, position: Sequence[float]) -> bool:
        """Whether it is in range, and no allowance for a start outside is left to give up."""
        lower = self._limits.lower
        upper = self._limits.upper
        is_inside = all(map(operator.le, lower, position)) and all(
            map(operator.le, position, upper)
        )
        return is_inside and self.lower == lower and self.upper == upper

    def clip(self, position: Sequence[float]) -> list[float]:
        bounded = zip(position, self.lower, self.upper)  # noqa: B905 - checked at admission
        return [low if x < low else high if x > high else x for x, low, high in bounded]

    def overrun(self, motion: Motion, limiter: MotionLimits) -> dict[int, float]:
        """The joints that could not brake in time from `motion`, and the bound each would pass."""
        passed = {}
        for joint, (least, most) in enumerate(limiter.braking_span(motion)):
            if least < self.lower[joint] - _SLACK:
                passed[joint] = self.lower[joint]
            elif most > self.upper[joint] + _SLACK:
                passed[joint] = self.upper[joint]
        return passed

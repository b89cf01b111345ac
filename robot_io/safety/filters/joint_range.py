"""Keeps each joint in its range, leaving room to brake."""

from collections.abc import Sequence

from robot_io import kernel
from robot_io.hal.device import JointLimits
from robot_io.safety.filters.motion_limits import Motion, MotionLimits

_SLACK = 1e-9


class JointRange:
    """A joint that starts outside may stay or move back in, but never farther out."""

    def __init__(self, limits: JointLimits, start: Sequence[float]) -> None:
        self._limits = limits
        self._widen(start, start)

    def close_in(self, motion: Motion, limiter: MotionLimits | None) -> None:
        """Gives up what the joints have left behind them and will not need for braking."""
        if not self._is_widened:
            return
        if limiter:
            least, most = zip(*limiter.braking_span(motion), strict=True)
            self._widen(self.clip(least), self.clip(most))
        else:
            position = self.clip(motion.position)
            self._widen(position, position)

    def holds(self, position: Sequence[float]) -> bool:
        """Whether it is in range, and no allowance for a start outside is left to give up."""
        return not self._is_widened and kernel.range_excess(position, self.lower, self.upper) <= 0

    def clip(self, position: Sequence[float]) -> list[float]:
        return kernel.clip(position, self.lower, self.upper)

    def overrun(self, motion: Motion, limiter: MotionLimits) -> dict[int, float]:
        """The joints that could not brake in time from `motion`, and the bound each would pass."""
        passed = {}
        for joint, (least, most) in enumerate(limiter.braking_span(motion)):
            if least < self.lower[joint] - _SLACK:
                passed[joint] = self.lower[joint]
            elif most > self.upper[joint] + _SLACK:
                passed[joint] = self.upper[joint]
        return passed

    def _widen(self, least: Sequence[float], most: Sequence[float]) -> None:
        """To the joints' own ranges, and as far beyond them as these positions lie."""
        limits = self._limits
        self.lower = tuple(map(min, limits.lower, least))
        self.upper = tuple(map(max, limits.upper, most))
        self._is_widened = self.lower != limits.lower or self.upper != limits.upper

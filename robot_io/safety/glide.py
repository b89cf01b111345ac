"""Joins a moving target without a jump: the gap to it at the start fades away."""

from collections.abc import Sequence

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.timing.clock import SECOND

SPEED = 0.35  # of the velocity limit, at the fastest
SHORTEST = 0.3  # seconds
_PEAK = 1.875  # the slope of the fade, half way


class Glide:
    """The gap fades along a minimum-jerk curve, and is gone at `end`."""

    def __init__(self, start: Vector, target: Vector, top: Sequence[float], now: int) -> None:
        """`top` is each joint's velocity limit."""
        self._start = start
        self._gap = start - target
        self._began = now
        seconds = max(_PEAK * float(np.max(np.abs(self._gap) / top)) / SPEED, SHORTEST)
        self.end = now + round(seconds * SECOND)

    def apply(self, target: Vector, now: int) -> Vector:
        if now >= self.end:
            return target
        left = (self.end - now) / (self.end - self._began)
        faded = target + self._gap * left**3 * (10 - 15 * left + 6 * left**2)
        # A target that comes to meet it must not push it away, to where neither has been.
        return np.clip(faded, np.minimum(self._start, target), np.maximum(self._start, target))

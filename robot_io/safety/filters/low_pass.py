"""A first-order low-pass on what a source asks for."""

import math

from robot_io.geometry.vector import Vector
from robot_io.timing.clock import SECOND


class LowPass:
    def __init__(self, cutoff: float, start: Vector, now: int) -> None:
        self._cutoff = cutoff
        self._value = start
        self._time = now

    def apply(self, wanted: Vector, now: int) -> Vector:
        kept = math.exp(-2 * math.pi * self._cutoff * (now - self._time) / SECOND)
        gap = kept * (self._value - wanted)
        self._value = wanted + gap if abs(gap).max() > 1e-6 else wanted  # so that a goal ends
        self._time = now
        return self._value

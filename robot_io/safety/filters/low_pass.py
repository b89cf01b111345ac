"""A first-order low-pass on what a source asks for."""

import math

from robot_io.geometry.vector import Vector
from robot_io.timing.clock import SECOND

_SETTLED = 1e-6  # nearer than this it snaps to what is wanted, so that a goal ends


class LowPass:
    """`cutoff` is in hertz. It follows the time that has passed, and so needs no fixed rate."""

    def __init__(self, cutoff: float, start: Vector, now: int) -> None:
        self._cutoff = cutoff
        self._value = start
        self._time = now

    def apply(self, wanted: Vector, now: int) -> Vector:
        kept = math.exp(-2 * math.pi * self._cutoff * (now - self._time) / SECOND)
        gap = kept * (self._value - wanted)
        self._value = wanted + gap if abs(gap).max() > _SETTLED else wanted
        self._time = now
        return self._value

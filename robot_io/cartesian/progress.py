"""Tells when a tool is getting no nearer to its goal."""

import numpy as np

from robot_io.geometry.vector import Vector

_WINDOW = 1.0  # seconds
_LEAST_GAIN = np.array([0.001, 0.01])  # metres and radians
_LEAST_SHARE = 0.1  # of the tool's speed, if that is less


class Progress:
    """Joints may never come to rest against an obstacle, or short of an orientation."""

    def __init__(self, speed: float, turn_speed: float, period: float) -> None:
        self._period = period
        slowest = _LEAST_SHARE * _WINDOW * np.array([speed, turn_speed])
        self._least_gain = np.minimum(_LEAST_GAIN, slowest)
        self.restart()

    @property
    def has_stalled(self) -> bool:
        return self._stalled_for > _WINDOW

    def restart(self) -> None:
        self._nearest = np.full(2, np.inf)
        self._stalled_for = 0.0

    def step(self, left: Vector) -> None:
        """`left` is the distance and the angle to the goal, at this tick."""
        gained = left < self._nearest - self._least_gain
        if gained.any():
            self._nearest = np.where(gained, left, self._nearest)
            self._stalled_for = 0.0
        else:
            self._stalled_for += self._period

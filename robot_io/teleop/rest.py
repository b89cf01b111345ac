"""Keeps an axis from moving anything until it has been seen at rest."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.timing.clock import SECOND

_NEAR = 0.1
"""The share of an axis that counts as rest, if the dead zone is narrower."""
_DWELL = SECOND // 2
"""A trigger that was taken for a stick passes through zero, but does not stay there."""
_GONE = SECOND
"""After such a silence it may be another device."""


class RestWatch:
    """An axis is trusted if it begins at rest, or once it has stayed there for a while."""

    def __init__(self, deadzone: float) -> None:
        self._near = max(deadzone, _NEAR)
        self._last_stamp = 0
        self._moved_at = np.zeros(0, np.int64)
        self.trusted = np.zeros(0, bool)

    def filter(self, axes: Vector, stamp: int) -> Vector:
        """The axes, with zero for those that are not trusted."""
        resting = np.abs(axes) <= self._near
        if len(axes) != len(self.trusted) or stamp - self._last_stamp > _GONE:
            self.trusted = resting.copy()
            self._moved_at = np.full(len(axes), stamp)
        self._last_stamp = stamp
        self._moved_at[~resting] = stamp
        self.trusted |= stamp - self._moved_at >= _DWELL
        return np.where(self.trusted, axes, 0.0)

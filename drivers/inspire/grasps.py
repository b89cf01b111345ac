"""Tells a finger that has stalled on what it grasps from one that is jammed."""

from collections.abc import Sequence

import numpy as np

from robot_io.hal import clock
from robot_io_drivers.inspire.protocol import UNCHANGED

_STALL_OR_CURRENT = 0b101
_MARGIN = 20  # of 1000
_RECENT = 3 * clock.SECOND // 10  # errors are read a little after they arise


class Grasps:
    """Tracks which fingers are holding something. Arrays are by channel.

    The hand stops a finger at `force` only if its sensor feels the object. Otherwise the finger
    stalls, locks, and obeys nothing until its error is cleared.
    """

    def __init__(self) -> None:
        self.holding = np.zeros(6, bool)
        self._closing_at = np.full(6, -clock.NEVER)
        self._angles = np.zeros(6, int)

    def faults(self, errors: bytes, angles: Sequence[int], goals: Sequence[int], now: int) -> bytes:
        """The errors, without those of fingers that stalled while they were closing."""
        self._angles = np.array(angles)
        bits = np.frombuffer(errors, np.uint8)
        closing = np.not_equal(goals, UNCHANGED) & np.less(goals, self._angles)
        self._closing_at[closing & (np.less(goals, self._angles - _MARGIN) | (bits > 0))] = now
        only_stalled = (bits > 0) & (bits | _STALL_OR_CURRENT == _STALL_OR_CURRENT)
        self.holding = only_stalled & (self.holding | (self._closing_at > now - _RECENT))
        return np.where(self.holding, 0, bits).astype(np.uint8).tobytes()

    def would_release(self, goals: np.ndarray) -> bool:
        """Whether these goals open a finger that is holding something."""
        return bool((self.holding & (goals > self._angles + _MARGIN)).any())

"""Closes the loop of a tool's goal on the measured joints."""

import numpy as np

from robot_io.geometry.vector import Vector

_RATE = 4.0  # per second; slow beside a servo's own response, so that it does not ring
_MOST = 0.2  # radians
_SOFT_PUSH = 0.05  # radians
_STIFF_PUSH = 0.002  # radians
_PROGRESS = 0.9
_STALLED_AFTER = 0.6  # seconds
_CREEP = 0.01  # rad/s


class ToolTrim:
    """An offset on the joints' setpoints, for the load and friction that the model does not know.

    It integrates the error once the path has ended. It never grows by much more than the joints
    have moved since, so it frees a joint from friction, but does not wind up against an obstacle.
    """

    def __init__(self, per_radian: Vector, period: float) -> None:
        self._per_radian = per_radian
        self._period = period
        self.offset = np.zeros(len(per_radian))
        self._push = np.zeros(len(per_radian))  # the part of the offset that has moved nothing
        self.restart()

    def keep(self) -> None:
        """Counts the whole offset as carrying load: the tool has arrived, or was placed anew."""
        self._push = np.zeros(len(self._push))

    def restart(self) -> None:
        """For a new goal. The part of the offset that moved nothing is dropped, or it builds up."""
        self.offset = self.offset - self._push
        self.keep()
        self._last: Vector | None = None
        self._start: tuple[Vector, Vector] | None = None
        self._least_error = np.inf
        self._stalled_for = 0.0
        self.is_still = False
        """Whether the joints have stopped moving."""

    @property
    def has_stalled(self) -> bool:
        return self._stalled_for > _STALLED_AFTER

    def step(self, wanted: Vector, measured: Vector, is_soft: bool) -> None:
        error = wanted - measured
        size = float(np.linalg.norm(error / self._per_radian))
        self._stalled_for += self._period
        if size < _PROGRESS * self._least_error:
            self._least_error = size
            self._stalled_for = 0.0
        creep = _CREEP * self._period * self._per_radian
        self.is_still = self._last is not None and bool(np.all(abs(measured - self._last) < creep))
        self._last = measured
        if self._start is None:
            if self.is_still or self._stalled_for > _STALLED_AFTER / 4:  # it has made up its lag
                self._start = self.offset, measured
                self._stalled_for = 0.0
            return
        first_offset, first_position = self._start
        free = first_offset + measured - first_position
        # The joints' motion makes room for the offset. It must not drag the offset along, which
        # would move a ringing joint further still.
        low = np.minimum(first_offset, free)
        high = np.maximum(first_offset, free)
        push = (_SOFT_PUSH if is_soft else _STIFF_PUSH) * self._per_radian
        offset = (self.offset + _RATE * self._period * error).clip(low - push, high + push)
        most = np.maximum(_MOST * self._per_radian, np.abs(first_offset))
        self.offset = offset.clip(-most, most)
        self._push = self.offset - self.offset.clip(low, high)

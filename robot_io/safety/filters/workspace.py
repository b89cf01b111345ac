"""Keeps the tool inside a box in the world's frame."""

from collections.abc import Sequence

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.kinematics import Kinematics

_MARGIN = 0.002  # steering aims this far inside, so that sliding along a wall stays in


class Workspace(Barrier):
    """Its gaps are to the three lower faces, and then to the upper ones."""

    name = "workspace"

    def __init__(
        self, kinematics: Kinematics, lower: Sequence[float], upper: Sequence[float]
    ) -> None:
        self._kinematics = kinematics
        self._lower = np.array(lower)
        self._upper = np.array(upper)
        self._before = np.zeros(6)

    def gaps(self, travel: Vector) -> Gaps:
        jacobian = self._kinematics.tool_jacobian()
        self._before = self._distances()
        return Gaps(self._before - _MARGIN, np.vstack([jacobian, -jacobian]))

    def allows(self, position: Sequence[float], travel: Vector) -> bool:
        self._kinematics.place(position)
        return bool(np.all(self._distances() >= np.minimum(self._before, 0) - 1e-9))

    def describe(self, gap: int) -> str:
        side, axis = divmod(gap, 3)
        return f"the tool is at the workspace's {('min', 'max')[side]} in {'xyz'[axis]}"

    def _distances(self) -> Vector:
        tool = self._kinematics.tool_position()
        return np.concatenate([tool - self._lower, self._upper - tool])

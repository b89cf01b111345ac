"""Keeps the tool inside a box in the world's frame."""

from collections.abc import Sequence

import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.kinematics import Kinematics

_MARGIN = 0.002  # m; steering aims this far inside, so that sliding along a wall stays in
_ROUNDING = 1e-9  # m


class Workspace(Barrier):
    """Its gaps are to the three lower faces, and then to the upper ones."""

    name = "workspace"

    def __init__(
        self, kinematics: Kinematics, lower: Sequence[float], upper: Sequence[float]
    ) -> None:
        self._kinematics = kinematics
        self._trial = kinematics.trial_linkage()
        self._lower = np.array(lower)
        self._upper = np.array(upper)

    def survey(self, travel: Vector) -> None:
        tool = self._kinematics.tool_position()
        jacobian = self._kinematics.tool_jacobian()
        distances = np.concatenate([tool - self._lower, self._upper - tool])
        self._gaps = Gaps(distances - _MARGIN, np.concatenate([jacobian, -jacobian]))
        # A tool that is outside may stay there or come back, but go no farther out.
        self._least = np.minimum(self._lower, tool)
        self._most = np.maximum(self._upper, tool)

    def gaps(self, velocity: Vector, spread: Vector, horizon: float) -> Gaps:
        return self._gaps

    def allows(self, position: Sequence[float] | Vector) -> bool:
        self._trial.place_beside(self._kinematics.linkage, position)
        tool, _ = self._trial.site_pose(self._kinematics.tool)
        return kernel.range_excess(tool, self._least, self._most) <= _ROUNDING

    def describe(self, gap: int) -> str:
        side, axis = divmod(gap, 3)
        return f"the tool is at the workspace's {('min', 'max')[side]} in {'xyz'[axis]}"

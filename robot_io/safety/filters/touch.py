"""How a tool may meet the scene: slowly, and pressing only where the arm gives way."""

import numpy as np

from robot_io.hal.samples import Vector
from robot_io.safety.kinematics import Kinematics

CLEARANCE = 0.001  # m; a stiff arm's tool stops this far from the scene
SPEED = 0.2  # m/s, which leaves room for a servo's overshoot under TOP_SPEED
TOP_SPEED = 0.25  # m/s
SLOW_ZONE = 0.04  # m; things that the model does not know lie on a table
_YIELDING_SLOW_ZONE = 0.015  # m
_SPEED_GAIN = 20.0  # m/s more, for each metre beyond the zone
_DRAG = 0.01  # m
_SOFT_PRESS = 0.04  # m; soft servos exert a few newtons only when sent this far


class Touch:
    """The pairs of a tool's shape and the scene's that are near now, as the kinematics are placed.

    The speed limit is linear in the gap. A servo's lag averages both alike, so an arm that lags
    keeps the limit too.
    """

    def __init__(self, kinematics: Kinematics, geoms: np.ndarray, gaps: Vector) -> None:
        """`geoms` are the tool's, and `gaps` their distances from the scene."""
        self._kinematics = kinematics
        self._radii = kinematics.model.geom_rbound[geoms]
        self._twists = kinematics.twists(geoms)
        zone = _YIELDING_SLOW_ZONE if kinematics.is_soft or kinematics.presses else SLOW_ZONE
        self._top_speeds = SPEED + _SPEED_GAIN * np.maximum(gaps - zone, 0)

    def margins(self, pressing: Vector, error: Vector) -> Vector | float:
        """The distances to keep. `pressing` are the station's, and `error` is the joints'."""
        kinematics = self._kinematics
        if kinematics.device.kind != "arm":
            return -CLEARANCE  # fingers may close along a table that they touch
        if kinematics.presses:
            return pressing - _SOFT_PRESS if kinematics.is_soft else pressing
        if not kinematics.is_soft:
            return CLEARANCE
        # A tool that is left behind may have caught on the table, so it stops pressing.
        return np.minimum(pressing + np.maximum(self._speeds(error) - _DRAG, 0), CLEARANCE)

    def speed_scale(self, velocity: Vector) -> float:
        """What to multiply the joint velocity by: 1 if every shape is slow enough."""
        return 1 / float((self._speeds(velocity) / self._top_speeds).max(initial=1))

    def _speeds(self, velocity: Vector) -> Vector:
        """Of each shape's fastest point, at most."""
        linear, angular = np.sqrt(np.square(self._twists @ velocity).sum(axis=2))
        return linear + angular * self._radii

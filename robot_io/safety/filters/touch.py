"""How a tool may meet the scene: slowly, and pressing only where the arm gives way."""

import operator

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.safety.kinematics import Kinematics

CLEARANCE = 0.001  # m; a stiff arm's tool stops this far from the scene
SPEED = 0.2  # m/s, which leaves room for a servo's overshoot under TOP_SPEED
TOP_SPEED = 0.25  # m/s
_SLIDING_SPEED = 0.08  # m/s; a tool that slides may wedge, with a force that grows with its speed
_LEAST_SPEED = 0.04  # m/s
SLOW_ZONE = 0.04  # m; things that the model does not know lie on a table
_YIELDING_SLOW_ZONE = 0.015  # m
_SPEED_GAIN = 20.0  # m/s more, for each metre beyond the zone
TOUCHING = 0.003  # m; a measured gap under this may be none
_DRAG = 0.005  # m
_SOFT_PRESS = 0.04  # m; soft servos exert a few newtons only when sent this far


class Touch:
    """The tool's shapes that are near the scene now, as the kinematics are placed.

    The speed limit falls with the gap, so that an arm that lags has slowed by the time it touches.
    """

    def __init__(
        self, kinematics: Kinematics, geoms: list[int], gaps: list[float], peer_speeds: list[float]
    ) -> None:
        """`gaps` are the geoms' from the scene. Other devices move them at `peer_speeds`."""
        self._kinematics = kinematics
        self._geoms = geoms
        self.nearest = min(gaps, default=SLOW_ZONE)
        is_arm = kinematics.device.kind == "arm"
        gives_way = kinematics.is_soft or kinematics.presses or kinematics.device.servos
        zone = _YIELDING_SLOW_ZONE if gives_way else SLOW_ZONE
        on_contact = _SLIDING_SPEED if kinematics.is_soft and is_arm else SPEED
        self._top_speeds = []
        for gap, peer_speed in zip(gaps, peer_speeds, strict=True):
            speed = _speed_limit(gap, zone, on_contact)
            if is_arm:  # it leaves its fingers the speed at which their gripper is moving them
                speed = max(speed - peer_speed, _LEAST_SPEED)
            self._top_speeds.append(speed)

    def margin(self, pressing: float) -> float:
        """The distance to keep, given the station's for a press."""
        kinematics = self._kinematics
        if kinematics.device.kind != "arm":
            # Nearer than their arm is sent, so that fingers may close along the table.
            if kinematics.device.servos:
                return pressing - 2 * CLEARANCE
            return -CLEARANCE if self.nearest <= 0 else CLEARANCE / 2
        if kinematics.presses and kinematics.is_soft:
            return pressing - _SOFT_PRESS
        return pressing if kinematics.presses or kinematics.is_soft else CLEARANCE

    def snags(self, points: np.ndarray, normals: np.ndarray) -> tuple[Vector, np.ndarray]:
        """How far each shape must be lifted, and how fast each joint adds to that.

        A soft arm's tool can wedge on the table while its setpoint moves on. From then on the
        setpoint must rise by as much as it leaves the tool behind, until the tool comes free.
        """
        kinematics = self._kinematics
        bodies = kinematics.model.geom_bodyid[self._geoms].tolist()
        jacobians = np.array(list(map(kinematics.linkage.jacobian, bodies, points)))
        ahead = -jacobians @ kinematics.own_strain()
        ahead -= normals * (ahead * normals).sum(axis=1, keepdims=True)
        drag = np.maximum(np.linalg.norm(ahead, axis=1), _DRAG)
        return drag - _DRAG, np.einsum("pi,pij->pj", ahead / drag[:, None], jacobians)

    def speed_scale(self, velocity: Vector) -> float:
        """What to multiply the joint velocity by: 1 if every shape's fastest point is slow."""
        speeds = self._kinematics.linkage.geom_speeds(self._geoms, velocity)
        return 1 / max([1.0, *map(operator.truediv, speeds, self._top_speeds)])


def _speed_limit(gap: float, zone: float, on_contact: float) -> float:
    if gap >= zone:
        return SPEED + _SPEED_GAIN * (gap - zone)
    if gap <= TOUCHING:
        return on_contact
    return on_contact + (SPEED - on_contact) * (gap - TOUCHING) / (zone - TOUCHING)

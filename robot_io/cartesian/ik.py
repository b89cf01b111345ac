"""Differential inverse kinematics. Importing it takes a while, on account of mink."""

import math

import daqp
import numpy as np

from robot_io.geometry.poses import Placement
from robot_io.geometry.vector import Vector
from robot_io.hal.extras import hiding_jax
from robot_io.safety.kinematics import Kinematics
from robot_io.station.spec.station import tool_site

with hiding_jax():
    import mink

TURN_COST = 0.03
"""Metres for a radian: an arm that can't have both keeps the position."""
SPEED_SHARE = 0.9  # of the velocity limit; the rest lets the filters catch up
_LEAST_DAMPING = 1e-6


class InverseKinematics:
    """Each step minimises |W (J dq + e)|² + λ |dq|², within the joints' ranges and speeds.

    λ grows with the error as the term that the linear model leaves out does. So a target out of
    reach, or a singularity, slows the joints down instead of making them swing.
    """

    def __init__(self, kinematics: Kinematics) -> None:
        model = kinematics.model
        device = kinematics.device
        self._kinematics = kinematics
        self._limits = device.limits
        self._configuration = mink.Configuration(model)
        self._task = mink.FrameTask(tool_site(device), "site", 1.0, TURN_COST)
        self._drives = np.zeros((model.nv, len(device.joints)))
        self._drives[model.jnt_dofadr] = kinematics.own_drives
        self._stride = SPEED_SHARE * np.array(device.limits.velocity) / device.rate

    def step(self, joints: Vector, target: Placement) -> Vector:
        """One tick nearer. A joint outside its range may stay there, or come back."""
        self._kinematics.place(joints)
        self._configuration.update(self._kinematics.data.qpos)
        self._task.set_target(mink.SE3(np.r_[target.orientation[[3, 0, 1, 2]], target.position]))
        cost = self._task.cost
        error = cost * self._task.compute_error(self._configuration)
        jacobian = cost[:, None] * self._task.compute_jacobian(self._configuration) @ self._drives
        lever = min(float(np.linalg.norm(jacobian[:3], axis=0).max()), 1.0)
        damping = lever * math.hypot(*error[:3]) + TURN_COST * math.hypot(*error[3:])
        hessian = jacobian.T @ jacobian + (damping + _LEAST_DAMPING) * np.eye(len(joints))
        upper = np.clip(self._limits.upper - joints, 0, 1)
        lower = np.clip(self._limits.lower - joints, -1, 0)
        scale = 1 / hessian.diagonal().max()  # the solver's tolerances are absolute
        change, _, status, _ = daqp.solve(
            scale * hessian,
            scale * (jacobian.T @ error),
            np.zeros((0, len(joints))),
            upper,
            lower,
            np.zeros(len(joints), np.intc),
        )
        if status <= 0:
            return joints
        change = np.clip(change, lower, upper)
        # All joints slow alike, so that the tool keeps its direction.
        return joints + change / max(float(np.max(np.abs(change) / self._stride)), 1)

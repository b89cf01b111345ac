"""The torques that carry an arm's own weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_io.hal import Vector


class Gravity:
    """Gravity torques from a MuJoCo model, whose other joints stay at home."""

    def __init__(self, model: Any, joints: Sequence[str]) -> None:
        import mujoco

        self._mujoco = mujoco
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        self._data.qvel[:] = 0
        self._qpos = np.array([model.joint(joint).qposadr[0] for joint in joints])
        self._dofs = np.array([model.joint(joint).dofadr[0] for joint in joints])
        self._torque = np.zeros(model.nv)

    def at(self, position: Vector) -> Vector:
        self._data.qpos[self._qpos] = position
        self._mujoco.mj_kinematics(self._model, self._data)
        self._mujoco.mj_comPos(self._model, self._data)
        self._mujoco.mj_rne(self._model, self._data, 0, self._torque)
        return self._torque[self._dofs]

"""Where soft servos should be: a simulation of the free arm, given the same setpoints."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.servo import ServoLaw

_IMMOVABLE = 1e9  # kg m², for the joints of other devices and of loose objects
_NO_LIMIT = 1e6
_IGNORED = (
    mujoco.mjtDisableBit.mjDSBL_CONTACT,
    mujoco.mjtDisableBit.mjDSBL_EQUALITY,
    mujoco.mjtDisableBit.mjDSBL_LIMIT,
    mujoco.mjtDisableBit.mjDSBL_ACTUATION,
    mujoco.mjtDisableBit.mjDSBL_SENSOR,
)


class SoftServos:
    """One device under its servos' laws, with the model's weights, and with nothing in its way.

    It changes `model`, so give it a copy of its own.
    """

    def __init__(self, model: mujoco.MjModel, device: Device, laws: Sequence[ServoLaw]) -> None:
        self._model = model
        self._period = 1 / device.rate
        self._qpos = np.array([model.joint(joint).qposadr[0] for joint in device.joints])
        self._dofs = np.array([model.joint(joint).dofadr[0] for joint in device.joints])
        model.dof_armature[np.setdiff1d(np.arange(model.nv), self._dofs)] = _IMMOVABLE
        model.opt.timestep = self._period
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
        for part in _IGNORED:
            model.opt.disableflags |= int(part)
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)
        self._data = mujoco.MjData(model)
        self._statics = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._statics, 0)
        self._bias = np.zeros(model.nv)
        self.obey(laws)
        self.place(np.array(device.home), np.array(device.home))

    def obey(self, laws: Sequence[ServoLaw]) -> None:
        """Takes new laws, as when a driver has read another supply voltage."""
        self.laws = laws
        self._stiffness = np.array([law.stiffness for law in laws])
        self._effort = np.array([law.effort for law in laws])
        self._top_speed = np.minimum([law.speed for law in laws], _NO_LIMIT)
        self._acceleration = np.minimum([law.acceleration for law in laws], _NO_LIMIT)
        self._has_profile = any(min(law.speed, law.acceleration) < math.inf for law in laws)
        # MuJoCo takes damping implicitly, so this term keeps a whole tick's step stable.
        stabiliser = self._stiffness * self._period / 2
        self._model.dof_damping[self._dofs] = stabiliser + [law.damping for law in laws]

    @property
    def position(self) -> Vector:
        return self._data.qpos[self._qpos]

    def place(self, position: Vector, goal: Vector) -> None:
        """At rest there, holding that goal."""
        mujoco.mj_resetDataKeyframe(self._model, self._data, 0)
        self._data.qpos[self._qpos] = position
        self._profile = goal.copy()
        self._profile_speed = np.zeros(len(goal))

    def step(self, goal: Vector) -> None:
        """One tick of the device."""
        if self._has_profile:
            self._profile, self._profile_speed = kernel.advance_profile(
                self._profile,
                self._profile_speed,
                goal,
                self._top_speed,
                self._acceleration,
                self._period,
            )
        else:
            self._profile = goal
        effort = self._stiffness * (self._profile - self.position)
        self._data.qfrc_applied[self._dofs] = kernel.clip_size(effort, self._effort)
        mujoco.mj_step(self._model, self._data)

    def sag(self, position: Vector) -> Vector:
        """How far beyond a position the goal must lie, for the servos to carry the arm there."""
        model = self._model
        data = self._statics
        data.qpos[self._qpos] = position
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_passive(model, data)
        mujoco.mj_rne(model, data, 0, self._bias)
        weight = (self._bias - data.qfrc_passive)[self._dofs]
        return kernel.clip_size(weight, self._effort) / self._stiffness

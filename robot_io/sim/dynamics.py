"""Steps a world whose devices have `dynamics`. The simulator and the emulators share it."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from robot_io.hal import Device
from robot_io.hal.dynamics import RESIDUAL_INPUTS, JointDynamics
from robot_io.sim.gravity import GravityCompensation
from robot_io.sim.tuning import make_implicit

FRICTION_IMPEDANCE = 0.99
"""With MuJoCo's 0.9, a joint that friction should hold creeps away."""
_RUNGE_KUTTA = int(mujoco.mjtIntegrator.mjINT_RK4)  # which can't take a step in two halves


class ActuatorDynamics:
    """Changes `model`, so make it before anything else reads that. Arrays are by actuator."""

    def __init__(self, model: mujoco.MjModel, devices: Iterable[Device]) -> None:
        devices = list(devices)
        self._model = model
        self.gravity = GravityCompensation(model, devices)
        self._kp_scale = np.ones(model.nu)
        self._kd_scale = np.ones(model.nu)
        self.delay = np.zeros(model.nu)
        self._back_emf = np.zeros(model.nv)
        self._load_friction = np.zeros(model.nv)
        self._actuator_of = np.zeros(model.nv, int)
        self._residuals: list[tuple[Any, np.ndarray, np.ndarray]] = []
        for device in devices:
            if dynamics := device.dynamics:
                for name, joint in zip(device.joints, dynamics.joints, strict=True):
                    self._apply(name, joint, dynamics.delay)
                if dynamics.residual:
                    joints = [model.joint(name) for name in device.joints]
                    qpos, dofs = np.array([(j.qposadr[0], j.dofadr[0]) for j in joints]).T
                    self._residuals.append((open_residual(dynamics.residual), qpos, dofs))
        self._varies = bool(self._residuals) or self._load_friction.any()
        self._has_back_emf = self._back_emf.any()

    def _apply(self, name: str, joint: JointDynamics, delay: float) -> None:
        model = self._model
        dof = model.joint(name).dofadr[0]
        actuator = model.actuator(f"servo/{name}").id
        self._kp_scale[actuator] = joint.kp_scale
        self._kd_scale[actuator] = joint.kd_scale
        self.delay[actuator] = delay
        self._actuator_of[dof] = actuator
        self._back_emf[dof] = joint.back_emf
        self._load_friction[dof] = joint.load_friction
        make_implicit(model)
        if joint.damping is not None:
            model.dof_damping[dof] = joint.damping
        if joint.armature is not None:
            model.dof_armature[dof] = joint.armature
            mujoco.mj_setConst(model, mujoco.MjData(model))
        if joint.friction is not None:
            model.dof_frictionloss[dof] = joint.friction
            model.dof_solimp[dof, :2] = FRICTION_IMPEDANCE
        most = joint.saturation
        if most is not None:
            if model.actuator_forcelimited[actuator]:
                most = min(most, model.actuator_forcerange[actuator, 1])
            model.actuator_forcelimited[actuator] = True
            model.actuator_forcerange[actuator] = -most, most

    def gains(
        self, actuators: np.ndarray, kp: np.ndarray, kd: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gains that the motors really have, when they are asked for `kp` and `kd`."""
        return kp * self._kp_scale[actuators], kd * self._kd_scale[actuators]

    def step(self, data: mujoco.MjData, steps: int, posed: bool = False) -> None:
        """As `mj_step`. It restores the arrays that it changes, since other code sets them too.

        `posed` says that `data` has the kinematics and contacts of its present position.
        """
        if not self.gravity.is_needed:
            self._step_joints(data, steps, posed)
            return
        with self.gravity.applied(data):
            self._step_joints(data, steps, posed)

    def forward(self, data: mujoco.MjData) -> None:
        """As `mj_forward`, with the efforts that a step would have."""
        if not self.gravity.is_needed:
            mujoco.mj_forward(self._model, data)
            return
        with self.gravity.applied(data):
            mujoco.mj_forward(self._model, data)

    def _step_joints(self, data: mujoco.MjData, steps: int, posed: bool) -> None:
        model = self._model
        if not (self._varies or self._has_back_emf):
            _step(model, data, steps, posed)
            return
        powered = ((model.actuator_biasprm[:, 1] != 0) | (data.ctrl != 0))[self._actuator_of]
        damping = model.dof_damping.copy()
        model.dof_damping += self._back_emf * powered
        if self._varies:
            self._step_singly(data, steps, powered)
        else:
            _step(model, data, steps, posed)
        model.dof_damping = damping

    def _step_singly(self, data: mujoco.MjData, steps: int, powered: np.ndarray) -> None:
        model = self._model
        motor = data.qfrc_actuator
        bias = data.qfrc_bias
        friction = model.dof_frictionloss
        applied = data.qfrc_applied
        unloaded = friction.copy()
        pushed = applied.copy()
        for _ in range(steps):
            friction[:] = unloaded + self._load_friction * np.abs(motor + bias)
            for session, qpos, dofs in self._residuals:
                state = np.empty((len(dofs), len(RESIDUAL_INPUTS)), np.float32)
                state.T[:] = data.qpos[qpos], data.qvel[dofs], motor[dofs], bias[dofs]
                # Without power, it could keep a swing going that must die out.
                learned = session.run(["effort"], {"state": state})[0] * powered[dofs]
                applied[dofs] = pushed[dofs] + learned
            mujoco.mj_step(model, data)
        friction[:] = unloaded
        applied[:] = pushed


class LateColumns:
    """Gives each column of an array as it was that column's delay ago."""

    def __init__(self, delays: np.ndarray) -> None:
        self._lines: list[tuple[int, np.ndarray, deque[tuple[int, np.ndarray]]]] = [
            (round(delay * 1e9), delays == delay, deque()) for delay in set(delays) if delay
        ]

    def __call__(self, array: np.ndarray, now: int) -> np.ndarray:
        """Changes `array`."""
        for delay, columns, history in self._lines:
            history.append((now, array[:, columns]))
            while len(history) > 1 and history[1][0] <= now - delay:
                history.popleft()
            array[:, columns] = history[0][1]
        return array


def _step(model: mujoco.MjModel, data: mujoco.MjData, steps: int, posed: bool) -> None:
    if posed and model.opt.integrator != _RUNGE_KUTTA:
        mujoco.mj_fwdVelocity(model, data)  # the damping may have changed
        mujoco.mj_step2(model, data)
        steps -= 1
    if steps:
        mujoco.mj_step(model, data, steps)


def open_residual(network: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

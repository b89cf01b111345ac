"""The simulator as the model and the `dynamics` have it, with no imperfections."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import mujoco
import numpy as np

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    Imu,
    JointState,
    Pose,
    Sample,
    Setpoint,
    Wrench,
)
from robot_io.hal.commands import STARTING_SOURCE
from robot_io.hal.driver import Report, Stop
from robot_io.sim.cameras import Cameras
from robot_io.sim.delays import Delays
from robot_io.sim.dynamics import ActuatorDynamics
from robot_io.sim.posing import pose_pinned
from robot_io.sim.tuning import LONGEST_CATCH_UP, STOP_DAMPING, make_implicit

_SENSORS = {
    "force_torque": ("force", "torque"),
    "imu": ("framequat", "gyro", "accelerometer"),
    "pose": ("framequat", "gyro", "velocimeter", "framepos"),
}


def _columns(model: mujoco.MjModel, device: Device) -> np.ndarray:
    """Of its readings in `sensordata`, with the quaternion as xyzw."""
    columns = []
    for name in _SENSORS[device.kind]:
        first = model.sensor(f"{device.frame}/{name}").adr[0]
        columns += [first + n for n in ((1, 2, 3, 0) if name == "framequat" else range(3))]
    return np.array(columns)


class _Servos:
    """A group of joints, and their actuators, which exert ctrl - kp q - kd dq."""

    def __init__(self, model: mujoco.MjModel, joints: Sequence[str]) -> None:
        self.qpos = np.array([model.joint(joint).qposadr[0] for joint in joints], int)
        self.dofs = np.array([model.joint(joint).dofadr[0] for joint in joints], int)
        self.actuators = np.array([model.actuator(f"servo/{joint}").id for joint in joints], int)
        self.kp, self.kd = -model.actuator_biasprm[self.actuators, 1:3].T
        self.zero = np.zeros(len(joints))
        self.gains = (self.kp, self.kd)
        self.has_own_gains = True
        """The station gives it none, so its controller carries its weight."""
        self.is_compensated = True
        self.held: np.ndarray | None = None
        self.damping = model.dof_damping[self.dofs]
        # Many models give a motor no kd, and write that as its joint's damping.
        self.kd_in_joint = np.where(self.kd == 0, self.damping, 0.0)


class NominalDriver(Driver):
    """Steps the physics up to the time of each read and write."""

    kinds = ("arm", "gripper", "hand", "legs", "camera", "force_torque", "imu", "pose")
    has_watchdog = True  # the world ends with the process
    noiseless = True

    def open(self) -> None:
        model = self.connection.model()
        self.model = model
        devices = self.connection.devices
        shortest = min(1 / device.rate for device in devices)
        if shortest < model.opt.timestep:
            model.opt.timestep = shortest
        self._dynamics = ActuatorDynamics(model, devices)
        self._step = round(model.opt.timestep * 1e9)
        data = mujoco.MjData(model)
        self.data = data
        mujoco.mj_resetDataKeyframe(model, data, 0)
        names = [model.actuator(index).name for index in range(model.nu)]
        every = _Servos(model, [n.removeprefix("servo/") for n in names if n.startswith("servo/")])
        data.ctrl[every.actuators] = every.kp * data.qpos[every.qpos]
        self._dynamics.gravity.is_on[every.actuators] = True
        self._servos = {d.name: _Servos(model, d.joints) for d in devices if d.actuated}
        for device in devices:
            if device.actuated:
                self._prepare(device, self._servos[device.name])
        roots = model.body_rootid[model.dof_bodyid[every.dofs]]
        floating = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        self._pinned = bool(np.isin(roots, floating).any())
        self._columns = {d.name: _columns(model, d) for d in devices if d.kind in _SENSORS}
        self._blow_ups = data.warning.number[int(mujoco.mjtWarning.mjWARN_BADQACC) :]
        self._time: int | None = None
        mujoco.mj_forward(model, data)  # for the loads that gravity compensation goes by
        self._dynamics.forward(data)
        self._fresh = True
        cameras = [device for device in devices if device.kind == "camera"]
        self._delays = Delays(devices)
        delayed = replace(self.connection, emit=self._emit)
        self._cameras = Cameras(model, cameras, delayed) if cameras else None

    def _emit(self, device: str, sample: Sample) -> None:
        if not self._delays.keep(device, sample):
            self.connection.emit(device, sample)

    def _prepare(self, device: Device, servos: _Servos) -> None:
        if device.kp is not None:
            servos.kp = np.array(device.kp)
            servos.kd = np.array(device.kd)
            servos.has_own_gains = False
        servos.kp, servos.kd = self._dynamics.gains(servos.actuators, servos.kp, servos.kd)
        self._hold(servos)

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        return self._delays.deliver(device, self._measure(device, now), now)

    def _measure(self, device: Device, now: int) -> Sequence[Sample]:
        stamp = self._advance(now)
        data = self.data
        if not self._fresh:
            self._dynamics.forward(data)
            self._fresh = True
        if servos := self._servos.get(device.name):
            return [
                JointState(
                    stamp=stamp,
                    name=device.joints,
                    position=data.qpos[servos.qpos],
                    velocity=data.qvel[servos.dofs],
                    effort=data.qfrc_actuator[servos.dofs],
                    target=servos.held,
                )
            ]
        if self._cameras and device.kind == "camera":
            return self._cameras.capture(device, data, stamp)
        return [self._sense(device, stamp)]

    def _sense(self, device: Device, stamp: int) -> Sample:
        values = self.data.sensordata[self._columns[device.name]]
        if device.kind == "force_torque":  # MuJoCo gives what the arm exerts on the tool
            return Wrench(stamp=stamp, force=-values[:3], torque=-values[3:])
        if device.kind == "imu":
            return Imu(
                stamp=stamp,
                orientation=values[:4],
                angular_velocity=values[4:7],
                linear_acceleration=values[7:],
            )
        return Pose(
            stamp=stamp,
            orientation=values[:4],
            angular_velocity=values[4:7],
            linear_velocity=values[7:10],
            position=values[10:],
        )

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        self._advance(now)
        self._delays.act(device, now, partial(self._obey, self._servos[device.name], setpoint))

    def _obey(self, servos: _Servos, setpoint: Setpoint) -> None:
        if self._pinned and setpoint.source == STARTING_SOURCE and setpoint.position is not None:
            pose_pinned(self.model, self.data, servos.qpos, setpoint.position)
            self._fresh = False
        self._pinned = self._pinned and setpoint.source in ("", STARTING_SOURCE)
        servos.held = setpoint.position
        if setpoint.mode == "effort":
            kp = servos.zero
            kd = servos.zero
        elif setpoint.kp is not None and setpoint.kd is not None:
            kp, kd = self._dynamics.gains(servos.actuators, setpoint.kp, setpoint.kd)
        else:
            kp = servos.kp
            kd = servos.kd
        control = servos.zero if setpoint.position is None else kp * setpoint.position
        if setpoint.velocity is not None:
            control = control + kd * setpoint.velocity
        if setpoint.effort is not None:
            control = control + setpoint.effort
        self._drive(servos, kp, kd, control)
        self._compensate(servos, setpoint.mode in ("position", "velocity"))
        if setpoint.kd is not None:  # this kd is the motor's, and is not to count twice
            self.model.dof_damping[servos.dofs] = servos.damping - np.minimum(
                servos.kd_in_joint, kd
            )

    def stop(self, device: Device, how: Stop, now: int) -> None:
        self._advance(now)
        self._delays.act(device, now, partial(self._stop, self._servos[device.name], how))

    def _stop(self, servos: _Servos, how: Stop) -> None:
        if how == "hold":
            self._hold(servos)
        else:
            servos.held = None
            kd = np.maximum(servos.kd, STOP_DAMPING) if how == "damp" else servos.zero
            self._drive(servos, servos.zero, kd, servos.zero)
            self._compensate(servos, False)

    def report(self, device: Device) -> Report:
        return Report(warning=self._cameras.warning(device) if self._cameras else "")

    def close(self) -> None:
        if self._cameras:
            self._cameras.close()

    def _hold(self, servos: _Servos) -> None:
        if servos.held is None:
            servos.held = self.data.qpos[servos.qpos]
        self._drive(servos, servos.kp, servos.kd, servos.kp * servos.held)
        self._compensate(servos, True)

    def _compensate(self, servos: _Servos, holds_position: bool) -> None:
        is_on = holds_position and servos.has_own_gains
        if is_on != servos.is_compensated:
            servos.is_compensated = is_on
            self._dynamics.gravity.is_on[servos.actuators] = is_on

    def _drive(self, servos: _Servos, kp: np.ndarray, kd: np.ndarray, control: np.ndarray) -> None:
        if kp is not servos.gains[0] or kd is not servos.gains[1]:
            if not np.array_equal(kd, servos.gains[1]):
                make_implicit(self.model)
            servos.gains = (kp, kd)
            self.model.dof_damping[servos.dofs] = servos.damping
            self.model.actuator_biasprm[servos.actuators, 1] = -kp
            self.model.actuator_biasprm[servos.actuators, 2] = -kd
        self.data.ctrl[servos.actuators] = control

    def _advance(self, now: int) -> int:
        """Steps the physics up to `now`, and returns the time that it has reached."""
        if self._delays.writes:
            for due, write in self._delays.due(now):
                self._step_to(max(due, self._time or 0))
                write()
        return self._step_to(now)

    def _step_to(self, now: int) -> int:
        reached = now - now % self._step
        steps = 0 if self._time is None or self._pinned else (reached - self._time) // self._step
        if steps > 1 and not self.connection.lockstep:
            steps = min(steps, math.ceil(LONGEST_CATCH_UP / self.model.opt.timestep))
        self._time = reached
        if steps > 0:
            self._dynamics.step(self.data, steps, self._fresh)
            self._fresh = False
        if self._blow_ups[0]:
            raise DeviceError("the simulation blew up. Lower the gains or the model's timestep")
        return reached

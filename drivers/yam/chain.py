"""The motors of one device, in its joints' units: gains, gravity, grip and holding."""

from collections import deque
from typing import Any

import numpy as np

from robot_io.hal import Device, DeviceError, JointState, Setpoint, Vector
from robot_io_drivers.common.can_line import SILENCE
from robot_io_drivers.common.fault_latch import FaultLatch
from robot_io_drivers.common.gravity import Gravity
from robot_io_drivers.yam import damiao
from robot_io_drivers.yam.damiao import Command
from robot_io_drivers.yam.motor import Motor

_ARM_GAINS = (80, 80, 80, 10, 10, 10), (5, 5, 5, 1.5, 1.5, 1.5)  # I2RT's, as are the gripper's
_GRIPPER_GAINS = (20,), (0.5,)
_MAX_STRETCH = 0.3  # radians of a motor, between its goal and where it is
_OVERTRAVEL = 0.004  # metres
_MOST_WAITING = 32  # samples


class Chain:
    """Turns a device's setpoints into its motors' commands, and their replies into samples."""

    def __init__(self, device: Device, options: Any, gravity: Gravity | None) -> None:
        """The arm has `gravity`, and the gripper has none."""
        self.device = device
        self._gravity = gravity
        self.latch = FaultLatch()
        if gravity:
            centres = [(joint.lower + joint.upper) / 2 for joint in device.model_joints]
            self.motors = list(map(Motor, range(1, 7), device.joints, centres))
            kp, kd = (device.kp, device.kd) if device.kp is not None else _ARM_GAINS
            self._gear = 1.0
            self._zero = 0.0
        else:
            self.motors = [Motor(7, device.joints[0], None)]
            kp, kd = _GRIPPER_GAINS
            self._gear = damiao.GRIPPER_GEAR
            self._zero = options.closed_at
        self._kp = np.array(kp, float)
        self._kd = np.array(kd, float)
        _require_gains(self._kp, self._kd)
        self._scale = np.array(options.gravity_scale)
        self._is_weightless = options.weightless
        self._held = np.full(len(self.motors), np.nan)
        """The motors' goals. NaN where there is none to go on from."""
        self.mode = "hold"
        self.written = False
        self._samples: deque[JointState] = deque(maxlen=_MOST_WAITING)
        self._last_sampled_reply = 0

    @property
    def is_mid_round(self) -> bool:
        """Whether a motor has yet to reply since the first did, which is always asked first."""
        return any(motor.stamp < self.motors[0].stamp for motor in self.motors)

    def sample(self, bus_fault: str) -> None:
        """Keeps the state, if every motor has replied since the last. `bus_fault` comes first."""
        stamp = min(motor.stamp for motor in self.motors)
        if stamp <= self._last_sampled_reply:
            return
        _, angle, speed, torque, _, temperature = self._replies()
        position = (angle - self._zero) / self._gear
        self._last_sampled_reply = max(motor.stamp for motor in self.motors)
        motor_fault = next((motor.fault for motor in self.motors if motor.fault), "")
        fault = bus_fault or motor_fault or self._stroke_fault(position[0], angle[0])
        if fault:
            fault += ". Put that right, and run `robot-io reset`"
        is_held = all(m.is_on and m.command for m in self.motors) and not np.isnan(self._held).any()
        state = JointState(
            stamp=stamp,
            name=self.device.joints,
            position=position,
            velocity=speed / self._gear,
            effort=torque * self._gear,
            target=(self._held - self._zero) / self._gear if is_held else None,
            temperature=temperature,
            fault=self.latch.note(fault, stamp),
        )
        self._samples.append(state)

    def take_samples(self) -> list[JointState]:
        samples = list(self._samples)
        self._samples.clear()
        return samples

    def follow(self, setpoint: Setpoint, now: int) -> None:
        zero = np.zeros(len(self.motors))
        position, velocity, effort = (
            zero if values is None else values
            for values in (setpoint.position, setpoint.velocity, setpoint.effort)
        )
        goal = self._zero + position * self._gear
        is_stiff = setpoint.effort is None
        kp, kd = (self._kp, self._kd) if is_stiff else (zero, zero)
        if setpoint.kp is not None and setpoint.kd is not None:
            kp = setpoint.kp / self._gear**2
            kd = setpoint.kd / self._gear**2
            _require_gains(kp, kd)
        torque = effort / self._gear + (self._weight() if is_stiff or self._is_weightless else 0)
        self.mode = "hold"
        self._held = goal if is_stiff else zero + np.nan
        commands = np.array([goal, velocity * self._gear, kp, kd, torque]).T.tolist()
        for motor, command in zip(self.motors, commands, strict=True):
            motor.drive(self._bounded(Command(*command), motor), now)

    def rest(self, now: int) -> None:
        """Holds or damps the motors that are on, also those that were found so. It powers none."""
        _, angle, _, torque, _, _ = self._replies()
        weight = self._weight()
        commanded = np.array([bool(m.command) for m in self.motors])
        # The goal at which a motor that was found on goes on pushing as hard as it does.
        stretch = np.clip((torque - weight) / np.maximum(self._kp, 1), -0.1, 0.1)
        kept = np.where(np.isnan(self._held), angle, self._held)
        self._held = np.where(commanded, kept, angle + stretch)
        for index, motor in enumerate(self.motors):
            if motor.command or (motor.is_on and now - motor.stamp < SILENCE):
                hold = Command(
                    self._held[index], 0, self._kp[index], self._kd[index], weight[index]
                )
                damp = Command(kd=self._kd[index])
                motor.drive(self._bounded(hold, motor) if self.mode == "hold" else damp, now)
        if self.mode != "hold":
            self._held[:] = np.nan

    def _replies(self) -> Vector:
        return np.array([tuple(motor.reply) for motor in self.motors], float).T

    def _weight(self) -> Vector:
        if self._gravity is None:
            return np.zeros(1)
        return self._scale * self._gravity.at(np.array([m.reply.position for m in self.motors]))

    def _bounded(self, command: Command, motor: Motor) -> Command:
        """Limits a gripper's torque in a grasp, since the motor has no such limit of its own."""
        if self._gravity:
            return command
        max_torque = self.device.limits.effort[0] / abs(self._gear)
        reply = motor.reply
        stretch = min(max(command.position - reply.position, -_MAX_STRETCH), _MAX_STRETCH)
        slip = max_torque / max(command.kd, 1e-6)
        return command._replace(
            position=reply.position + stretch,
            velocity=min(
                max(command.velocity, min(reply.velocity, 0) - slip), max(reply.velocity, 0) + slip
            ),
            kp=min(command.kp, max_torque / max(abs(stretch), 1e-6)),
        )

    def _stroke_fault(self, position: float, angle: float) -> str:
        joint = self.device.model_joints[0]
        if self._gravity or joint.lower - _OVERTRAVEL < position < joint.upper + _OVERTRAVEL:
            return ""
        return (
            f"its motor is at {angle:.2f} rad, outside its stroke. Switch the arm on with the "
            "fingers closed, and give the angle that it then has as `closed_at`"
        )


def _require_gains(kp: Vector, kd: Vector) -> None:
    if kp.max() > damiao.MAX_KP or kd.max() > damiao.MAX_KD:
        raise DeviceError("its motors take a kp of at most 500 and a kd of at most 5. Lower them")

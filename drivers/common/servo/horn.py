"""Joins an emulated servo's shaft to its joint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_io_drivers.common.servo.firmware import STEPS_PER_RADIAN, Drive


class Horn:
    """One servo on a joint. Its encoder is at `zero` + `steps` times the joint's position."""

    def __init__(self, servo: Any, zero: float, steps: float) -> None:
        self.servo = servo
        self.zero = zero
        self.steps = steps
        self.ratio = steps / STEPS_PER_RADIAN
        """Radians of the shaft for each unit of the joint."""
        self.drive: Drive | None = None

    @property
    def gears(self) -> np.ndarray:
        """The friction and the armature, at the joint."""
        motor = self.servo.motor
        return np.array([motor.friction * abs(self.ratio), motor.armature * self.ratio**2])

    def follow(self, position: float, velocity: float, effort: float) -> None:
        servo = self.servo
        servo.encoder = self.zero + self.steps * position
        servo.rate = self.steps * velocity
        servo.torque = 0.0
        if self.drive:
            servo.torque = effort / self.ratio - self.drive.back_emf * self.ratio * velocity


def drive_joint(horns: Sequence[Horn], seconds: float) -> tuple[float, ...]:
    """Runs a joint's servos, and adds up what they do to it.

    Returns the joint's kp, kd, position, velocity, effort, effort limit and damping.
    """
    kp = 0.0
    kd = 0.0
    weighted_goal = 0.0
    weighted_speed = 0.0
    push = 0.0
    max_torque = 0.0
    damping = 0.0
    for horn in horns:
        horn.servo.warm(seconds)
        drive = horn.servo.control(seconds)
        horn.drive = drive
        square = horn.ratio**2
        damping += horn.servo.motor.viscous * square
        if drive:
            kp += drive.kp * square
            kd += drive.kd * square
            weighted_goal += drive.kp * square * (drive.goal - horn.zero) / horn.steps
            weighted_speed += drive.kd * square * drive.speed / horn.steps
            push += drive.push * horn.ratio
            max_torque += drive.max_torque * abs(horn.ratio)
            damping += drive.back_emf * square
    position = weighted_goal / kp if kp else 0.0
    velocity = weighted_speed / kd if kd else 0.0
    return kp, kd, position, velocity, push, max_torque, damping

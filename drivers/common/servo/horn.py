"""Joins an emulated servo's shaft to its joint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_io_drivers.common.servo.firmware import STEPS_PER_RADIAN, Drive


class Horn:
    """The servo's encoder is at `zero` + `steps` times the joint's position."""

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

    Returns the joint's kp, kd, position, velocity, effort, most effort and damping.
    """
    kp = 0.0
    kd = 0.0
    pull = 0.0
    drag = 0.0
    push = 0.0
    most = 0.0
    damping = 0.0
    for horn in horns:
        horn.servo.warm(seconds)
        horn.drive = drive = horn.servo.control(seconds)
        square = horn.ratio**2
        damping += horn.servo.motor.viscous * square
        if drive:
            kp += drive.kp * square
            kd += drive.kd * square
            pull += drive.kp * square * (drive.goal - horn.zero) / horn.steps
            drag += drive.kd * square * drive.speed / horn.steps
            push += drive.push * horn.ratio
            most += drive.most * abs(horn.ratio)
            damping += drive.back_emf * square
    position = pull / kp if kp else 0.0
    velocity = drag / kd if kd else 0.0
    return kp, kd, position, velocity, push, most, damping

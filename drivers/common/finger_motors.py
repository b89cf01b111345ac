"""The motors of an emulated gripper or hand, which run to their goals at a set speed."""

import numpy as np
from numpy.typing import ArrayLike

from robot_io.emulation import Joints
from robot_io.hal import clock

_STEP = clock.SECOND // 200


class FingerMotors:
    """Ramps each joint's setpoint to its goal."""

    def __init__(self, joints: Joints) -> None:
        self.joints = joints
        self.goal = joints.position
        self._setpoint = self.goal
        self._speed = np.zeros(len(self.goal))
        self._time = 0

    @property
    def is_running(self) -> bool:
        return bool((self._setpoint != self.goal).any())

    def go(self, goal: ArrayLike, speed: ArrayLike) -> None:
        if not self.is_running:
            self._time = clock.now()
        self.goal = np.array(goal, float, ndmin=1)
        self._speed = np.abs(speed)

    def halt(self) -> None:
        self.goal = self._setpoint

    def tick(self, now: int) -> int:
        """Returns when it is next due."""
        if not self.is_running:
            return clock.NEVER
        step = self._speed * (now - self._time) / clock.SECOND
        self._time = now
        self._setpoint = self.goal.clip(self._setpoint - step, self._setpoint + step)
        self.joints.drive(kp=self.joints.kp, kd=self.joints.kd, position=self._setpoint)
        return now + _STEP

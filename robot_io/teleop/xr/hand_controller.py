"""Moves a robot's hand after a person's."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.station.spec.station import Station
from robot_io.station.spec.teleop import HeadsetRules
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import RATE
from robot_io.teleop.xr.retargeting import Retargeter

JOINING_SPEED = 1.5  # rad/s
FOLLOWING_SPEED = 6.0
_JOINED = 0.1  # rad


class HandController:
    """A hand's setpoints are not smoothed on their way, so it is here that they don't jump.

    After each press of the clutch, the fingers glide until they have met the operator's.
    """

    def __init__(
        self, device: str, rules: HeadsetRules, station: Station, publisher: CommandPublisher
    ) -> None:
        self.device = device
        self._hand = station.devices[device]
        self._publisher = publisher
        self._retargeter = Retargeter(station.model(), self._hand, rules.fingertips, rules.side)
        self._fingers: np.ndarray | None = None
        self._target: Vector | None = None
        self._position: Vector | None = None
        self._speed = JOINING_SPEED

    def aim(self, fingers: np.ndarray) -> None:
        self._fingers = fingers

    def drive(self, seconds: float) -> None:
        if self._fingers is not None:
            self._target = self._retargeter.step(self._fingers)
            self._fingers = None
        if self._target is None:
            return
        if self._position is None:
            self._position = self._publisher.position(self.device)
        way = self._target - self._position
        stride = np.minimum(self._speed, self._hand.limits.velocity) * seconds
        self._position = self._position + np.clip(way, -stride, stride)
        if np.abs(way).max() < _JOINED:
            self._speed = FOLLOWING_SPEED
        command = JointCommand(
            stamp=0, name=self._hand.joints, position=self._position, period=1 / RATE
        )
        self._publisher.send(self, self.device, command)

    def release(self) -> None:
        self._fingers = None
        self._target = None
        self._position = None
        self._speed = JOINING_SPEED
        self._publisher.release(self, self.device)

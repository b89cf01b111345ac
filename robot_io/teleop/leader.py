"""Makes devices follow a leader arm, joint for joint."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.safety.glide import Glide
from robot_io.teleop.command_publisher import CommandPublisher

_LEAP = 0.15
"""Seconds of a follower's top speed. No hand moves a leader that far between two samples."""


class LeaderController:
    """It sends one command for each sample, so a silent leader is a stale source."""

    def __init__(
        self, leader: Device, drives: tuple[str, ...], publisher: CommandPublisher
    ) -> None:
        self.drives = tuple(d for d in drives if d in publisher.devices)
        self._publisher = publisher
        self._period = 1 / leader.rate
        self._indices = {
            name: [leader.joints.index(joint) for joint in publisher.devices[name].joints]
            for name in self.drives
        }
        self._glides: dict[str, Glide] = {}
        self._last: dict[str, Vector] = {}

    def follow(self, sample: JointState, now: int) -> None:
        publisher = self._publisher
        for name in self.drives:
            if sample.fault or not publisher.is_open_to(self, name):
                continue
            device = publisher.devices[name]
            target = sample.position[self._indices[name]]
            top = device.limits.velocity
            following = publisher.holds(self, name) and publisher.obeys(name)
            leap = np.multiply(top, max(_LEAP, 3 * self._period))
            if not following or (np.abs(target - self._last[name]) > leap).any():
                self._glides[name] = Glide(publisher.rest(name), target, top, now)
            self._last[name] = target
            position = self._glides[name].apply(target, now)
            period = min(self._period, 2.0)
            command = JointCommand(stamp=0, name=device.joints, position=position, period=period)
            publisher.send(self, name, command)

    def release(self) -> None:
        for name in self.drives:
            self._publisher.release(self, name)

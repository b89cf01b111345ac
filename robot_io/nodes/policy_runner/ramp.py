"""The move to a policy's starting pose."""

import numpy as np

from robot_io.hal.commands import STARTING_SOURCE
from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.policy.actions.timeline import ease
from robot_io.policy.policy import Policy
from robot_io.policy.term import MissingData
from robot_io.safety.policy_checks import check_ramp
from robot_io.timing.clock import nanoseconds
from robot_io.timing.rate import Rate

SPEED = 0.5
"""The mean speed in rad/s. It is never over a quarter of a joint's limit."""
NEAR = 0.02  # radians
RATE = 100.0


class Ramp:
    """A straight line in joint space, with the policy's own gains."""

    def __init__(
        self, policy: Policy, reader: ObservationReader, publisher: ActionPublisher, now: int
    ) -> None:
        self._goals = policy.start
        self._reader = reader
        self._publisher = publisher
        self._actions = [a for a in policy.actions if a.device.name in policy.start]
        self._from = {name: reader.held(name) for name in policy.start}
        self._scale = {n: np.array(policy.needs.station.rules[n].per_radian) for n in policy.start}
        seconds = 0.5
        for device in (action.device for action in self._actions):
            speed = np.minimum(
                SPEED * self._scale[device.name], np.array(device.limits.velocity) / 4
            )
            distance = np.abs(self._goals[device.name] - self._from[device.name])
            seconds = max(seconds, float((distance / speed).max()))
        self._began = now
        self._length = nanoseconds(seconds)
        self._rate = Rate(RATE)
        self.done = not self._astray()

    @property
    def deadline(self) -> int:
        return self._rate.deadline

    def step(self, now: int) -> None:
        if not self._rate.due(now):
            return
        share = ease((now - self._began) / self._length)
        for action in self._actions:
            name = action.device.name
            position = self._from[name] + share * (self._goals[name] - self._from[name])
            command = action.to_joints(position, now, 1 / RATE)
            command.source = STARTING_SOURCE
            self._publisher.send(name, command)
        if share == 1:
            astray = self._astray()
            self.done = not astray
            if problem := check_ramp(astray, now - self._began - self._length):
                raise MissingData(problem)

    def _astray(self) -> str:
        """A device that is not at its starting pose."""
        for name, goal in self._goals.items():
            if (np.abs(self._reader.held(name) - goal) > NEAR * self._scale[name]).any():
                return name
        return ""

"""The safety layer's own motions: going home, going to rest, and giving way."""

import math

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.safety.admission import Target
from robot_io.safety.blocking import BLOCKED_TIMEOUT, STILL
from robot_io.safety.turns import nearest_turn
from robot_io.station.spec.station import Rules

SPEED = 0.25  # of the velocity limit
_LAST_STRETCH = 0.1  # seconds


class SlowMove:
    """A straight line in joint space. It ends at its goal, or when it gets no nearer."""

    def __init__(
        self, device: Device, rules: Rules, goal: Vector, sent: list[float], now: int
    ) -> None:
        self.goal = nearest_turn(device, goal, np.array(sent))
        self._top_speed = SPEED * np.array(device.limits.velocity)
        self._per_radian = np.array(rules.per_radian)
        self._least_progress = STILL / device.rate
        self._nearest = math.inf
        self._progressed_at = now

    def target(self, sent: list[float], now: int) -> Target:
        distance = self.goal - sent
        # By progress, since a filter that steers it may keep it moving on the spot for ever.
        left = float(np.sum(np.abs(distance) / self._per_radian))
        if left < self._nearest - self._least_progress:
            self._nearest = left
            self._progressed_at = now
        seconds = float(np.max(np.abs(distance) / self._top_speed))
        if seconds > _LAST_STRETCH:
            return Target(now, "", "velocity", velocity=distance / seconds)
        return Target(now, "", "position", position=self.goal)

    def has_ended(self, sent: list[float], now: int) -> bool:
        return sent == self.goal.tolist() or now - self._progressed_at > BLOCKED_TIMEOUT

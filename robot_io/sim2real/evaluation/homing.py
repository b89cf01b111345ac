"""Brings a robot slowly to where an episode starts."""

from collections.abc import Mapping

import numpy as np

from robot_io.api import Robot
from robot_io.geometry.vector import Vector
from robot_io.station.spec.station import Station

SPEED = 0.5
"""In rad/s. It is never over a quarter of a joint's limit."""
_PERIOD = 0.02  # seconds
_SETTLING = 0.3


def move_slowly(robot: Robot, station: Station, goals: Mapping[str, Vector]) -> None:
    """Moves these devices together, along a straight line in joint space."""
    frame = robot.observe()
    seconds = 0.0
    for name, goal in goals.items():
        slow = SPEED * np.array(station.rules[name].per_radian)
        speed = np.minimum(slow, np.array(station.devices[name].limits.velocity) / 4)
        seconds = max(seconds, *(abs(goal - frame[name].position) / speed))
    for share in np.linspace(0, 1, int(seconds / _PERIOD) + 2)[1:]:
        for name, goal in goals.items():
            here = frame[name].position
            robot.command(name, position=here + share * (goal - here))
        robot.sleep(_PERIOD)
    robot.sleep(_SETTLING)

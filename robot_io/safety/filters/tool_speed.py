"""Slows all joints alike, so that the tool keeps its direction and its speed limit."""

import math

import numpy as np

from robot_io.geometry.vector import Vector


def tool_speed_scale(jacobian: np.ndarray, velocity: Vector, limit: float) -> float:
    """What to multiply the joint velocity by: 1 if the tool is slow enough."""
    speed = math.hypot(*(jacobian @ velocity))
    return limit / speed if speed > limit else 1.0

"""Slows all joints alike, so that the tool keeps its direction and its speed limit."""

from robot_io.geometry.vector import Vector
from robot_io.safety.kinematics import Kinematics


def tool_speed_scale(kinematics: Kinematics, velocity: Vector, limit: float) -> float:
    """What to multiply the joint velocity by: 1 if the tool is slow enough."""
    speed = kinematics.linkage.site_speed(kinematics.tool, velocity)
    return limit / speed if speed > limit else 1.0

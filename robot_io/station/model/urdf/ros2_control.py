"""Reads what a URDF's <ros2_control> blocks say of each joint's position."""

import math
import xml.etree.ElementTree as ET
from typing import NamedTuple

_ROUNDING = 0.01


class ControlledJoint(NamedTuple):
    """The range of its position command, and where a mock or a simulator starts it."""

    lower: float
    upper: float
    initial: float
    """NaN if there is none."""

    def narrows(self, lower: float, upper: float) -> bool:
        """Whether its range takes a part off this one, beyond rounding, and leaves a part."""
        leaves_some = max(self.lower, lower) < min(self.upper, upper)
        return leaves_some and (self.lower > lower + _ROUNDING or self.upper < upper - _ROUNDING)


def read_ros2_control(robot: ET.Element) -> dict[str, ControlledJoint]:
    joints = {}
    for joint in robot.findall("ros2_control/joint"):
        joints[joint.get("name", "")] = ControlledJoint(
            _parameter(joint, "command_interface", "min", -math.inf),
            _parameter(joint, "command_interface", "max", math.inf),
            _parameter(joint, "state_interface", "initial_value", math.nan),
        )
    return joints


def _parameter(joint: ET.Element, interface: str, name: str, default: float) -> float:
    """ros2_control too passes over a value that is no number."""
    try:
        return float(joint.findtext(f"{interface}[@name='position']/param[@name='{name}']", ""))
    except ValueError:
        return default

"""A continuous joint is at the same place after a whole turn, so no stop may ask for one."""

import math

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device


def continuous_joints(device: Device) -> list[int]:
    """The indices of those that turn, and have no end either way."""
    limits = device.limits
    return [
        index
        for index, joint in enumerate(device.model_joints)
        if not joint.slides and math.isinf(limits.lower[index]) and math.isinf(limits.upper[index])
    ]


def nearest_turn(device: Device, position: Vector, reference: Vector) -> Vector:
    """The same pose as `position`, with each continuous joint within half a turn of `reference`."""
    nearest = position.astype(float)
    for index in continuous_joints(device):
        nearest[index] -= math.tau * round((position[index] - reference[index]) / math.tau)
    return nearest

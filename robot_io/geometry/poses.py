"""Poses, and the six-vectors between them: a shift and then a rotation vector, in world axes."""

import math
from typing import NamedTuple

import numpy as np

from robot_io.geometry.quaternions import to_local
from robot_io.geometry.vector import Vector

_CONJUGATE = np.array([-1.0, -1, -1, 1])


def product(first: Vector, second: Vector) -> Vector:
    a, b, c, d = first.tolist()
    x, y, z, w = second.tolist()
    return np.array(
        [
            d * x + a * w + b * z - c * y,
            d * y - a * z + b * w + c * x,
            d * z + a * y - b * x + c * w,
            d * w - a * x - b * y - c * z,
        ]
    )


def inverse(orientation: Vector) -> Vector:
    return orientation * _CONJUGATE


def rotate(orientation: Vector, vector: Vector) -> Vector:
    """A vector in a frame with this orientation, as the world sees it."""
    return to_local(inverse(orientation), vector)  # type: ignore[arg-type]


def quaternion(turn: Vector) -> Vector:
    """Of a rotation vector."""
    angle = math.hypot(*turn)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return np.array([*(turn * scale), math.cos(angle / 2)])


def rotation_vector(orientation: Vector) -> Vector:
    """Of the shorter way round. The quaternion's length does not matter."""
    axis = orientation[:3]
    w = float(orientation[3])
    sine = math.hypot(*axis)
    if not sine:
        return np.zeros(3)
    angle = math.copysign(2 * math.atan2(sine, abs(w)), w)
    return axis * (angle / sine)


def from_rpy(rpy: tuple[float, float, float]) -> Vector:
    roll, pitch, yaw = map(quaternion, np.diag(np.array(rpy, float)))
    return product(yaw, product(pitch, roll))


def rotate_both(orientation: Vector, step: Vector) -> Vector:
    return np.concatenate([rotate(orientation, step[:3]), rotate(orientation, step[3:])])


def sizes(step: Vector) -> Vector:
    """Its length and its angle."""
    return np.array([math.hypot(*step[:3]), math.hypot(*step[3:])])


def shortened(step: Vector, most: Vector) -> Vector:
    """To at most this length and this angle."""
    return step * np.minimum(most / np.maximum(sizes(step), 1e-12), 1).repeat(3)


class Placement(NamedTuple):
    """A position, and an orientation as a quaternion (xyzw)."""

    position: Vector
    orientation: Vector

    def moved(self, step: Vector) -> "Placement":
        turned = product(quaternion(step[3:]), self.orientation)
        return Placement(self.position + step[:3], turned / math.hypot(*turned))

    def step_to(self, other: "Placement") -> Vector:
        turn = rotation_vector(product(other.orientation, inverse(self.orientation)))
        return np.concatenate([other.position - self.position, turn])

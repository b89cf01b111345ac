"""What turns a force sensor's reading into its published wrench, as plain data. Private."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from robot_io.geometry.quaternions import Triple
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device


class Hinge(Struct, frozen=True):
    """A joint that turns the sensor."""

    device: str
    index: int
    axis: Triple
    """In the sensor's frame, while every hinge is at its `rest`."""
    rest: float


class WrenchRules(Struct, frozen=True, kw_only=True):
    """Wrenches are six numbers here: the force, then the torque."""

    mass: float = 0.0
    center: Triple = (0.0, 0.0, 0.0)
    gravity: Triple = (0.0, 0.0, 0.0)
    """In the sensor's frame, while every hinge is at its `rest`."""
    hinges: tuple[Hinge, ...] = ()
    """From the base outward."""
    carriers: tuple[Device, ...] = ()
    """The devices that measure the hinges."""
    unknown_tilt: str = ""
    """Why the hinges do not tell which way is down, if they don't."""
    to_frame: tuple[tuple[float, ...], ...] | None = None
    """6 by 6: from the sensor's frame to the one that is published, if that is another."""

    def gravity_at(self, positions: Mapping[str, Sequence[float] | Vector]) -> Vector:
        """In the sensor's frame, given each carrier's joint positions."""
        x, y, z = self.gravity
        for hinge in self.hinges:  # Rodrigues' formula; numpy is slower at this size
            angle = hinge.rest - positions[hinge.device][hinge.index]
            a, b, c = hinge.axis
            cos = math.cos(angle)
            sin = math.sin(angle)
            along = (a * x + b * y + c * z) * (1 - cos)
            x, y, z = (
                x * cos + (b * z - c * y) * sin + a * along,
                y * cos + (c * x - a * z) * sin + b * along,
                z * cos + (a * y - b * x) * sin + c * along,
            )
        return np.array([x, y, z])

    def weight(self, gravity: Vector) -> Vector:
        """The payload's wrench on the sensor."""
        x, y, z = (self.mass * gravity).tolist()
        a, b, c = self.center
        return np.array([x, y, z, b * z - c * y, c * x - a * z, a * y - b * x])

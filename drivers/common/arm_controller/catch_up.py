"""Joins setpoints that have moved on while a controller was taking control."""

import numpy as np

from robot_io.hal import Device, Vector

# For an arm with no limits of its own.
_MAX_VELOCITY = 3.0  # rad/s
_MAX_ACCELERATION = 10.0  # rad/s²
CUT_SHORT = "it was e-stopped before it had joined its setpoints. Reset it"
"""This must be a fault, or the arm would make up the distance after the stop."""


class CatchUp:
    """Starts at rest and joins the setpoints within the limits. From there it changes nothing."""

    def __init__(self, device: Device, start: Vector) -> None:
        self._period = 1 / device.rate
        self._max_velocity = np.minimum(device.limits.velocity, _MAX_VELOCITY)
        self._max_acceleration = np.minimum(device.limits.acceleration, _MAX_ACCELERATION)
        self._position = start
        self._velocity = 0 * start
        self._behind = np.ones(len(start), bool)

    @property
    def is_behind(self) -> bool:
        return bool(self._behind.any())

    def toward(self, position: Vector, velocity: Vector) -> Vector:
        if not self.is_behind:
            return position
        change = self._max_acceleration * self._period
        gap = position - (self._position + self._velocity * self._period)
        is_level = np.abs(gap) <= change * self._period
        self._behind &= ~(is_level & (np.abs(velocity - self._velocity) <= 2 * change))
        # No faster than lets it stop where the setpoints could, so that it does not pass them.
        room = gap + velocity * np.abs(velocity) / (2 * self._max_acceleration)
        speed = np.sqrt(2 * self._max_acceleration * np.abs(room) + change**2 / 4) - change / 2
        wanted = np.sign(room) * np.minimum(speed, self._max_velocity)
        self._velocity = wanted.clip(self._velocity - change, self._velocity + change)
        self._position = self._position + self._velocity * self._period
        return np.where(self._behind, self._position, position)

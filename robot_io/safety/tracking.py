"""Tells a joint that is blocked from one that lags and sags as its servo must."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.safety.state import Fault
from robot_io.safety.turns import continuous_joints, nearest_turn
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND

if TYPE_CHECKING:
    from robot_io.safety.soft_servos import SoftServos

TRACKING_TIMEOUT = SECOND // 10


class Tracking:
    """A joint may be anywhere between its setpoint and where its servo should have got to.

    The error is its distance from that span. The span is never wider than the limit on the error,
    so an arm that its servos can't carry still stops.
    """

    def __init__(self, device: Device, rules: Rules) -> None:
        self._device = device
        self._scale = np.broadcast_to(rules.per_radian, len(device.joints))
        self._limit = rules.tracking_error * self._scale
        self._is_on = rules.tracking_error < math.inf
        self._has_continuous_joint = bool(continuous_joints(device))
        self._within_at = 0
        self._tick = 0
        self._is_placed = False
        self.servos: SoftServos | None = None
        """None for a device that is where it was sent."""
        self.is_confirmed = False
        """The device itself tells of those servos, so that a setpoint may rely on them."""

    def sag(self, position: Vector) -> Vector:
        """How far beyond a position the setpoint must lie, to hold the device there."""
        if self.is_confirmed:
            return self.expected_sag(position)
        return np.zeros(len(position))

    def expected_sag(self, position: Vector) -> Vector:
        """As `sag`, but also for servos that are not confirmed: it only excuses a joint."""
        if self.servos:
            return self.servos.sag(position)
        return np.zeros(len(position))

    def rest(self, now: int) -> None:
        """Nothing is driving it to a position."""
        self._within_at = now
        self._is_placed = False

    def check(self, measured: Vector, sent: Sequence[float], now: int, tick: int) -> Fault | None:
        if not self._is_on:
            return None
        if self._has_continuous_joint:
            measured = nearest_turn(self._device, measured, np.array(sent))
        if self.servos:
            errors = self._beyond_lag(self.servos, measured, np.array(sent), tick)
        else:
            errors = kernel.subtract(measured, sent)
        if kernel.size_excess(errors, self._limit) <= 0:
            self._within_at = now
        if now - self._within_at <= TRACKING_TIMEOUT:
            return None
        worst = int((np.abs(errors) / self._scale).argmax())
        name = self._device.name
        joint = self._device.joints[worst]
        lag = abs(measured[worst] - sent[worst])
        reason = f"{name}: {joint} is {lag:.2f} from where it was sent. Is it blocked?"
        return Fault("tracking_error", reason, name)

    def _beyond_lag(
        self, servos: "SoftServos", measured: Vector, sent: Vector, tick: int
    ) -> Vector:
        if not self._is_placed:
            self._is_placed = True
            servos.place(measured, sent)
        elif tick != self._tick:
            servos.step(sent)
        self._tick = tick
        return kernel.distance_from_span(measured, sent, servos.position, self._limit)

"""From a force sensor's reading to its published wrench, alike on every backend."""

import numpy as np

from robot_io.errors import DeviceError, StationError
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.samples import Wrench
from robot_io.safety.health import stale_after
from robot_io.station.spec.force import WrenchRules
from robot_io.sync.aligner import Track
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_WARNING_LASTS = SECOND


class ForceProcessing:
    """Takes off the payload's weight, then the bias, and moves the rest to the published frame."""

    def __init__(self, device: Device, rules: WrenchRules, bus: Bus) -> None:
        self._device = device
        self._rules = rules
        self._to_frame = None if rules.to_frame is None else np.array(rules.to_frame)
        self._carriers = {
            d.name: (bus.subscriber(streams.measured_by(d)[0]), Track(stale_after(d)))
            for d in (rules.carriers if rules.mass else ())
        }
        self._bias: Vector = np.zeros(6)
        self._untared: Vector = np.zeros(6)
        self._is_saturated = False
        self._warn_until = 0
        self.exiting = False
        """An arm's node may have ended by now, and left the arm holding still."""

    def receive_joints(self) -> None:
        for subscriber, track in self._carriers.values():
            for state in subscriber.receive():
                track.add(state)

    def process(self, reading: Wrench) -> Wrench:
        """Raises DeviceError while the payload's weight can't be told."""
        untared = np.concatenate([reading.force, reading.torque], dtype=float)
        if self._rules.mass:
            positions = {name: self._position(name, reading.stamp) for name in self._carriers}
            untared -= self._rules.weight(self._rules.gravity_at(positions))
        if np.isfinite(untared).all():
            self._untared = untared
            self._is_saturated = reading.saturated
        if reading.saturated:
            self._warn_until = reading.stamp + _WARNING_LASTS
        wrench = untared - self._bias
        if self._to_frame is not None:
            wrench = self._to_frame @ wrench
        return Wrench(
            stamp=reading.stamp, force=wrench[:3], torque=wrench[3:], saturated=reading.saturated
        )

    def tare(self) -> None:
        if self._is_saturated:
            raise StationError(f"{self._device.name} is saturated. Take the load off it first.")
        self._bias = self._untared

    def warning(self, now: int) -> str:
        if now >= self._warn_until:
            return ""
        return f"{self._device.name} is saturated: the load is more than it shows."

    def _position(self, carrier: str, time: int) -> Vector:
        aligned = self._carriers[carrier][1].at(time)
        if aligned is None or (aligned.stale and not self.exiting):
            raise DeviceError(f"its payload's weight can't be told without {carrier}'s joints")
        state = aligned.value
        if state.velocity is None or aligned.stale:
            return state.position
        return state.position + state.velocity * (time - state.stamp) / SECOND

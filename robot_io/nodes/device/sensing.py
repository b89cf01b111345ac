"""Reads one device at its rate, and publishes what is fit to be believed."""

import threading
from collections import deque
from typing import Any

import numpy as np
from msgspec.structs import replace

from robot_io.errors import DeviceError, StationError
from robot_io.hal.device import Device
from robot_io.hal.driver import Driver
from robot_io.hal.samples import Depth, Image, Imu, JointState, Sample, Wrench
from robot_io.nodes.device.force_processing import ForceProcessing
from robot_io.safety.health import Health
from robot_io.station.spec.force import WrenchRules
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND, nanoseconds
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus


def describe(error: Exception) -> str:
    text = str(error).rstrip(".")
    return text if isinstance(error, DeviceError) else f"{type(error).__name__}: {text}"


class Sensing:
    def __init__(self, device: Device, rules: Rules, bus: Bus, simulated: bool) -> None:
        # A leader is read between its follower's ticks, so that its sample is in time for the next.
        self.device = device
        self.rate = Rate(device.rate, early=0.6 * (device.kind == "leader"))
        self.health = Health(device, rules.frozen_after)
        self.unchecked: deque[Sample] = deque(
            maxlen=1024 if device.actuated or rules.monitored else 0
        )
        """For the monitors."""
        self._publishers = {s.type: bus.publisher(s) for s in streams.measured_by(device)}
        self._latency = 0 if simulated else nanoseconds(device.latency)
        self._stamps = dict.fromkeys(self._publishers, 0)
        self._recent: deque[int] = deque(maxlen=max(round(device.rate), 2))
        self._force: ForceProcessing | None = None
        if device.kind == "force_torque":
            self._force = ForceProcessing(device, rules.wrench or WrenchRules(), bus)
        self._waiting: Sample | None = None
        """A reading that came before the joints which it needs."""
        self._lock = threading.Lock()  # a driver may emit from its own threads

    def read(self, driver: Driver, now: int) -> list[Sample]:
        if self._force:
            with self._lock:
                self._force.hear_joints()
        try:
            return list(driver.read(self.device, now))
        except Exception as error:  # a vendor's SDK can raise anything, and the loop must go on
            self.health.error = describe(error)
            return []

    def publish(self, sample: Sample, arrival: int) -> None:
        kind = type(sample)
        with self._lock:
            if problem := self._malformed(sample):
                self.health.error = f"its driver gave {problem}"
                return
            stamp = (sample.stamp if sample.stamp < arrival else arrival) - self._latency
            if stamp <= self._stamps[kind]:
                # Time does not go back, and a sample is not new twice.
                age = (arrival - sample.stamp) / SECOND
                if not self.health.error and age > 0.2:
                    self.health.error = f"its stamps do not advance, and were {age:.1f} s behind"
                return
            self._stamps[kind] = stamp
            self._pass_on(replace(sample, stamp=stamp))

    def catch_up(self, exiting: bool) -> None:
        """Called when the node has read all of its devices."""
        if self._force:
            with self._lock:
                self._force.exiting = exiting
                self._force.hear_joints()
                if self._waiting:
                    self._pass_on(self._waiting)

    def tare(self) -> None:
        if self._force is None:
            raise StationError(f"{self.device.name} is not a force sensor.")
        with self._lock:
            self._force.tare()

    def warning(self, now: int) -> str:
        return self._force.warning(now) if self._force else ""

    def measured_rate(self, now: int) -> float:
        with self._lock:
            if len(self._recent) < 2 or self.health.problem(now):
                return 0.0
            return (len(self._recent) - 1) * SECOND / (self._recent[-1] - self._recent[0])

    def _pass_on(self, reading: Sample) -> None:
        sample = reading
        self._waiting = None
        if self._force and isinstance(reading, Wrench):
            try:
                sample = self._force.process(reading)
            except DeviceError as error:
                self.health.error = str(error)
                self._waiting = reading
                return
        if self.health.accept(sample, reading):
            self._publishers[type(sample)].publish(sample)
            self.unchecked.append(sample)
            if sample is self.health.latest:
                self._recent.append(sample.stamp)

    def _malformed(self, sample: Any) -> str:
        device = self.device
        kind = type(sample)
        if kind not in self._publishers:
            return f"a {kind.__name__}, which a {device.kind} does not measure"
        if kind is JointState:
            if tuple(sample.name) != device.joints or sample.position.shape != (len(sample.name),):
                return "other joints than the device's, or in another order"
        elif kind is Imu:
            lengths = map(
                len, (sample.orientation, sample.angular_velocity, sample.linear_acceleration)
            )
            if tuple(lengths) != (4, 3, 3):
                return "an Imu whose arrays do not have 4, 3 and 3 values"
        elif kind is Image or kind is Depth:
            pixels = sample.image if kind is Image else sample.depth
            (width, height) = device.size
            shape = (height, width, 3) if kind is Image else (height, width)
            dtype = np.uint8 if kind is Image else np.float32
            if pixels.shape != shape or pixels.dtype != dtype:
                wanted = f"{dtype.__name__} {shape}"
                return f"a {pixels.dtype} picture of shape {pixels.shape}, not {wanted}"
        return ""

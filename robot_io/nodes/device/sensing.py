"""Reads one device at its rate, and publishes the samples that are sound."""

import threading
from collections import deque

from msgspec.structs import replace

from robot_io.errors import DeviceError, StationError
from robot_io.hal.device import Device
from robot_io.hal.driver import Driver
from robot_io.hal.samples import Sample, Wrench
from robot_io.nodes.device.force_processing import ForceProcessing
from robot_io.safety.health import Health
from robot_io.safety.sample_checks import malformed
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
    """One device's samples, from its driver to its streams and its monitors."""

    def __init__(
        self, device: Device, rules: Rules, bus: Bus, simulated: bool, early: float = 0.0
    ) -> None:
        self.device = device
        self.rate = Rate(device.rate, early)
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
                self._force.receive_joints()
        try:
            return list(driver.read(self.device, now))
        except Exception as error:  # a vendor's SDK can raise anything, and the loop must go on
            self.health.error = describe(error)
            return []

    def publish(self, sample: Sample, arrival: int) -> None:
        kind = type(sample)
        with self._lock:
            if problem := malformed(sample, self.device, self._publishers):
                self.health.error = f"its driver gave {problem}"
                return
            stamp = min(sample.stamp, arrival) - self._latency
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
                self._force.receive_joints()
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

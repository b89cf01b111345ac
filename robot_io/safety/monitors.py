"""Checks on what a device measures. Each gives a reason to stop, or nothing."""

import math
from abc import ABC, abstractmethod
from typing import Any

from robot_io.geometry.quaternions import local_components
from robot_io.hal.device import Device
from robot_io.hal.samples import Imu, JointState, Pose, Wrench
from robot_io.hal.status import Cause
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND

BACKING_ROOM = 0.25  # of the limit
HOT_SAMPLES = 3


class Monitor(ABC):
    """One check on one device's samples."""

    cause: Cause

    def __init__(self, device: Device, rules: Rules) -> None:
        self.device = device
        self._rules = rules

    @abstractmethod
    def check(self, sample: Any) -> str: ...

    def refuses_enable(self, sample: Any) -> str:
        return self.check(sample)

    def arm(self, sample: Any) -> None:  # noqa: B027 - optional
        """Called at each enable."""


class DeviceFault(Monitor):
    """The device's own complaint."""

    cause = "device_fault"

    def check(self, sample: JointState) -> str:
        if not sample.fault:
            return ""
        return f"{self.device.name} reports a fault: {sample.fault}."


class Temperature(Monitor):
    """A motor heats slowly, so a reading or two over the limit is a glitch."""

    cause = "temperature"

    def __init__(self, device: Device, rules: Rules) -> None:
        super().__init__(device, rules)
        self._hot_samples = 0

    def check(self, sample: JointState) -> str:
        reason = self.refuses_enable(sample)
        self._hot_samples = self._hot_samples + 1 if reason else 0
        return reason if self._hot_samples >= HOT_SAMPLES else ""

    def refuses_enable(self, sample: JointState) -> str:
        degrees = sample.temperature
        limit = self._rules.temperature
        if degrees is None or max(degrees.tolist()) <= limit:
            return ""
        joint = self.device.joints[int(degrees.argmax())]
        return f"{self.device.name}: {joint} is at {degrees.max():.0f} °C; the limit is {limit:g}."


class Load(Monitor):
    """Enabled in contact, it allows a little more than it feels, and tightens as that eases.

    So the operator can back out of a contact, but can't push on into it.
    """

    cause = "force"

    def __init__(self, device: Device, rules: Rules, quantity: str, unit: str) -> None:
        super().__init__(device, rules)
        self._quantity = quantity
        self._unit = unit
        self._stamp = 0
        self._limit = getattr(rules, quantity)
        self._allowed = self._limit

    def check(self, sample: Wrench) -> str:
        load = self._load(sample)
        if load > self._allowed:
            felt = f"{self.device.name} feels a {self._quantity} of {load:.1f} {self._unit}"
            return f"{felt}; the limit is {self._limit:g}. Enable, and back out of the contact."
        # Slowly, since the load dips and rises again while the tool slides free.
        eased = self._allowed - self._limit * (sample.stamp - self._stamp) / SECOND
        self._allowed = min(self._allowed, max(self._room_at(load), eased))
        self._stamp = sample.stamp
        return ""

    def refuses_enable(self, sample: Wrench) -> str:
        return ""

    def arm(self, sample: Wrench) -> None:
        self._stamp = sample.stamp
        self._allowed = self._room_at(self._load(sample))

    def _load(self, sample: Wrench) -> float:
        return math.hypot(*getattr(sample, self._quantity).tolist())

    def _room_at(self, load: float) -> float:
        return max(self._limit, load + BACKING_ROOM * self._limit)


class Saturation(Monitor):
    """Past its range a sensor shows less than it bears, so no limit on the reading holds."""

    cause = "force"

    def check(self, sample: Wrench) -> str:
        if not sample.saturated:
            return ""
        return f"{self.device.name} is saturated, so its load is unknown. Take the load off it."


class Tilt(Monitor):
    """The angle between a sensor's up and what it was at home."""

    cause = "tilt"

    def check(self, sample: Imu | Pose) -> str:
        apart = math.dist(local_components(sample.orientation, (0.0, 0.0, 1.0)), self._rules.up)
        tilt = 2 * math.asin(apart / 2) if apart < 2 else math.pi
        limit = self._rules.tilt
        if tilt <= limit:
            return ""
        return f"{self.device.name} is tilted by {tilt:.2f} rad; the limit is {limit:g}."


def monitors_for(device: Device, rules: Rules) -> list[Monitor]:
    if device.actuated:
        return [DeviceFault(device, rules), Temperature(device, rules)]
    if device.kind == "force_torque":
        loads = Load(device, rules, "force", "N"), Load(device, rules, "torque", "N m")
        return [Saturation(device, rules), *loads]
    return [Tilt(device, rules)] if rules.monitored else []

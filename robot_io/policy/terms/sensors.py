"""Terms that are vectors in a sensor's own frame."""

from typing import ClassVar

import numpy as np

from robot_io.geometry.quaternions import to_local
from robot_io.geometry.vector import Vector
from robot_io.policy.term import Binding, Observation, Term, TermEntry


class DeviceEntry(TermEntry):
    """The keys of a term that reads one sensor."""

    device: str
    """The sensor."""


class BodyVector(Term):
    """Three values, in the device's own frame. `gravity` is the unit vector that points down.
    `linear_velocity` needs a pose, and `linear_acceleration` an IMU; the others take either."""

    Entry = DeviceEntry
    KINDS: ClassVar = {
        "linear_velocity": ("pose",),
        "angular_velocity": ("imu", "pose"),
        "linear_acceleration": ("imu",),
        "gravity": ("imu", "pose"),
    }

    def __init__(self, entry: DeviceEntry, binding: Binding) -> None:
        self._name = binding.observe(entry.device, self.KINDS[entry.term]).name
        self._field = entry.term

    def read(self, observation: Observation) -> Vector:
        sample = observation.samples[self._name]
        if self._field == "gravity":
            return to_local(sample.orientation, (0, 0, -1))
        return getattr(sample, self._field)


class Wrench(Term):
    """A force sensor's force, then its torque."""

    Entry = DeviceEntry
    size = 6

    def __init__(self, entry: DeviceEntry, binding: Binding) -> None:
        self._name = binding.observe(entry.device, ("force_torque",)).name

    def read(self, observation: Observation) -> Vector:
        sample = observation.samples[self._name]
        return np.concatenate([sample.force, sample.torque])

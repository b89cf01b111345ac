"""Terms with one value for each joint."""

from typing import Literal

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import ACTUATED
from robot_io.policy.manifest import Travel
from robot_io.policy.term import Binding, MissingData, Observation, Term, TermEntry
from robot_io.station.schema.station import Names

_POSITION_MODES = ("position", "delta", "pd", "gripper")


class JointEntry(TermEntry):
    """The keys of a term of joints."""

    device: str
    """An actuated device or a leader."""
    joints: Names | None = None
    """Picks and orders its joints. Default: all."""


class Joints(Term):
    """One value for each joint."""

    Entry = JointEntry

    def __init__(self, entry: JointEntry, binding: Binding) -> None:
        device = binding.observe(entry.device, (*ACTUATED, "leader"))
        self._device = device
        self._index = binding.joints(device, entry.joints)
        self.joints = tuple(device.joints[index] for index in self._index)
        self.size = len(self.joints)
        self._is_whole = self.joints == device.joints
        kind, _, field = entry.term.partition("_")
        self._field = field if kind == "joint" else "position"
        binding.needs.fields.add((device.name, self._field))
        absolute = entry.term == "joint_position"
        in_si = field == "effort" or entry.term == "gripper"
        self._units = None if in_si else binding.units(device, self._index, absolute)
        if absolute:
            self.home = self._convert(np.array(device.home))

    def read(self, observation: Observation) -> Vector:
        values = getattr(observation.samples[self._device.name], self._field)
        if values is None:
            raise MissingData(f"{self._device.name} does not measure {self._field}.")
        return self._convert(values)

    def _convert(self, values: Vector) -> Vector:
        values = values if self._is_whole else values[self._index]
        return self._units.apply(values) if self._units else values


class GripperEntry(JointEntry, Travel):
    """The keys of `gripper`."""


class Gripper(Joints):
    """How far each joint is open."""

    Entry = GripperEntry

    def __init__(self, entry: GripperEntry, binding: Binding) -> None:
        super().__init__(entry, binding)
        self._units = binding.travel(self._device, self._index, entry.closed, entry.open)


class TrackingEntry(JointEntry):
    """The keys of `tracking_error`."""

    target: Literal["requested", "sent"] = "requested"
    """The policy's own target, or what reached the driver."""


class TrackingError(Joints):
    """The measured position minus the target."""

    Entry = TrackingEntry

    def __init__(self, entry: TrackingEntry, binding: Binding) -> None:
        super().__init__(entry, binding)
        self._target = f"{binding.device(entry.device, ACTUATED).name}/{entry.target}"
        if entry.target == "sent":
            binding.needs.sent.add(entry.device)
        elif binding.needs.commanded.get(entry.device) not in _POSITION_MODES:
            problem = f"the policy requests no joint positions of {entry.device}. Use `sent`."
            raise binding.error("target", problem)

    def read(self, observation: Observation) -> Vector:
        position = observation.samples[self._device.name].position
        return self._convert(position - observation.values[self._target])

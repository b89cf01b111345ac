"""Observation terms: each reads a few numbers from the newest samples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from robot_io.hal.device import ACTUATED, Device
from robot_io.hal.rotations import to_local
from robot_io.hal.samples import Vector
from robot_io.policy import manifest
from robot_io.policy.binding import Binding


@dataclass
class Situation:
    samples: Mapping[str, Any]
    """Each device's newest."""
    elapsed: float
    """Seconds since the policy's first step."""
    last_action: Vector
    command: Vector | None
    """From cmd_vel: forward, left and yaw rate. None until it has been heard."""


class MissingData(Exception):
    pass


class Term(ABC):
    Entry: ClassVar[type[manifest.TermEntry]] = manifest.TermEntry
    size = 3
    device: Device | None = None
    home: Vector | None = None

    @abstractmethod
    def __init__(self, entry: Any, binding: Binding, actions: int) -> None: ...

    @abstractmethod
    def read(self, situation: Situation) -> Vector: ...


class JointTerm(Term):
    """joint_position, joint_velocity and joint_effort."""

    Entry = manifest.JointTermEntry

    def __init__(self, entry: manifest.JointTermEntry, binding: Binding, actions: int) -> None:
        self.device = binding.device(entry.device, (*ACTUATED, "leader"))
        self._name, self._field = entry.device, entry.term.removeprefix("joint_")
        self._joints = np.array(binding.joints(self.device, entry.joints))
        self.size = len(self._joints)
        if self._field == "position":
            self.home = np.array(self.device.home)[self._joints]

    def read(self, situation: Situation) -> Vector:
        values = getattr(situation.samples[self._name], self._field)
        if values is None:
            raise MissingData(f"{self._name} does not measure {self._field}.")
        return values[self._joints]


class BodyTerm(Term):
    """A vector in the device's own frame. `gravity` is the unit vector that points down."""

    Entry = manifest.DeviceTermEntry
    KINDS: ClassVar = {
        "linear_velocity": ("pose",),
        "angular_velocity": ("imu", "pose"),
        "linear_acceleration": ("imu",),
        "gravity": ("imu", "pose"),
    }

    def __init__(self, entry: manifest.DeviceTermEntry, binding: Binding, actions: int) -> None:
        self.device = binding.device(entry.device, self.KINDS[entry.term])
        self._name, self._field = entry.device, entry.term

    def read(self, situation: Situation) -> Vector:
        sample = situation.samples[self._name]
        if self._field == "gravity":
            return to_local(sample.orientation, (0, 0, -1))
        return getattr(sample, self._field)


class LastAction(Term):
    def __init__(self, entry: manifest.TermEntry, binding: Binding, actions: int) -> None:
        self.size = actions

    def read(self, situation: Situation) -> Vector:
        return situation.last_action


class Command(Term):
    Entry = manifest.CommandEntry

    def __init__(self, entry: manifest.CommandEntry, binding: Binding, actions: int) -> None:
        self._default, self._ranges = (
            np.array(entry.default),
            binding.ranges("ranges", entry.ranges, 3),
        )

    def read(self, situation: Situation) -> Vector:
        command = self._default if situation.command is None else situation.command
        return (
            command
            if self._ranges is None or not command.any()
            else np.clip(command, *self._ranges)
        )


class Phase(Term):
    Entry = manifest.PhaseEntry

    def __init__(self, entry: manifest.PhaseEntry, binding: Binding, actions: int) -> None:
        self._speed, self._offsets = 2 * np.pi * entry.frequency, np.array(entry.offsets)
        self.size = 2 * len(entry.offsets)

    def read(self, situation: Situation) -> Vector:
        angles = self._offsets + self._speed * situation.elapsed
        return np.concatenate([np.cos(angles), np.sin(angles)])


TERMS: dict[str, type[Term]] = {
    **dict.fromkeys(("joint_position", "joint_velocity", "joint_effort"), JointTerm),
    **dict.fromkeys(BodyTerm.KINDS, BodyTerm),
    "last_action": LastAction,
    "command": Command,
    "phase": Phase,
}

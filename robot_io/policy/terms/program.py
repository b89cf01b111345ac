"""Terms that no device measures."""

from typing import Any

import numpy as np

from robot_io.files.validation import NotNegative, Positive, Triple
from robot_io.geometry.vector import Vector
from robot_io.policy.binding import widened
from robot_io.policy.manifest import Count, Numbers, Ranges
from robot_io.policy.term import Binding, Observation, Term, TermEntry


class LastAction(Term):
    """The raw outputs, in the manifest's order; zeros at the start."""

    def __init__(self, entry: TermEntry, binding: Binding) -> None:
        self.size = binding.needs.actions

    def read(self, observation: Observation) -> Vector:
        return observation.values["last_action"]


class CommandEntry(TermEntry):
    """The keys of `command`."""

    default: Triple = (0, 0, 0)
    """The command until the first `cmd_vel` arrives."""
    ranges: Ranges | None = None
    """It is clamped to these. They and `clip` are widened to take in zero, so the policy is never
    told to go faster than was asked, or the other way."""


class Command(Term):
    """Forward, left and yaw rate. It follows `cmd_vel`, and is zero from 0.5 s after the last
    message."""

    Entry = CommandEntry

    def __init__(self, entry: CommandEntry, binding: Binding) -> None:
        self._default = np.array(entry.default, float)
        ranges = binding.ranges("ranges", entry.ranges, 3)
        self._ranges = None if ranges is None else widened(ranges, 0.0)
        binding.needs.velocity_command = self.read
        stage = binding.station.stage
        self._most = np.array(stage.constraints.cmd_vel) if stage.constrained else None

    def read(self, observation: Observation) -> Vector:
        command = observation.values.get("cmd_vel", self._default)
        if self._ranges is not None:
            command = np.clip(command, *self._ranges)
        return command if self._most is None else np.clip(command, -self._most, self._most)


class PhaseEntry(TermEntry):
    """The keys of `phase`."""

    frequency: Positive
    """In Hz."""
    offsets: Numbers = [0.0]  # noqa: RUF012 - pydantic copies it
    """Of each phase, in radians."""
    zero_below: NotNegative = 0
    """All of it is zero while the norm of the velocity command is under this. The clock runs on."""


class Phase(Term):
    """The cosines, then the sines, of a clock that starts with the policy."""

    Entry = PhaseEntry

    def __init__(self, entry: PhaseEntry, binding: Binding) -> None:
        self._speed = 2 * np.pi * entry.frequency
        self._offsets = np.array(entry.offsets)
        self.size = 2 * len(entry.offsets)
        self._zero_below = entry.zero_below
        self._needs = binding.needs

    def read(self, observation: Observation) -> Vector:
        if self._zero_below and np.linalg.norm(self._command(observation)) < self._zero_below:
            return np.zeros(self.size)
        angles = self._offsets + self._speed * observation.elapsed
        return np.concatenate([np.cos(angles), np.sin(angles)])

    def _command(self, observation: Observation) -> Vector:
        if self._needs.velocity_command:
            return self._needs.velocity_command(observation)
        return observation.values.get("cmd_vel", np.zeros(3))


class Time(Term):
    """Seconds since the policy started."""

    size = 1

    def read(self, observation: Observation) -> Vector:
        return np.array([observation.elapsed])


class ConstantEntry(TermEntry):
    """The keys of `constant`."""

    value: Numbers
    """The numbers."""
    size: Count | None = None
    """How often to repeat a single number."""


class Constant(Term):
    """Fixed numbers."""

    Entry = ConstantEntry

    def __init__(self, entry: ConstantEntry, binding: Binding) -> None:
        self.size = entry.size or len(entry.value)
        self._value = binding.sized("value", entry.value, self.size)

    def read(self, observation: Observation) -> Vector:
        return self._value


class TaskEntry(TermEntry):
    """The keys of `task`."""

    default: str = ""
    """The text to give when there is no task description."""


class Task(Term):
    """The episode's task description, or else the launch's. It must be alone in its input."""

    Entry = TaskEntry
    size = 0

    def __init__(self, entry: TaskEntry, binding: Binding) -> None:
        self.default = entry.default

    def read(self, observation: Observation) -> Any:
        return observation.task or self.default

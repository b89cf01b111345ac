"""Turns a slice of the model's output into a device's targets, and those into commands."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import POLICY_SOURCE, JointCommand
from robot_io.hal.device import ACTUATED
from robot_io.policy import manifest
from robot_io.policy.binding import Binding, Scaling
from robot_io.policy.term import Observation
from robot_io.transport import streams
from robot_io.transport.streams import Stream


class Action(ABC):
    """The part of an output that commands one device."""

    Entry: ClassVar[type[manifest.OutputEntry]]
    names: tuple[str, ...]
    """The names of the values that it takes."""
    start: Vector | None = None
    """The starting pose that the entry implies."""
    gains: dict[str, Vector]
    _scaling: Scaling
    _units: Scaling | None = None

    def __init__(self, entry: Any, binding: Binding) -> None:
        self.device = binding.device(entry.device, ACTUATED)
        self.mode = entry.mode
        self.stream: Stream = streams.command(self.device)
        self.gains = {}
        self.requested = f"{entry.device}/requested"
        """The name of its latest target in an observation."""
        if entry.device in binding.needs.commanded:
            raise binding.error("device", f"{entry.device} is commanded twice; give it one slice.")
        binding.needs.commanded[entry.device] = entry.mode

    @property
    def size(self) -> int:
        return len(self.names)

    def in_si(self, rows: np.ndarray) -> np.ndarray:
        """Converts the model's [step, value] to SI units."""
        scaling = self._scaling
        values = rows.copy() if scaling.changes_nothing else scaling.offset + scaling.scale * rows
        # Clipping must not make an infinity look like a sound target.
        if scaling.bounds is not None and np.isfinite(values).all():
            values = scaling.clip(values)
        return self._units.undo(values) if self._units else values

    @abstractmethod
    def targets(self, rows: np.ndarray, observation: Observation) -> np.ndarray:
        """[step, value], in a form that can be interpolated."""

    @abstractmethod
    def command(self, target: Vector, stamp: int, period: float) -> Any: ...

    @abstractmethod
    def at_rest(self, held: Vector, observation: Observation) -> Vector | None:
        """The target that keeps the device at these joint positions, if there is one."""

    def stopping(self, target: Vector) -> Vector | None:
        """What follows the last target, so that the device brakes and holds."""
        return target

    def origin(self, position: Vector) -> Vector | None:
        """If a chunk's targets move with the device: the one that holds it at this position."""
        return None

    def to_joints(self, position: Vector, stamp: int, period: float) -> JointCommand:
        return JointCommand(
            stamp=stamp,
            name=self.device.joints,
            position=position,
            source=POLICY_SOURCE,
            period=period,
            **self.gains,  # type: ignore[arg-type]
        )


class _JointAction(Action):
    """An action with a value for some or all of a device's joints."""

    def __init__(self, entry: Any, binding: Binding) -> None:
        super().__init__(entry, binding)
        self.joints = binding.joints(self.device, entry.joints)
        self.names = tuple(self.device.joints[index] for index in self.joints)
        self._rest = np.zeros(len(self.device.joints))
        self._is_whole = self.names == self.device.joints

    def targets(self, rows: np.ndarray, observation: Observation) -> np.ndarray:
        return self._spread(self.in_si(rows))

    def _spread(self, values: np.ndarray) -> np.ndarray:
        if self._is_whole:
            return values
        targets = np.empty((len(values), len(self._rest)))
        targets[:] = self._rest
        targets[:, self.joints] = values
        return targets


class Rate(_JointAction):
    """Each joint's velocity or effort."""

    Entry = manifest.JointOutput

    def __init__(self, entry: manifest.JointOutput, binding: Binding) -> None:
        super().__init__(entry, binding)
        if not binding.station.rules[entry.device].allow_rate_modes:
            raise binding.error("mode", _no_watchdog(entry.device))
        if entry.mode == "effort" and not np.isfinite(self.device.limits.effort).all():
            raise binding.error("mode", f"{entry.device} needs limits.effort in the station file.")
        self._scaling = binding.scaling(entry, self.size)
        self.requested = f"{entry.device}/requested_{entry.mode}"
        if entry.mode == "velocity":
            self._units = binding.units(self.device, self.joints, absolute=False)

    def command(self, target: Vector, stamp: int, period: float) -> JointCommand:
        command = JointCommand(
            stamp=stamp, name=self.device.joints, source=POLICY_SOURCE, period=period
        )
        setattr(command, self.mode, target)
        return command

    def at_rest(self, held: Vector, observation: Observation) -> Vector | None:
        return self.stopping(held)

    def stopping(self, target: Vector) -> Vector | None:
        return self._rest if self.mode == "velocity" else None  # with no effort, it would fall


class Position(_JointAction):
    """Each joint's position. `pd` sends it with gains."""

    Entry: ClassVar[type[manifest.OutputEntry]] = manifest.PositionOutput

    def __init__(self, entry: manifest.PositionOutput, binding: Binding) -> None:
        super().__init__(entry, binding)
        self._rest = np.array(self.device.home)
        self._units = self._find_units(entry, binding)
        home = self._rest[self.joints]
        home = self._units.apply(home) if self._units else home
        self._scaling = binding.scaling(entry, self.size, None if self.mode == "delta" else home)
        self.start = self._rest if entry.offset is None else None
        if entry.mode == "pd" or entry.kp or entry.kd:
            self.gains = {name: self._gain(name, entry, binding) for name in ("kp", "kd")}
            if not (self.gains["kp"].all() or binding.station.rules[entry.device].allow_rate_modes):
                raise binding.error(
                    "kp", f"zero makes it an effort command, and {_no_watchdog(entry.device)}"
                )

    def rest_at(self, pose: Vector) -> None:
        self._rest = pose

    def command(self, target: Vector, stamp: int, period: float) -> JointCommand:
        return self.to_joints(target, stamp, period)

    def at_rest(self, held: Vector, observation: Observation) -> Vector:
        return held

    def _find_units(self, entry: Any, binding: Binding) -> Scaling | None:
        return binding.units(self.device, self.joints, absolute=self.mode != "delta")

    def _gain(self, name: str, entry: manifest.PositionOutput, binding: Binding) -> Vector:
        given = getattr(entry, name)
        others = getattr(self.device, name)
        if given is None:
            raise binding.error(name, "PD setpoints need both `kp` and `kd`; add this.")
        if others is None and self.size < len(self._rest):
            fix = f"Give {self.device.name} `gains` in the station file."
            raise binding.error(name, f"the joints that are left out here need gains too. {fix}")
        gains = np.array(others or self._rest, float)
        gains[self.joints] = binding.sized(name, given, self.size)
        return gains


class Delta(Position):
    """A step in each joint's position. Steps from what was requested add up through a chunk, and
    those from `latest` follow the device. Others are each from the one base."""

    Entry = manifest.DeltaOutput

    def __init__(self, entry: manifest.DeltaOutput, binding: Binding) -> None:
        super().__init__(entry, binding)
        self._base = entry.relative_to
        limits = self.device.limits
        self._range = np.array([limits.lower, limits.upper])[:, self.joints]
        if self._base in ("measured", "latest"):
            binding.observe(entry.device, ACTUATED)
        elif self._base == "sent":
            binding.needs.sent.add(entry.device)

    def targets(self, rows: np.ndarray, observation: Observation) -> np.ndarray:
        name = self.device.name
        steps = self.in_si(rows)
        if self._base in ("measured", "latest"):
            return self._spread(observation.samples[name].position[self.joints] + steps)
        target = observation.values[f"{name}/{self._base}"][self.joints]
        if self._base == "sent" or not np.isfinite(steps).all():
            return self._spread(target + steps)
        for row in steps:  # kept in range, or the sum would wind up against a limit
            target = np.clip(target + row, *self._range)
            row[:] = target
        return self._spread(steps)

    def origin(self, position: Vector) -> Vector | None:
        return self._spread(position[None, self.joints])[0] if self._base == "latest" else None

    def stopping(self, target: Vector) -> Vector | None:
        return None if self._base == "latest" else target


class Gripper(Position):
    """How far each joint is open."""

    Entry = manifest.GripperOutput

    def __init__(self, entry: manifest.GripperOutput, binding: Binding) -> None:
        super().__init__(entry, binding)
        limits = self.device.limits
        self._ends = np.array([limits.lower, limits.upper])[:, self.joints]
        self._binary = entry.binary

    def in_si(self, rows: np.ndarray) -> np.ndarray:
        values = super().in_si(rows)
        lower, upper = self._ends
        if self._binary and np.isfinite(values).all():
            values = np.asarray(np.where(values > (lower + upper) / 2, upper, lower))
        return values

    def _find_units(self, entry: manifest.GripperOutput, binding: Binding) -> Scaling:
        return binding.travel(self.device, self.joints, entry.closed, entry.open)


def _no_watchdog(device: str) -> str:
    fix = "Set allow_without_watchdog: true on it in the station file, to accept that."
    return f"{device} has no watchdog to end this after a crash. {fix}"

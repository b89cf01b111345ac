"""Ties one entry of a manifest to the station, with errors that point at its line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.yaml_file import Document, Key
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device, End
from robot_io.policy import units
from robot_io.policy.engines.engine import Tensor
from robot_io.policy.gripper_ends import (
    WHICH_ENDS,
    GripperEnds,
    assumed_ends,
    finger_ends,
    meant_ends,
)
from robot_io.policy.manifest import Scaled
from robot_io.station.spec.station import Station
from robot_io.transport import streams
from robot_io.transport.streams import Stream

Tracker = Callable[[Any, Any], None]
"""Called at every tick with the new observation and the one before it, or None."""


def widened(bounds: np.ndarray, value: Vector | float) -> np.ndarray:
    """The lower bounds, then the upper, of the least ranges that also hold `value`."""
    return np.array([np.minimum(bounds[0], value), np.maximum(bounds[1], value)])


@dataclass(frozen=True)
class Scaling:
    """An offset, a scale and bounds for each value."""

    offset: Vector
    scale: Vector
    bounds: np.ndarray | None = None

    def clip(self, values: Vector) -> Vector:
        bounds = self.bounds
        return values if bounds is None else np.minimum(np.maximum(values, bounds[0]), bounds[1])

    def apply(self, values: Vector) -> Vector:
        return self.clip((values - self.offset) * self.scale)

    def undo(self, values: Vector) -> Vector:
        return values / self.scale + self.offset

    def keeping_zero(self) -> "Scaling":
        """With its bounds widened, if need be, to take in a value of zero."""
        if self.bounds is None:
            return self
        return replace(self, bounds=widened(self.bounds, -self.offset * self.scale))

    @cached_property
    def changes_nothing(self) -> bool:
        return self.bounds is None and not self.offset.any() and bool((self.scale == 1).all())


@dataclass(frozen=True)
class Topic:
    """A field of another node's topic."""

    stream: Stream
    read: Callable[[bytes], Vector]
    timeout: float
    required: bool


@dataclass
class Needs:
    """What one policy's entries share, and what they ask the runner to gather."""

    station: Station
    units: str = "si"
    gripper_ends: GripperEnds | None = None
    assumed_ends: GripperEnds | None = None
    """What was taken for `gripper_ends`, if that is missing and it matters."""
    samples: dict[str, tuple[Device, Stream]] = field(default_factory=dict)
    fields: set[tuple[str, str]] = field(default_factory=set)
    """The observed fields that a driver may leave out, as (device, field)."""
    sent: set[str] = field(default_factory=set)
    """The devices whose last sent position is observed."""
    trackers: list[Tracker] = field(default_factory=list)
    topics: dict[str, Topic] = field(default_factory=dict)
    commanded: dict[str, str] = field(default_factory=dict)
    """Each device's mode."""
    actions: int = 0
    """The values in one step of the outputs."""
    velocity_command: Callable[[Any], Vector] | None = None
    """Reads the manifest's `command` term from an observation, if it has one."""

    @cached_property
    def model(self) -> Any:
        return self.station.model()


@dataclass(frozen=True)
class Binding:
    """One entry's place in its manifest, and its access to the station."""

    needs: Needs
    document: Document
    key: Key
    tensor: Tensor | None = None
    """The model's input that this is part of."""

    @property
    def station(self) -> Station:
        return self.needs.station

    def at(self, *key: str | int) -> "Binding":
        return replace(self, key=(*self.key, *key))

    def each(self, data: Any) -> list[tuple[Any, "Binding"]]:
        """The entries of a list, or the one that stands for it."""
        if not isinstance(data, list):
            return [(data, self)]
        return [(entry, self.at(index)) for index, entry in enumerate(data)]

    def error(self, field: str, problem: str) -> InputError:
        return self.document.error((*self.key, field) if field else self.key, problem)

    def device(self, name: str, kinds: Sequence[str]) -> Device:
        devices = self.station.devices
        fitting = [device.name for device in devices.values() if device.kind in kinds]
        if name not in devices:
            raise self.error(
                "device", f'the station has no device "{name}". {suggest(name, fitting or devices)}'
            )
        if name not in fitting:
            raise self.error(
                "device",
                f"{name} is a {devices[name].kind}, and this needs one of: {', '.join(kinds)}.",
            )
        return devices[name]

    def observe(self, name: str, kinds: Sequence[str]) -> Device:
        """Has the device's samples put in `Observation.samples`, under its name."""
        device = self.device(name, kinds)
        if device.kind == "pose" and name not in self.station.real_devices:
            self.require_simulator("device", f"{name} is simulated")
        self.needs.samples[name] = device, streams.measured_by(device)[0]
        return device

    def require_simulator(self, field: str, what: str) -> None:
        """Refuses the entry if the robot is real."""
        if moves_hardware(self.station):
            raise self.error(
                field,
                f"{what}: only the simulator can supply this, and the robot is on hardware. "
                "Measure it with a `pose` device on hardware, or train without it.",
            )

    def joints(self, device: Device, names: Sequence[str] | None) -> np.ndarray:
        for name in names or ():
            if name not in device.joints:
                raise self.error(
                    "joints", f'{device.name} has no joint "{name}". {suggest(name, device.joints)}'
                )
        if names and len(set(names)) < len(names):
            raise self.error("joints", "a joint is listed twice.")
        return np.array([device.joints.index(name) for name in names or device.joints])

    def units(self, device: Device, joints: np.ndarray, absolute: bool) -> Scaling | None:
        """From SI to the manifest's units. A velocity or a step is not `absolute`."""
        if self.needs.units == "si":
            return None
        file = Path(self.station.recording.calibrations.get(device.name, ""))
        every = np.arange(len(device.joints))
        ends = self._closed_ends(device, every, True) if device.kind == "gripper" else None
        try:
            travels = units.read_travels(file.name, file.read_bytes()) if file.is_file() else {}
            described = units.describe_joints(self.needs.model, device.joints)
            percent = self.needs.units == "lerobot_percent"
            fields = msgspec.structs.asdict(device)
            pairs = units.joint_scaling(fields, described, travels, percent, ends)
        except (InputError, OSError) as error:
            problem = str(error).replace("--units si", "`units: si`")
            raise self.document.error(("units",), problem) from None
        offset, scale = np.array(pairs)[joints].T
        return Scaling(offset if absolute else np.zeros_like(offset), scale)

    def travel(self, device: Device, joints: np.ndarray, closed: float, opened: float) -> Scaling:
        """From SI to a gripper's own numbers."""
        lower, upper = np.array([device.limits.lower, device.limits.upper])[:, joints]
        if closed == opened:
            raise self.error("open", "this must differ from `closed`.")
        if not np.isfinite(upper - lower).all():
            raise self.error("device", f"{device.name} needs limits.position in the station file.")
        is_upper = [end == "upper" for end in self._closed_ends(device, joints, False)]
        shut, wide = np.where(is_upper, [upper, lower], [lower, upper])
        scale = (opened - closed) / (wide - shut)
        return Scaling(shut - closed / scale, scale)

    def _closed_ends(self, device: Device, joints: np.ndarray, in_percent: bool) -> list[End]:
        fingers = finger_ends(device, joints.tolist(), self.needs.model)
        meant = self.needs.gripper_ends
        try:
            if meant is None and set(fingers) != {"lower"}:
                meant = assumed_ends(self.station, device, in_percent)
                self.needs.assumed_ends = meant
                note = f"{device.name} is taken to go by its {meant}. {WHICH_ENDS}"
                self.document.note(("gripper_ends",), note)
            return meant_ends(device, fingers, meant or "fingers")
        except InputError as error:
            raise self.error("device", str(error)) from None

    def scaling(self, entry: Scaled, size: int, home: Vector | None = None) -> Scaling:
        if entry.offset is not None:
            offset = self.sized("offset", entry.offset, size)
        elif home is not None:
            offset = home
        else:
            raise self.error("offset", "`home` is only for joint positions; give numbers.")
        return Scaling(
            offset, self.sized("scale", entry.scale, size), self.ranges("clip", entry.clip, size)
        )

    def ranges(self, field: str, pairs: Sequence | None, size: int) -> np.ndarray | None:
        """The lower bounds, then the upper."""
        if pairs is None:
            return None
        if any(low > high for low, high in pairs):
            raise self.error(field, "write [low, high], low first.")
        return self.sized(field, pairs, size).T

    def sized(self, field: str, values: Sequence, size: int) -> np.ndarray:
        if len(values) not in (1, size):
            raise self.error(field, f"there are {len(values)} values; give one, or {size}.")
        return np.array(list(values) * (size // len(values)), float)


def moves_hardware(station: Station) -> bool:
    return any(device.name in station.real_devices for device in station.actuated)

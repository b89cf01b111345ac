"""What an envelope widens, in which steps, and the imperfections that each value means."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from robot_io.files.yaml_file import Document
from robot_io.hal.imperfections import Imperfections, bits
from robot_io.station.model.attributes import names_of
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.spec.station import Station

Span = tuple[float, float]
_DOUBLING = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)


class Quantity(ABC):
    """One axis of an envelope. Its values come on top of what the station and the condition have.

    `less` and `more` are the steps away from `neutral`, and the last of each is its search's cap.
    """

    unit: str
    """Follows a value."""
    neutral = 0.0
    less: Sequence[float] = ()
    more: Sequence[float] = ()
    absent = ""
    """Why there is nothing to try, if so."""

    @abstractmethod
    def apply(self, base: Imperfections, value: float, seed: int) -> Imperfections: ...

    def spans(self, station: Station, imperfections: Imperfections) -> dict[str, Span]:
        """How much of it each part of that robot has. Empty if `identify` does not measure it."""
        return {}


class Delay(Quantity):
    """Seconds by which every write is later."""

    unit = "s"
    more = _DOUBLING

    def __init__(self, station: Station) -> None:
        devices = {device.name: {"actuation_delay": 0} for device in station.actuated}
        self._delays = _read({"devices": devices}, station)

    def apply(self, base: Imperfections, value: float, seed: int) -> Imperfections:
        return _added(base, self._delays, [value] * len(self._delays))

    def spans(self, station: Station, imperfections: Imperfections) -> dict[str, Span]:
        found = {}
        for device in station.actuated:
            own = device.dynamics.delay if device.dynamics else 0.0
            low, high = _span(imperfections, f"devices.{device.name}.actuation_delay", 0)
            found[device.name] = own + low, own + high
        return found


class JointFriction(Quantity):
    """Dry friction added to each joint or taken from it, as a share of its effort limit."""

    unit = "of the effort limit"
    more = _DOUBLING

    def __init__(self, station: Station) -> None:
        self._efforts = {
            joint: effort
            for device in station.actuated
            for joint, effort in zip(device.joints, device.limits.effort, strict=True)
            if math.isfinite(effort)
        }
        self._shares = [own / self._efforts[joint] for _, joint, own in self._frictions(station)]
        self._added = _read(self._for_each_joint(station, "friction"), station)
        self._scaled = _read(self._for_each_joint(station, "friction_scale"), station)
        if not self._efforts:
            self.absent = "no joint has an effort limit to measure it by"
        if most := math.ceil(1000 * max(self._shares, default=0)) / 1000:
            self.less = [-share for share in _DOUBLING if share < most] + [-most]

    def apply(self, base: Imperfections, value: float, seed: int) -> Imperfections:
        if value > 0:
            return _added(base, self._added, [value * most for most in self._efforts.values()])
        factors = [max(1 + value / share, 0) if share else 1 for share in self._shares]
        return _scaled(base, self._scaled, factors)

    def spans(self, station: Station, imperfections: Imperfections) -> dict[str, Span]:
        found = {}
        for device, joint, own in self._frictions(station):
            factors = _span(imperfections, f"devices.{device}.friction_scale.{joint}", 1)
            added = _span(imperfections, f"devices.{device}.friction.{joint}", 0)
            drive = _span(imperfections, f"devices.{device}.drive_scale.{joint}", 1)
            low, high = (own * np.multiply(factors, drive) + added) / self._efforts[joint]
            found[joint] = float(low), float(high)
        return found

    def _frictions(self, station: Station) -> Iterator[tuple[str, str, float]]:
        """Each joint's device, name and own friction."""
        model = station.model()
        for device in station.actuated:
            for index, joint in enumerate(device.joints):
                own = device.dynamics.joints[index].friction if device.dynamics else None
                if own is None:
                    own = float(model.joint(joint).frictionloss[0])
                if joint in self._efforts:
                    yield device.name, joint, own

    def _for_each_joint(self, station: Station, key: str) -> dict[str, Any]:
        devices = {
            device.name: {key: {joint: 0 for joint in device.joints if joint in self._efforts}}
            for device in station.actuated
        }
        return {"devices": devices}


class Factor(Quantity):
    """One factor on some masses, or on the friction of contacts."""

    unit = "times"
    neutral = 1.0
    less = (0.8, 0.5, 0.25, 0.1)
    more = (1.25, 1.5, 2.0, 4.0, 10.0)

    def __init__(self, station: Station, given: dict[str, Any], if_empty: str = "") -> None:
        self._factors = _read(given, station)
        self.absent = "" if self._factors else if_empty

    def apply(self, base: Imperfections, value: float, seed: int) -> Imperfections:
        return _scaled(base, self._factors, [value] * len(self._factors))


class CameraError(Quantity):
    """How far each camera that the policy uses is off, in a direction that the seed draws."""

    def __init__(self, station: Station, cameras: list[str], turns: bool) -> None:
        self.unit = "rad" if turns else "m"
        self.more = _DOUBLING[:-1] if turns else [step / 2 for step in _DOUBLING[:-1]]
        pose = dict.fromkeys(("roll", "pitch", "yaw") if turns else ("x", "y", "z"), 0)
        self._poses = [_read({"devices": {name: {"pose": pose}}}, station) for name in cameras]
        self.absent = "" if cameras else "the policy uses no camera"

    def apply(self, base: Imperfections, value: float, seed: int) -> Imperfections:
        for pose in self._poses:
            direction = np.random.default_rng(bits(seed, 0, min(pose))).normal(size=3)
            base = _added(base, pose, (value * direction / np.linalg.norm(direction)).tolist())
        return base


def quantities_of(station: Station, cameras: list[str]) -> dict[str, Quantity]:
    """`cameras` are those that the policy uses."""
    model = station.model()
    joints = [joint for device in station.actuated for joint in device.joints]
    robots = [model.body_rootid[model.joint(joint).bodyid[0]] for joint in joints]
    is_robot = np.isin(model.body_rootid, robots)
    moves = (model.body_dofnum[model.body_weldid] > 0) & (model.body_mass > 0)
    bodies = names_of(model, "body")

    def masses(chosen: np.ndarray) -> dict[str, Any]:
        return {"mass_scale": {bodies[body]: 1 for body in np.flatnonzero(chosen & moves)}}

    return {
        "delay": Delay(station),
        "joint_friction": JointFriction(station),
        "contact_friction": Factor(station, {"contact_friction_scale": 1}),
        "robot_mass": Factor(station, masses(is_robot), "the robot has no mass that moves"),
        "object_mass": Factor(station, masses(~is_robot), "the scene has no loose object"),
        "camera_shift": CameraError(station, cameras, turns=False),
        "camera_turn": CameraError(station, cameras, turns=True),
    }


def _read(given: dict[str, Any], station: Station) -> Imperfections:
    document = Document(Path("--envelope"))
    return read_imperfections(given, document, (), station.devices, station.model())[0]


def _span(imperfections: Imperfections, name: str, neutral: float) -> Span:
    variation = imperfections.get(name)
    return (variation.low, variation.high) if variation else (neutral, neutral)


def _added(base: Imperfections, changed: Imperfections, values: Sequence[float]) -> Imperfections:
    found = dict(base)
    for (name, variation), value in zip(changed.items(), values, strict=True):
        low, high = _span(base, name, 0)
        found[name] = replace(variation, low=low + value, high=high + value)
    return found


def _scaled(base: Imperfections, changed: Imperfections, values: Sequence[float]) -> Imperfections:
    found = dict(base)
    for (name, variation), value in zip(changed.items(), values, strict=True):
        low, high = _span(base, name, 1)
        found[name] = replace(variation, low=low * value, high=high * value)
    return found

"""The poses of tools and objects, in the world or relative to each other."""

from typing import Literal

import numpy as np

from robot_io.geometry.rotation_forms import pose_size, to_form
from robot_io.geometry.vector import Vector
from robot_io.hal.device import ACTUATED
from robot_io.policy.manifest import PosePart, RotationForm
from robot_io.policy.places import Place
from robot_io.policy.term import Binding, Observation, Term, TermEntry


class PoseEntry(TermEntry):
    relative_to: str | None = None
    """The origin: [any place](docs/policies.md#poses). Default: the world."""
    axes: Literal["local", "world"] = "local"
    """`local` is as the origin sees it. `world` is p - p₀ and R R₀ᵀ."""
    part: PosePart = "both"
    """Which of position and rotation to give."""
    rotation: RotationForm = "quaternion"
    """A `quaternion` is xyzw, `euler` is roll, pitch and yaw, `matrix` is by rows, and `6d` is two
    columns."""


class _Pose(Term):
    """From (p0, R0) it is R0' (p - p0) and R0' R; in the world's axes, p - p0 and R R0'."""

    def _place(self, name: str, field: str, entry: PoseEntry, binding: Binding) -> None:
        self._entry = entry
        self._subject = Place(name, binding, field)
        self._origin = (
            Place(entry.relative_to, binding, "relative_to") if entry.relative_to else None
        )
        self.size = pose_size(entry.part, entry.rotation)

    def read(self, situation: Observation) -> Vector:
        entry = self._entry
        (position, rotation) = self._subject.pose(situation.samples)
        if self._origin:
            origin, axes = self._origin.pose(situation.samples)
            if entry.axes == "world":
                position = position - origin
                rotation = rotation @ axes.T
            else:
                position = axes.T @ (position - origin)
                rotation = axes.T @ rotation
        if entry.part == "position":
            return position
        turn = to_form(rotation, entry.rotation)
        return turn if entry.part == "rotation" else np.concatenate([position, turn])


class ToolEntry(PoseEntry):
    device: str
    """An actuated device."""


class ToolPose(_Pose):
    """A tool's position, then its rotation."""

    Entry = ToolEntry

    def __init__(self, entry: ToolEntry, binding: Binding) -> None:
        self._place(binding.device(entry.device, ACTUATED).name, "device", entry, binding)


class ObjectEntry(PoseEntry):
    object: str
    """[Any place](docs/policies.md#poses)."""


class ObjectPose(_Pose):
    """An object's position, then its rotation."""

    Entry = ObjectEntry

    def __init__(self, entry: ObjectEntry, binding: Binding) -> None:
        self._place(entry.object, "object", entry, binding)

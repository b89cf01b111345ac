"""The poses of tools and objects, in the world or relative to each other."""

from typing import Literal

import numpy as np

from robot_io.geometry.rotation_forms import JUMPING, SIZES, nearest_form, pose_size, to_form
from robot_io.geometry.vector import Vector
from robot_io.hal.device import ACTUATED
from robot_io.policy.manifest import Numbers, PosePart, RotationForm
from robot_io.policy.places import Place
from robot_io.policy.term import Binding, Observation, Term, TermEntry


class PoseEntry(TermEntry):
    """The keys that `tool_pose` and `object_pose` share."""

    relative_to: str | None = None
    """The origin: [any place](docs/policies.md#poses). Default: the world."""
    axes: Literal["local", "world"] = "local"
    """`local` is as the origin sees it. `world` is p - p₀ and R R₀ᵀ."""
    part: PosePart = "both"
    """Which of position and rotation to give."""
    rotation: RotationForm = "quaternion"
    """A `quaternion` is xyzw, `euler` is roll, pitch and yaw, `matrix` is by rows, and `6d` is two
    columns."""
    continuous: bool = False
    """The rotation [never jumps](docs/policies.md#rotations-that-do-not-jump) from tick to tick.
    Otherwise a quaternion's w is never negative, and angles stay within ±π."""
    near: Numbers | None = None
    """With `continuous`, the first tick's rotation is written as near as it can be to these
    values. Default: as without `continuous`."""


class _Pose(Term):
    """From (p0, R0) it is R0' (p - p0) and R0' R; in the world's axes, p - p0 and R R0'."""

    def _place(self, name: str, field: str, entry: PoseEntry, binding: Binding) -> None:
        self._entry = entry
        self._subject = Place(name, binding, field)
        self._origin = (
            Place(entry.relative_to, binding, "relative_to") if entry.relative_to else None
        )
        self.size = pose_size(entry.part, entry.rotation)
        self._jumps = entry.part != "position" and entry.rotation in JUMPING
        self._is_tracked = entry.continuous and self._jumps
        self._key = "/".join(map(str, binding.key))
        """The name of its continuous rotation in an observation."""
        self._near = None
        if entry.near:
            if not entry.continuous:
                raise binding.error("near", "this needs `continuous: true`.")
            self._near = binding.sized("near", entry.near, SIZES[entry.rotation])
        if self._is_tracked:
            binding.needs.trackers.append(self._track)

    def read(self, observation: Observation) -> Vector:
        entry = self._entry
        if self._is_tracked:
            return observation.values[self._key]
        position, rotation = self._pose(observation)
        if entry.part == "position":
            return position
        return self._joined(position, to_form(rotation, entry.rotation))

    def _track(self, observation: Observation, before: Observation | None) -> None:
        """It runs at every tick, also between chunks, so that it misses no turn."""
        form = self._entry.rotation
        recorded = observation.values.get(self._key)  # when a bag is verified
        near = self._near
        if recorded is not None and len(recorded) == self.size:
            near = recorded[-SIZES[form] :]
        elif before:
            near = before.values[self._key][-SIZES[form] :]
        position, rotation = self._pose(observation)
        turn = to_form(rotation, form) if near is None else nearest_form(rotation, form, near)
        observation.values[self._key] = self._joined(position, turn)

    def _joined(self, position: Vector, turn: Vector) -> Vector:
        return turn if self._entry.part == "rotation" else np.concatenate([position, turn])

    def _pose(self, observation: Observation) -> tuple[Vector, np.ndarray]:
        position, rotation = self._subject.pose(observation.samples)
        if self._origin:
            origin, axes = self._origin.pose(observation.samples)
            if self._entry.axes == "world":
                position = position - origin
                rotation = rotation @ axes.T
            else:
                position = axes.T @ (position - origin)
                rotation = axes.T @ rotation
        return position, rotation


class ToolEntry(PoseEntry):
    """The keys of `tool_pose`."""

    device: str
    """An actuated device."""


class ToolPose(_Pose):
    """A tool's position, then its rotation."""

    Entry = ToolEntry

    def __init__(self, entry: ToolEntry, binding: Binding) -> None:
        self._place(binding.device(entry.device, ACTUATED).name, "device", entry, binding)
        if self._jumps and not entry.relative_to and "continuous" not in entry.model_fields_set:
            binding.document.note(
                binding.key,
                f"this {entry.rotation} jumps where the tool points straight down. Add "
                "`continuous: true`, or `continuous: false` if the policy was trained on it so.",
            )


class ObjectEntry(PoseEntry):
    """The keys of `object_pose`."""

    object: str
    """[Any place](docs/policies.md#poses)."""


class ObjectPose(_Pose):
    """An object's position, then its rotation."""

    Entry = ObjectEntry

    def __init__(self, entry: ObjectEntry, binding: Binding) -> None:
        self._place(entry.object, "object", entry, binding)

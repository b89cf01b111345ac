"""Outputs that place an arm's tool. A target is a position and then a quaternion."""

from typing import Any, ClassVar

import msgspec
import numpy as np

from robot_io.geometry.rotation_forms import SIZES, from_form, to_form
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import POLICY_SOURCE, ToolCommand
from robot_io.policy import manifest
from robot_io.policy.actions.joints import Action
from robot_io.policy.binding import Binding
from robot_io.policy.places import Place
from robot_io.policy.term import Observation
from robot_io.transport import streams

LONGEST_LEAD = 0.1
"""Metres by which steps may add up ahead of a tool that does not follow."""
WIDEST_LEAD = 1.0
"""The same for turns, in radians. Past half a turn, the tool would swing the other way."""
_Pose = tuple[Vector, np.ndarray]


class ToolTarget(Action):
    """The tool's pose in the world."""

    Entry: ClassVar[type[manifest.OutputEntry]] = manifest.PoseOutput

    def __init__(self, entry: Any, binding: Binding) -> None:
        super().__init__(entry, binding)
        name = binding.device(entry.device, ("arm",)).name
        if entry.compliant and not binding.station.teleop.tools[name].sensor:
            raise binding.error("compliant", f"{name} has no force_torque sensor to give way to.")
        self._entry = entry
        self._tool = Place(name, binding, "device")
        self._moves = entry.part != "rotation"
        self._turns = entry.part != "position"
        self.names = ("x", "y", "z") if self._moves else ()
        if self._turns:
            self.names += tuple(f"{entry.rotation}[{i}]" for i in range(SIZES[entry.rotation]))
        self._scaling = binding.scaling(entry, self.size)
        self.stream = streams.tool_command(self.device)
        self.requested = f"{name}/requested_tool"

    def targets(self, rows: np.ndarray, observation: Observation) -> np.ndarray:
        last = observation.values.get(self.requested)
        if last is None:
            last = self.at_rest(observation.values[f"{self.device.name}/requested"], observation)
        measured = self._tool.pose(observation.samples)
        targets = []
        for values in self.in_si(rows):
            shift = values[:3] if self._moves else None
            turn = None
            if self._turns:
                turn = from_form(values[3:] if self._moves else values, self._entry.rotation)
            before = last[:3], from_form(last[3:], "quaternion")
            last = _target(self._next(shift, turn, before, measured), last)
            targets.append(last)
            if not np.isfinite(values).all() or (turn is not None and not np.isfinite(turn).all()):
                last[:] = np.nan  # it must not pass for a sound pose
        return np.array(targets)

    def command(self, target: Vector, stamp: int, period: float) -> ToolCommand:
        return ToolCommand(
            stamp=stamp,
            position=target[:3],
            orientation=target[3:] / np.linalg.norm(target[3:]),
            compliant=self._entry.compliant,
            source=POLICY_SOURCE,
            period=period,
        )

    def at_rest(self, held: Vector, observation: Observation) -> Vector:
        name = self.device.name
        there = msgspec.structs.replace(observation.samples[name], position=held)
        return _target(self._tool.pose({**observation.samples, name: there}), None)

    def _next(self, shift: Any, turn: Any, before: _Pose, measured: _Pose) -> _Pose:
        return before[0] if shift is None else shift, before[1] if turn is None else turn


class ToolStep(ToolTarget):
    """A step of the tool. Steps from what was requested add up through a chunk; others are each
    from the one base."""

    Entry = manifest.PoseDeltaOutput

    def _next(self, shift: Any, turn: Any, before: _Pose, measured: _Pose) -> _Pose:
        position, rotation = before
        origin, axes = measured
        if self._entry.relative_to == "requested":
            origin = origin + np.clip(position - origin, -LONGEST_LEAD, LONGEST_LEAD)
            axes = rotation if turn is None else _within_reach(rotation, axes)
        in_tool = self._entry.axes == "tool"
        if shift is not None:
            position = origin + (axes @ shift if in_tool else shift)
        if turn is not None:
            rotation = axes @ turn if in_tool else turn @ axes
        return position, rotation


def _within_reach(rotation: np.ndarray, measured: np.ndarray) -> np.ndarray:
    lead = to_form(rotation @ measured.T, "rotation_vector")
    angle = np.linalg.norm(lead)
    if not angle > WIDEST_LEAD:  # also for NaN
        return rotation
    return from_form(lead * WIDEST_LEAD / angle, "rotation_vector") @ measured


def _target(pose: _Pose, last: Vector | None) -> Vector:
    """Of a rotation's two quaternions, the one beside the last, so that the two can be blended."""
    quaternion = to_form(pose[1], "quaternion")
    flipped = last is not None and quaternion @ last[3:] < 0
    return np.concatenate([pose[0], -quaternion if flipped else quaternion])

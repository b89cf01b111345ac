"""Follows commands as a controller would, to tell each joint's target at any time."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.recording.read.foreign.messages import Joints
from robot_io.timing.clock import SECOND

Slot = tuple[str, int] | None
"""A device and the index of its joint. None for a joint that the states do not have."""
_STEP = SECOND // 200
_MOST_STEPS = 200_000


def unwrapped(position: Vector, previous: Vector) -> Vector:
    """Without the jump of a whole turn that a continuous joint makes at half a turn."""
    step = position - previous
    if not (np.abs(step) > math.pi).any():
        return position
    turns = np.round(step / math.tau)
    wraps = (np.abs(step - turns * math.tau) < 0.5) & (np.abs(position) <= math.tau)
    return np.where(wraps, position - turns * math.tau, position)


class Targets:
    """A joint's target is NaN until it is first commanded."""

    def __init__(self, joints: Mapping[str, tuple[str, ...]]) -> None:
        self._joints = joints
        self._targets = {name: np.full(len(names), np.nan) for name, names in joints.items()}
        self.measured = {name: np.full(len(names), np.nan) for name, names in joints.items()}
        self._planned: dict[str, tuple[Sequence[Slot], deque[tuple[int, Vector]]]] = {}

    def add(self, topic: str, start: int, slots: Sequence[Slot], points: list[Joints]) -> None:
        """It replaces what the topic's last message had planned."""
        self._planned[topic] = slots, deque(self._path(start, slots, points))

    def due(self, now: int) -> Iterator[tuple[str, JointCommand]]:
        """Each device's commands up to now, in order."""
        while ready := [
            plan for plan in self._planned.values() if plan[1] and plan[1][0][0] <= now
        ]:
            slots, path = min(ready, key=lambda plan: plan[1][0][0])
            time, position = path.popleft()
            changed: dict[str, Vector] = {}
            for slot, value in zip(slots, position.tolist(), strict=True):
                if slot and math.isfinite(value):
                    changed.setdefault(slot[0], self._targets[slot[0]].copy())[slot[1]] = value
            for device, target in changed.items():
                self._targets[device] = target
                names = self._joints[device]
                yield device, JointCommand(stamp=time, name=names, position=target, source="ros")

    def _path(
        self, start: int, slots: Sequence[Slot], points: list[Joints]
    ) -> Iterator[tuple[int, Vector]]:
        """One point is a target at once, as teleoperation streams them. More are a motion."""
        measured = np.array([self.measured[s[0]][s[1]] if s else np.nan for s in slots])
        points = list({point.after: point for point in points}.values())
        if len(points) < 2:
            return iter([(start, unwrapped(point.position, measured)) for point in points])
        points.sort(key=lambda point: point.after)
        if points[0].after > 0:
            begin = np.where(np.isfinite(measured), measured, points[0].position)
            points.insert(0, Joints((), begin, np.zeros(len(slots))))
        knots = np.array([point.after for point in points])
        times = np.union1d(np.arange(0, knots[-1], max(_STEP, knots[-1] // _MOST_STEPS)), knots)
        positions = np.array([point.position for point in points])
        if all(point.velocity is not None for point in points) and np.isfinite(positions).all():
            from scipy.interpolate import CubicHermiteSpline

            velocities = np.nan_to_num([point.velocity for point in points])
            path = CubicHermiteSpline(knots / SECOND, positions, velocities)(times / SECOND)
        else:
            path = np.transpose([np.interp(times, knots, values) for values in positions.T])
        return zip((start + times).tolist(), path, strict=True)

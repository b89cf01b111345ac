"""Samples a trajectory: cubic between points that have velocities, and linear otherwise."""

import bisect
import itertools

from robot_io.hal.commands import Trajectory, Waypoint
from robot_io.hal.device import Device
from robot_io.hal.samples import Vector
from robot_io.safety.admission import Drop, Target, in_order, joint_order
from robot_io.timing.clock import SECOND

MOST_POINTS = 10_000


class Path:
    def __init__(self, trajectory: Trajectory, device: Device, now: int) -> None:
        if len(trajectory.points) > MOST_POINTS:
            raise Drop("bad_shape", f"a trajectory may have {MOST_POINTS} points at most")
        order = joint_order(trajectory.name, device)
        self._points = [
            Waypoint(
                point.time,
                in_order(point.position, "a point's position", order),
                None if point.velocity is None else in_order(point.velocity, "a velocity", order),
            )
            for point in trajectory.points
        ]
        self._times = [point.time for point in self._points]
        if not (self._times[0] >= 0 and all(a < b for a, b in itertools.pairwise(self._times))):
            raise Drop("bad_value", "the points' times must start at zero or later, and increase")
        self.stamp, self.source = trajectory.stamp or now, trajectory.source

    def begin(self, position: Vector, velocity: Vector) -> None:
        """The path leads from where the device is to the first point."""
        if self._times[0] > 0:
            self._points.insert(0, Waypoint(0.0, position, velocity))
            self._times.insert(0, 0.0)

    def sample(self, now: int) -> Target:
        """Past the end, the target is no longer `dense`: it is a goal."""
        time = max(now - self.stamp, 0) / SECOND
        index = bisect.bisect_right(self._times, time)
        if index == len(self._points):
            return Target(now, self.source, "position", position=self._points[-1].position)
        start, end = self._points[index - 1], self._points[index]
        span = end.time - start.time
        s, step = (time - start.time) / span, end.position - start.position
        position = start.position + s * step
        if start.velocity is not None and end.velocity is not None:
            leaving, arriving = span * start.velocity - step, span * end.velocity - step
            position = position + s * (1 - s) * ((1 - s) * leaving - s * arriving)
        return Target(now, self.source, "position", dense=True, position=position)

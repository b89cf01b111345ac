"""Samples a trajectory: cubic between points that have velocities, and linear otherwise."""

import bisect

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import Trajectory, Waypoint
from robot_io.hal.device import Device
from robot_io.safety.admission import Drop, Target, in_order, joint_order
from robot_io.timing.clock import SECOND

MOST_POINTS = 10_000


class Path:
    def __init__(self, trajectory: Trajectory, device: Device, now: int) -> None:
        if len(trajectory.points) > MOST_POINTS:
            raise Drop("bad_shape", f"a trajectory may have {MOST_POINTS} points at most")
        order = joint_order(trajectory.name, device)
        points = list(trajectory.points)
        self._order = order
        arrays = [p.position for p in points] + [
            p.velocity for p in points if p.velocity is not None
        ]
        # Checked all at once, since this runs in the control loop.
        in_order(max(arrays, key=lambda values: len(values) != len(order)), "a point", order)
        in_order(np.abs(arrays).max(axis=0), "a point", order)
        self._points = points
        self._times = [point.time for point in points]
        if not (self._times[0] >= 0 and (np.diff(self._times) > 0).all()):
            raise Drop("bad_value", "the points' times must start at zero or later, and increase")
        self.stamp = trajectory.stamp or now
        self.source = trajectory.source

    def begin(self, position: Vector, velocity: Vector) -> None:
        """The path leads from where the device is to the first point."""
        if self._times[0] > 0:
            as_named = np.argsort(self._order)
            self._points.insert(0, Waypoint(0.0, position[as_named], velocity[as_named]))
            self._times.insert(0, 0.0)

    def sample(self, now: int) -> Target:
        """Past the end, the target is no longer `dense`: it is a goal."""
        time = max(now - self.stamp, 0) / SECOND
        index = bisect.bisect_right(self._times, time)
        if index == len(self._points):
            return Target(
                now, self.source, "position", position=self._points[-1].position[self._order]
            )
        start = self._points[index - 1]
        end = self._points[index]
        span = end.time - start.time
        s = (time - start.time) / span
        step = end.position - start.position
        position = start.position + s * step
        if start.velocity is not None and end.velocity is not None:
            leaving = span * start.velocity - step
            arriving = span * end.velocity - step
            position = position + s * (1 - s) * ((1 - s) * leaving - s * arriving)
        return Target(now, self.source, "position", dense=True, position=position[self._order])

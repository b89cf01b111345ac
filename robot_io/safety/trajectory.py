"""Samples a trajectory as ros2_control's trajectory controller does."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ACTION_SOURCE, Trajectory
from robot_io.hal.device import Device
from robot_io.safety.admission import Drop, Target, check_names, check_plausible
from robot_io.safety.turns import continuous_joints
from robot_io.timing.clock import SECOND

MOST_POINTS = 10_000
STREAM_GAP = 0.25
"""Seconds. One-point trajectories are a stream if each comes this near to the last one's end."""
CATCH_UP = 1.25
"""A stream that has been delayed is followed at up to this many times its own speed."""
OWED_TIME = 0.05
"""Seconds of a velocity stream's motion that are made up. After a longer pause it starts anew."""

# Rows are the coefficients of s, s², … on a segment, for s from 0 to 1. Columns weigh the change of
# position, then the first derivatives at both ends, then the second.
_LINEAR = np.array([[1.0, 0, 0, 0, 0]])
_CUBIC = np.array([[0.0, 1, 0, 0, 0], [3, -2, -1, 0, 0], [-2, 1, 1, 0, 0]])
_QUINTIC = np.array(
    [
        [0, 1, 0, 0, 0],
        [0, 0, 0, 0.5, 0],
        [10, -6, -4, -1.5, 0.5],
        [-15, 8, 7, 1.5, -1],
        [6, -3, -3, -0.5, 0.5],
    ]
)


class JointMotion(NamedTuple):
    """Where the joints are and how fast they move, in the device's order."""

    position: Vector
    velocity: Vector


class _Table:
    """One quantity at every point, in the device's joint order. Row 0 is for the path's start."""

    def __init__(self, rows: Sequence[Vector | None], columns: list[int], width: int) -> None:
        self.values = np.zeros((len(rows) + 1, width))
        self.known = np.array([True] + [row is not None for row in rows])
        given = [row for row in rows if row is not None]
        for row in given:
            if row.shape != (len(columns),):
                raise Drop("bad_shape", f"a point has {row.size} values for {len(columns)} joints")
        if given:  # checked all at once, since this runs in the control loop
            values = np.array(given, float)
            check_plausible(values, "a point")
            self.values[np.flatnonzero(self.known)[1:, None], columns] = values

    def integrate(self, known: Vector, rates: "_Table", spans: Vector) -> None:
        """Fills each row that is not `known` from the row before, by the trapezoid rule."""
        if known.all():
            return
        totals = np.zeros_like(self.values)
        steps = (rates.values[:-1] + rates.values[1:]) / 2 * spans[:, None]
        totals[1:] = steps.cumsum(axis=0)
        last_known = np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))
        self.values = self.values[last_known] + (totals - totals[last_known])


class Path:
    """A trajectory in a device's schedule.

    It is linear between positions, cubic where both ends have velocities, and quintic where they
    also have accelerations. Missing positions are integrated. Joints that it does not name hold.
    """

    def __init__(self, trajectory: Trajectory, device: Device, now: int) -> None:
        """Raises Drop if it can't be followed. It must have a point."""
        points = trajectory.points
        if len(points) > MOST_POINTS:
            raise Drop("bad_shape", f"a trajectory may have {MOST_POINTS} points at most")
        if not trajectory.name:
            raise Drop("bad_joints", "it names no joint")
        check_names(trajectory.name, device)
        columns = [device.joints.index(name) for name in trajectory.name]
        width = len(device.joints)
        self._positions = _Table([point.position for point in points], columns, width)
        self._velocities = _Table([point.velocity for point in points], columns, width)
        self._accelerations = _Table([point.acceleration for point in points], columns, width)
        if not (self._positions.known | self._velocities.known | self._accelerations.known).all():
            raise Drop("bad_shape", "a point has no positions, velocities or accelerations")
        self._times = np.array([0.0] + [point.time for point in points])
        if not (self._times[1] >= 0 and (np.diff(self._times[1:]) > 0).all()):
            raise Drop("bad_value", "the points' times must start at zero or later, and increase")
        self._device = device
        self._held = np.array([joint not in trajectory.name for joint in device.joints])
        self._starts_at_once = not trajectory.stamp
        self._received = now
        self._duration = points[-1].time
        self._stream_began = now
        self._predecessors = 0
        self.can_stream = len(points) == 1 and trajectory.source != ACTION_SOURCE
        """An action's goal stands alone, since it is judged alone."""
        self.stamp = trajectory.stamp or now
        self.source = trajectory.source

    def begin(self, start: JointMotion, tick: int, previous: "Path | None" = None) -> None:
        """Leads the path from `start` to its first point. `previous` was begun before it."""
        if self._starts_at_once:
            self.stamp = tick
        elapsed = (tick - self.stamp) / SECOND
        self._positions.values[0] = start.position
        self._positions.values[:, self._held] = start.position[self._held]
        start = JointMotion(start.position, np.where(self._held, 0.0, start.velocity))
        self._velocities.values[0] = start.velocity
        if previous and self._continues(previous):
            self._join_stream(previous, start, elapsed)
            return
        if not self._positions.known[1]:  # motion that was due before now is not made up
            self._times = np.maximum(self._times, elapsed)
        self._times[0] = min(elapsed, self._times[1])
        self._take_nearest_turns()
        self._integrate(np.diff(self._times))

    def sample(self, now: int) -> Target:
        """A stream's targets are never `dense`, so that the filters smooth its jitter away."""
        dense = not (self._predecessors or self.has_ended(now))
        position = self.motion_at(now).position
        return Target(now, self.source, "position", dense=dense, position=position)

    def has_ended(self, now: int) -> bool:
        return bool(self._time_at(now) >= self._times[-1])

    def motion_at(self, now: int) -> JointMotion:
        time = self._time_at(now)
        positions = self._positions.values
        end = int(self._times.searchsorted(time, side="right"))
        if end == len(self._times):
            return JointMotion(positions[-1].copy(), np.zeros_like(positions[-1]))
        ends = slice(end - 1, end + 1)
        if not self._velocities.known[ends].all():
            basis = _LINEAR
        elif not self._accelerations.known[ends].all():
            basis = _CUBIC
        else:
            basis = _QUINTIC
        span = self._times[end] - self._times[end - 1]
        conditions = (
            np.diff(positions[ends], axis=0),
            self._velocities.values[ends] * span,
            self._accelerations.values[ends] * span**2,
        )
        coefficients = basis @ np.concatenate(conditions)
        s = (time - self._times[end - 1]) / span
        powers = np.arange(1, len(basis) + 1)
        position = positions[end - 1] + s**powers @ coefficients
        velocity = (powers * s ** (powers - 1)) @ coefficients / span
        return JointMotion(position, velocity)

    def _time_at(self, now: int) -> float:
        return max((now - self.stamp) / SECOND, self._times[0])

    def _take_nearest_turns(self) -> None:
        """A joint that turns without end goes to the first position the short way.

        Later steps are taken as written, except one from near +pi to near -pi, or back, that the
        joint could not make in time: the planner has wrapped that angle.
        """
        known = self._positions.known
        for joint in continuous_joints(self._device):
            angles = self._positions.values[known, joint]
            steps = np.diff(angles)
            reach = np.diff(self._times[known]) * self._device.limits.velocity[joint]
            in_one_turn = np.abs(angles) <= math.pi
            is_wrapped = (np.abs(steps) > reach) & in_one_turn[:-1] & in_one_turn[1:]
            is_wrapped[:1] = True
            turns = np.where(is_wrapped, np.round(steps / math.tau), 0)
            angles[1:] -= math.tau * turns.cumsum()
            self._positions.values[known, joint] = angles

    def _integrate(self, spans: Vector) -> None:
        has_position = self._positions.known
        velocities = self._velocities
        velocities.integrate(velocities.known | has_position, self._accelerations, spans)
        self._positions.integrate(has_position, velocities, spans)
        # A segment that was integrated has a velocity at both ends, if only zero.
        velocities.known |= ~has_position
        velocities.known[:-1] |= ~has_position[1:]

    def _continues(self, previous: "Path") -> bool:
        """Whether both are points of one stream, such as MoveIt Servo sends."""
        if not (self.can_stream and previous.can_stream):
            return False
        if (self._held != previous._held).any():
            return False
        lateness = (self._received - previous._received) / SECOND - previous._duration
        longest_pause = STREAM_GAP if self._positions.known[1] else OWED_TIME
        return -STREAM_GAP <= lateness <= longest_pause

    def _join_stream(self, previous: "Path", start: JointMotion, elapsed: float) -> None:
        """Goes on from the stream's last point, so that uneven arrival makes no uneven motion."""
        self._stream_began = previous._stream_began
        self._predecessors = previous._predecessors + 1
        mean_interval = (self._received - self._stream_began) / SECOND / self._predecessors
        period = min(self._duration, mean_interval)
        self._take_nearest_turns()
        if not self._positions.known[1]:
            self._integrate_after(previous, start, period)
        point = self._positions.values[1]
        step = math.hypot(*(point - previous._positions.values[1])[~self._held])
        duration = max(self._duration - elapsed, 0.0)
        speed = math.hypot(*start.velocity)
        if period:
            speed = max(speed, CATCH_UP * step / period)
            if speed:
                unhurried = math.dist(point, start.position) / speed
                duration = min(max(duration, unhurried), duration + STREAM_GAP)
        self._times = np.array([elapsed, elapsed + duration])
        if self._duration <= STREAM_GAP:  # on so short a segment, a cubic magnifies the jitter
            self._velocities.known[0] = False

    def _integrate_after(self, previous: "Path", start: JointMotion, period: float) -> None:
        """Finds the point one period after the stream's last. A blocked joint builds up no debt."""
        velocity = previous._velocities.values[1]
        speed = np.minimum(np.abs(velocity), self._device.limits.velocity)
        most_owed = speed * (self._duration + OWED_TIME)
        owed = (previous._positions.values[1] - start.position).clip(-most_owed, most_owed)
        self._positions.values[0] = start.position + owed
        self._velocities.values[0] = velocity
        self._accelerations.values[0] = previous._accelerations.values[1]
        self._integrate(np.array([period]))
        self._positions.values[0] = start.position
        self._velocities.values[0] = start.velocity

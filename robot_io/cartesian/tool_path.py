"""The pose that the tool should have at each tick, on its way to what was commanded."""

import math

import numpy as np

from robot_io.geometry.poses import Placement, rotate_both, rotation_vector, shortened, sizes
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ToolCommand
from robot_io.station.spec.teleop import ToolRules

SLACK = np.array([0.005, 0.05])
"""Metres and radians by which the path may lead an arm that stands still."""
_LAG = 0.1  # seconds
_SLACK_TIME = 0.3  # seconds
_NEAR_OBSTACLE = 0.001  # metres of lead
_BACKING_TIME = 0.02  # seconds
_RAMP = 0.25  # seconds for a goal to reach its speed
_FASTEST_STREAM = np.array([2.0, 8.0])
_MOST_BACKLOG = np.array([0.1, 0.5])


class ToolPath:
    """A straight line, which waits for an arm that is slow, blocked or out of reach.

    Of a stream of steps, those that the arm could not follow are dropped, so that it can turn back
    at once.
    """

    def __init__(self, rules: ToolRules, period: float, start: Placement) -> None:
        self._period = period
        self._top = np.array([rules.speed, rules.turn_speed])
        self.pose = start
        self.goal = start
        self._speeds = np.zeros(2)
        self._slack = SLACK
        self._pace: Vector | None = None
        self.drops_backlog = False
        self._room = 1.0
        self._joining = np.ones(2, bool)

    def aim(self, command: ToolCommand, measured: Placement) -> None:
        goal = self.goal
        self.drops_backlog = command.relative_to == "target" and command.period > 0
        if not command.relative_to:
            position = goal.position if command.position is None else command.position
            turned = goal.orientation if command.orientation is None else command.orientation
            self.goal = Placement(position, turned / math.hypot(*turned))
        else:
            if command.relative_to == "measured":
                goal = measured
            elif self.drops_backlog:
                goal = self.pose.moved(shortened(self.pose.step_to(goal), _MOST_BACKLOG))
            step = np.zeros(6)
            if command.position is not None:
                step[:3] = command.position
            if command.orientation is not None:
                step[3:] = rotation_vector(command.orientation)
            in_tool = command.frame == "tool"
            self.goal = goal.moved(rotate_both(goal.orientation, step) if in_tool else step)
        self._pace = None
        if command.period:  # it arrives as the next command does
            distance = sizes(self.pose.step_to(self.goal))
            # A stream that begins far away is joined at a goal's speed.
            far = distance > SLACK + self._top * command.period
            self._joining &= far & (not command.relative_to)
            fastest = np.where(self._joining, self._top, _FASTEST_STREAM)
            self._pace = np.minimum(distance / command.period, fastest)

    def is_slow(self, since: Placement) -> bool:
        """Whether it has hardly moved in the tick since it was at that pose."""
        return bool((sizes(since.step_to(self.pose)) < 0.2 * self._top * self._period).all())

    def advance(self) -> None:
        step = self.pose.step_to(self.goal)
        distance = sizes(step)
        if self._pace is None:
            gain = self._top / _RAMP
            top = np.minimum(self._top, np.sqrt(2 * gain * distance))
            self._speeds = np.minimum(self._speeds + gain * self._period, top)
        else:
            self._speeds = np.minimum(self._pace, distance / self._period)
        self.pose = self.pose.moved(shortened(step, self._speeds * self._period))

    def excess(self, lead: Vector, other_speeds: Vector, steered: bool) -> Vector:
        """The part of a lead over the arm that lag does not explain.

        A filter that steers round an obstacle slides the tool sideways, the faster the more the
        path leads. That would wedge it against a table, so there the lead is cut.
        """
        fading = self._slack * math.exp(-self._period / _SLACK_TIME)
        self._slack = np.maximum(SLACK + _LAG * (self._speeds + other_speeds), fading)
        if steered:
            self._room = min(self._room, sizes(lead)[0]) * math.exp(-self._period / _BACKING_TIME)
        self._room = min(max(self._room, _NEAR_OBSTACLE) * (1 + self._period / _LAG), 1)
        return lead - shortened(lead, np.minimum(self._slack, [self._room, math.inf]))

    def shift(self, step: Vector) -> None:
        self.pose = self.pose.moved(step)
        if self.drops_backlog:
            self.goal = self.goal.moved(step)

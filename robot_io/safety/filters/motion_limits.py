"""Velocity, acceleration and jerk limits, by Ruckig. Each method proposes the next tick."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import ruckig

from robot_io import kernel
from robot_io.hal.device import JointLimits

_POSITION = ruckig.ControlInterface.Position
_VELOCITY = ruckig.ControlInterface.Velocity
_WORKING = ruckig.Result.Working
_LONGEST_PLAN = 1000.0  # seconds; Ruckig refuses plans of hours


class Motion(NamedTuple):
    """Where the joints have been sent, and how they are moving."""

    position: list[float]
    velocity: list[float]
    acceleration: list[float]
    before: list[float]
    """The position one tick ago."""
    earlier: list[float]
    """And two ticks ago."""

    @classmethod
    def at_rest(cls, position: list[float]) -> "Motion":
        zero = [0.0] * len(position)
        return cls(position, zero, zero, position, position)

    def then(
        self, position: list[float], velocity: list[float], acceleration: list[float]
    ) -> "Motion":
        return Motion(position, velocity, acceleration, self.position, self.before)

    @property
    def resting(self) -> bool:
        return not any(self.velocity) and not any(self.acceleration)


class MotionLimits:
    """Plans each joint by itself, for a device that ticks every `period` seconds."""

    def __init__(self, limits: JointLimits, period: float) -> None:
        joints = len(limits.velocity)
        self.limits = limits
        self.period = period
        self._zero = [0.0] * joints
        self._by_position = [_POSITION] * joints
        self._by_velocity = [_VELOCITY] * joints
        self._interfaces: list | None = None
        self._ruckig = ruckig.Ruckig(joints)
        self._plan = ruckig.Trajectory(joints)
        self._on_plan: Motion | None = None
        """What `toward` last took from the plan, `_ticks` along its way to `_goal`."""
        self._goal: list[float] | None = None
        self._ticks = 0
        self._input = ruckig.InputParameter(joints)
        self._input.max_velocity = limits.velocity
        self._input.max_acceleration = limits.acceleration
        self._input.max_jerk = limits.jerk
        # Synchronising the joints makes Ruckig fail now and then, and would slow a stop.
        self._input.synchronization = ruckig.Synchronization.No

    def toward(self, motion: Motion, position: Sequence[float]) -> Motion:
        """As fast as allowed, to arrive at rest."""
        goal = kernel.clip_step(position, motion.position, self.limits.velocity, _LONGEST_PLAN)
        if motion is not self._on_plan or goal != self._goal:  # else the plan still holds
            if not self._solve(motion, self._by_position, goal, self._zero):
                return self.brake(motion)
            self._goal = goal
            self._ticks = 0
        self._ticks += 1
        elapsed = self._ticks * self.period
        if self._plan.duration <= elapsed:
            return motion.then(goal, self._zero, self._zero)
        self._on_plan = motion.then(*self._plan.at_time(elapsed))
        return self._on_plan

    def at_speed(
        self, motion: Motion, velocity: Sequence[float], stop_at: Mapping[int, float] | None = None
    ) -> Motion:
        """Toward a velocity; the joints in `stop_at` go to those positions instead."""
        interfaces = self._by_velocity
        position = self._zero
        speed = kernel.clip_size(velocity, self.limits.velocity).tolist()
        if stop_at:
            interfaces = interfaces.copy()
            position = position.copy()
            for joint, end in stop_at.items():
                interfaces[joint] = _POSITION
                position[joint] = end
                speed[joint] = 0.0
        if not self._solve(motion, interfaces, position, speed):
            return self.brake(motion)
        return motion.then(*self._plan.at_time(self.period))

    def brake(self, motion: Motion) -> Motion:
        if not self._plan_stop(motion):  # then only the jerk limit is given up
            return self._decelerate(motion)
        if self._plan.duration <= self.period:
            return motion.then(self._plan.at_time(self._plan.duration)[0], self._zero, self._zero)
        return motion.then(*self._plan.at_time(self.period))

    def exactly(self, motion: Motion, position: list[float]) -> Motion | None:
        """The position itself, if going there in one tick keeps every limit.

        The velocity and acceleration are those of the parabola through the last three positions,
        so the limits also hold across a change to or from Ruckig.
        """
        limits = self.limits
        velocity, acceleration, excess = kernel.differentiate(
            position,
            motion.position,
            motion.before,
            motion.earlier,
            self.period,
            limits.velocity,
            limits.acceleration,
            limits.jerk,
        )
        if excess > 0:
            return None
        return motion.then(position, velocity, acceleration)

    def braking_path(self, motion: Motion) -> list[list[float]]:
        """Positions on the way from `motion` to rest: the last, then two before it."""
        if self._plan_stop(motion):
            duration = self._plan.duration
            return [self._plan.at_time(share * duration)[0] for share in (1.0, 0.4, 0.0)]
        ahead = zip(motion.position, motion.velocity, self.limits.acceleration, strict=True)
        return [[x + v * abs(v) / (2 * a) for x, v, a in ahead], motion.position]

    def braking_span(self, motion: Motion) -> list[tuple[float, float]]:
        """The least and the greatest position of each joint while braking from `motion`."""
        if self._plan_stop(motion):
            return [(bound.min, bound.max) for bound in self._plan.position_extrema]
        return [(min(ends), max(ends)) for ends in zip(*self.braking_path(motion), strict=True)]

    def _plan_stop(self, motion: Motion) -> bool:
        return self._solve(motion, self._by_velocity, self._zero, self._zero)

    def _solve(
        self, motion: Motion, interfaces: list, position: Sequence[float], velocity: Sequence[float]
    ) -> bool:
        self._on_plan = None
        state = self._input
        state.current_position = motion.position
        state.current_velocity = motion.velocity
        state.current_acceleration = motion.acceleration
        if interfaces is not self._interfaces:  # setting them takes longer than all the rest
            state.per_dof_control_interface = interfaces
            self._interfaces = interfaces
        state.target_position = position
        state.target_velocity = velocity
        try:
            return self._ruckig.calculate(state, self._plan) == _WORKING
        except (ruckig.RuckigError, ValueError):  # the latter for a code its binding lacks
            return False

    def _decelerate(self, motion: Motion) -> Motion:
        dt = self.period
        speeds = zip(motion.velocity, self.limits.acceleration, strict=True)
        velocity = [math.copysign(max(abs(v) - a * dt, 0.0), v) for v, a in speeds]
        steps = zip(motion.position, motion.velocity, velocity, strict=True)
        return motion.then([x + (v + w) / 2 * dt for x, v, w in steps], velocity, self._zero)

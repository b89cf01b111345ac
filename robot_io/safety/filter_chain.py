"""Runs a target through the filters, in order, to get this tick's setpoint."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.driver import Setpoint
from robot_io.hal.samples import JointState
from robot_io.safety.admission import Target
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.filters.effort import EffortLimit, within
from robot_io.safety.filters.joint_range import JointRange
from robot_io.safety.filters.low_pass import LowPass
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.station.spec.station import Rules

Report = Callable[[str, Sequence[float], Sequence[float]], None]
"""Takes a filter's name, its input and its output."""
_APPROACH_TIME = 0.1  # seconds; steering closes on a goal no sooner than this,
_APPROACH_TICKS = 5  # nor in fewer ticks


class FilterChain:
    """Low-pass, range, steering, Ruckig, a last clamp, and effort. `motion` was last sent."""

    def __init__(
        self, device: Device, rules: Rules, steering: BarrierQP | None, report: Report
    ) -> None:
        self._device = device
        self._rules = rules
        self._steering = steering
        self._report = report
        self._period = 1 / device.rate
        self._limiter = MotionLimits(device.limits, self._period) if rules.smooth else None
        self._is_direct = not rules.smooth and rules.low_pass == math.inf
        self._approach_time = max(_APPROACH_TIME, _APPROACH_TICKS * self._period)
        self._effort = EffortLimit(device.limits)
        self._zero = np.zeros(len(device.joints))
        self._low_pass: tuple[tuple[str, str], LowPass] | None = None
        self._overran: dict[int, float] = {}
        self.seed(device.home)

    def seed(self, position: Sequence[float], velocity: Vector | None = None) -> None:
        self.motion = Motion.at_rest([float(value) for value in position])
        if velocity is not None and self._limiter:
            self.motion = self.motion._replace(velocity=self._clip_speed(velocity).tolist())
        self._series: list[float] | None = None
        self._range = JointRange(self._device.limits, self.motion.position)

    def follow(self, target: Target, state: JointState, now: int, ticked: bool) -> Setpoint:
        if self._is_direct and target.position is not None:
            goal = target.position.tolist()
            if self._range.holds(goal):
                self.motion = Motion.at_rest(goal)  # as the filters below would leave it
                position = target.position.copy()
                return self._setpoint(target, state, target.source, position, self._zero.copy())
        if target.mode == "effort":
            self.seed(state.position.tolist(), state.velocity)
            wanted = self._smooth(target, target.effort, self._zero, now)
            effort = self._effort.steer(wanted, state)
            self._compare("effort", wanted, effort)
            return Setpoint(mode="effort", effort=effort, source=target.source)
        if target.mode == "velocity":
            wanted = self._smooth(target, target.velocity, self.motion.velocity, now)
            self._commit(self._at_velocity(wanted, ticked))
            return self._moving_setpoint(target, state, target.source)
        wanted = self._smooth(target, target.position, self.motion.position, now)
        self._commit(self._to_position(wanted.tolist(), target.dense))
        return self._moving_setpoint(target, state, target.source)

    def brake(self, gains: Target | None, state: JointState) -> Setpoint:
        """Slows to rest and holds there, with the gains of `gains` if given."""
        self._low_pass = None
        self._series = None
        if self._limiter and not self.motion.resting:
            self._commit(self._limiter.brake(self.motion))
        else:
            self.motion = Motion.at_rest(self.motion.position)
        return self._moving_setpoint(gains, state, "")

    def _smooth(self, target: Target, wanted: Any, start: Any, now: int) -> Vector:
        if self._rules.low_pass == math.inf:
            return wanted
        series = (target.source, target.mode)
        if self._low_pass is None or self._low_pass[0] != series:
            self._low_pass = series, LowPass(self._rules.low_pass, np.array(start), now)
        smoothed = self._low_pass[1].apply(wanted, now)
        self._compare("low_pass", wanted, smoothed)
        return smoothed

    def _to_position(self, wanted: list[float], dense: bool) -> Motion:
        motion = self.motion
        limiter = self._limiter
        goal = self._range.clip(wanted)
        self._report("joint_range", wanted, goal)
        # Once it lags a dense series, it must not snap onto it in passing: it would oscillate.
        on_series = self._series in (None, motion.position)
        self._series = goal if dense else None
        if limiter is None or (motion.resting and goal == motion.position):
            return Motion.at_rest(goal)
        proposal = limiter.exactly(motion, goal) if dense and on_series else None
        if proposal is None or self._range.overrun(proposal, limiter):
            proposal = limiter.toward(motion, goal)
        objector = ""
        if self._steering:
            pace = self._pace(kernel.subtract(goal, motion.position))
            proposal, objector = self._steering.steer(
                motion, proposal, pace, partial(self._at_speed, limiter)
            )
        self._report(objector or "motion_limits", goal, proposal.position)
        return proposal

    def _pace(self, distance: Vector) -> Vector:
        """The velocity at which each joint can still stop at its goal without haste."""
        limits = self._device.limits
        return kernel.approach_velocity(
            distance, limits.acceleration, limits.velocity, self._approach_time
        )

    def _at_velocity(self, wanted: Vector, ticked: bool) -> Motion:
        motion = self.motion
        limiter = self._limiter
        velocity = self._clip_speed(wanted)
        if limiter is None:
            seconds = self._period if ticked else 0.0
            free = (motion.position + velocity * seconds).tolist()
            position = self._range.clip(free)
            ends = np.where(velocity > 0, self._range.upper, self._range.lower)
            velocity = np.where(ends == position, 0.0, velocity)
            self._report(
                "joint_range" if position != free else "motion_limits",
                wanted.tolist(),
                velocity.tolist(),
            )
            return Motion.at_rest(position)._replace(velocity=velocity.tolist())
        proposal = self._at_speed(limiter, velocity.tolist())
        objector = ""
        if self._steering:
            proposal, objector = self._steering.steer(
                motion, proposal, velocity, partial(self._at_speed, limiter)
            )
        self._report(
            objector or ("joint_range" if self._overran else "motion_limits"),
            wanted.tolist(),
            proposal.velocity,
        )
        return proposal

    def _at_speed(self, limiter: MotionLimits, velocity: Sequence[float]) -> Motion:
        proposal = limiter.at_speed(self.motion, velocity)
        self._overran = self._range.overrun(proposal, limiter)
        return limiter.at_speed(self.motion, velocity, self._overran) if self._overran else proposal

    def _commit(self, motion: Motion) -> None:
        """The last clamp trusts nothing that came before it."""
        if not math.isfinite(kernel.total((motion.position, motion.velocity, motion.acceleration))):
            motion = Motion.at_rest(self.motion.position)
        position = motion.position
        if self._limiter:
            speeds = self._device.limits.velocity
            position = kernel.clip_step(position, self.motion.position, speeds, self._period)
        position = self._range.clip(position)
        self.motion = motion if position == motion.position else motion._replace(position=position)
        self._range.close_in(self.motion, self._limiter)

    def _clip_speed(self, velocity: Vector) -> Vector:
        return within(velocity, self._device.limits.velocity)

    def _moving_setpoint(self, target: Target | None, state: JointState, source: str) -> Setpoint:
        velocity = kernel.clip_size(self.motion.velocity, self._device.limits.velocity)
        return self._setpoint(target, state, source, np.array(self.motion.position), velocity)

    def _setpoint(
        self,
        target: Target | None,
        state: JointState,
        source: str,
        position: Vector,
        velocity: Vector,
    ) -> Setpoint:
        if target is None or target.mode != "pd":
            mode = target.mode if target else "position"
            return Setpoint(mode=mode, position=position, velocity=velocity, source=source)
        asked: Any = target
        effort = asked.effort
        if not source:  # a stop: nothing of the source's may go on pushing
            effort = self._zero
        elif self._limiter is None:
            velocity = self._clip_speed(asked.velocity)
            self._compare("motion_limits", asked.velocity, velocity)
        setpoint = Setpoint(
            mode="pd",
            position=position,
            velocity=velocity,
            effort=self._effort.clip(effort),
            kp=target.kp,
            kd=target.kd,
            source=source,
        )
        self._effort.bound_pd(setpoint, state)
        self._compare("effort", effort, setpoint.effort)
        self._compare("effort", asked.kp, setpoint.kp)
        return setpoint

    def _compare(self, name: str, given: Vector, made: Any) -> None:
        if made is not given:
            self._report(name, given.tolist(), made.tolist())

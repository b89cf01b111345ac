"""One device's only way to its driver: it follows, holds, goes home, or lets go."""

import math
from collections import Counter
from functools import partial

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import Command, Trajectory
from robot_io.hal.device import Device, JointLimits
from robot_io.hal.driver import Setpoint, Stop
from robot_io.hal.samples import JointState
from robot_io.safety.admission import Drop, Target, is_stream
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.blocking import why_blocked
from robot_io.safety.compliance import Compliance
from robot_io.safety.filter_chain import FilterChain
from robot_io.safety.interventions import Interventions
from robot_io.safety.reach import ToolSolver
from robot_io.safety.resting import distance_from_rest
from robot_io.safety.schedule import Schedule
from robot_io.safety.state import MAY_GO_HOME, Fault
from robot_io.safety.tracking import Tracking
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND

HOME_SPEED = 0.25  # of the velocity limit
BLOCKED_TIMEOUT = SECOND
_STILL = 2e-3  # rad/s or m/s
_SAME_POSE = 0.35  # radians; beyond this, a device that was holding has been moved
_ALWAYS_SENT = ("restart", "estop", "disable")


class Guard:
    def __init__(self, device: Device, rules: Rules, steering: BarrierQP | None = None) -> None:
        self.device = device
        self.rules = rules
        self._steering = steering
        self._scale = np.broadcast_to(rules.per_radian, len(device.joints))
        self._still = _STILL / device.rate
        self.tracking = Tracking(device, rules)
        self.interventions = Interventions(device)
        self._follower = FilterChain(device, rules, steering, self.interventions.report)
        self.schedule: Schedule | None = None
        """None unless the station is active."""
        self.solver: ToolSolver | None = None
        self.dropped: Counter[str] = Counter()
        self.last_drop = ""
        self.blocked = ""
        """Why the last goal was not reached, until the device is given another."""
        self.faults: list[Fault] = []
        """For the node to take. None replaces another, so that the worst decides."""
        self._powered = False
        self._let_go: Stop | None = None
        self._going_to: Vector | None = None
        self._last: Target | None = None
        self._compliance: Compliance | None = None
        self._moving_at = 0
        self._nearest = math.inf
        self._before = self.position
        self._yielding = False

    @property
    def moving(self) -> bool:
        adrift = self._compliance is not None and self.device.kind != "gripper"
        underway = self._going_to is not None or not self._follower.motion.resting
        return self._powered and (underway or adrift)

    @property
    def position(self) -> list[float]:
        """What was last sent."""
        return self._follower.motion.position

    def enable(self, state: JointState, at: int) -> None:
        self._take_hold(state, at)
        self.schedule = Schedule(self.device, self.rules, at, self.solver)

    def go_to_rest(self, state: JointState, now: int) -> None:
        """Slowly, and through the filters. Any stop ends it."""
        lies_there = state.target is None and not distance_from_rest(self.device, self.rules, state)
        if self.rules.rest is not None and (self._powered or not lies_there):
            self._take_hold(state, now)
            self._going_to = self.within_range(self._holding(np.array(self.rules.rest)))

    def relax(self) -> None:
        """For the node, once it has switched the torque off."""
        self._powered = False
        self._let_go = None
        self._going_to = None
        self.blocked = ""

    def _take_hold(self, state: JointState, at: int) -> None:
        """Goes on from what is held, so as not to sag; else from where it is, not to jump."""
        here = self._holding(state.position)
        held = np.array(self.position) if self._powered else state.target
        if held is None:
            held = here
        moved = np.abs(held - state.position) > _SAME_POSE * self._scale
        moved &= self.device.kind != "gripper"  # its grasp is a target that it can't reach
        if moved.any() or not self._powered:
            self._follower.seed(np.where(moved, here, held).tolist())
            self._last = None
            self._compliance = None
        self._powered = True
        self._let_go = None
        self._going_to = None
        self._yielding = False
        self._moving_at = at
        self._nearest = math.inf
        self.blocked = ""
        self.tracking.rest(at)

    def within_range(self, position: Vector) -> Vector:
        """No further out of range than what was last sent."""
        return _no_further_out(position, self.device.limits, np.array(self.position))

    def _holding(self, position: Vector) -> Vector:
        """The setpoint that keeps it where it is. It is no further out of range than that."""
        return _no_further_out(position + self.tracking.sag(position), self.device.limits, position)

    def stop(self, fault: Fault, state: JointState | None, now: int) -> None:
        self.schedule = None
        self._going_to = None
        self._moving_at = now
        self._nearest = math.inf
        fallback = self.rules.fallback
        own = fault.device == self.device.name
        is_driven = self._powered and state is not None
        if fallback == "damp" or fallback == "limp":
            # Legs that we never powered may still obey what a dead node last sent them.
            if is_driven or (self.device.kind == "legs" and fault.cause in _ALWAYS_SENT):
                self._let_go = fallback
        elif not is_driven or state is None:
            return
        elif own and fault.cause == "tracking_error":
            # It stops pushing, and so won't spring when it is freed.
            self._going_to = self._holding(state.position)
            self._yielding = True
        elif own:
            self._let_go = "hold"  # once braked; if it recovers, it must get no old targets
        elif fallback == "home" and fault.cause in MAY_GO_HOME:
            self._going_to = np.array(self.device.home)

    def let_go(self) -> Stop | None:
        """How to leave the device when its node ends, for whatever reason."""
        powered, self._powered, fallback = self._powered, False, self.rules.fallback
        return ("hold" if fallback == "home" else fallback) if powered else None

    def submit(self, command: Command, now: int) -> str:
        """Returns why it was dropped, or nothing."""
        try:
            if self.schedule is None:
                raise Drop("not_active", "the station is not active; enable it first")
            self.schedule.submit(command, now)
        except Drop as drop:
            self.dropped[drop.cause] += 1
            self.last_drop = (
                f"{self.device.name}: a command from {command.source} was dropped: {drop}."
            )
            if (
                drop.cause == "bad_value"
                and not isinstance(command, Trajectory)
                and is_stream(command)
            ):
                self.faults.append(Fault("bad_command", self.last_drop))
            return self.last_drop
        return ""

    def watch(self, state: JointState, now: int, tick: int) -> None:
        """Brings due commands into force, and adds to `faults` if the device must stop."""
        name = self.device.name
        schedule = self.schedule
        compliance = self._compliance
        if schedule:
            schedule.advance(now, tick, partial(self._start_of_path, state))
            if silence := schedule.silence(now):
                lost = f"no command from {schedule.ownership.owner} for {silence // 1_000_000} ms"
                self.faults.append(Fault("stale_command", f"{name}: {lost}."))
        watched = schedule and schedule.target and self.rules.smooth
        if (
            compliance
            and watched
            and (limit := compliance.limit_at_risk(state, self._steering, now))
        ):
            reason = f"{name}: under effort or PD control, it was about to break its {limit} limit."
            self.faults.append(Fault("out_of_control", reason))
        if not (schedule or self.moving) or compliance or self._yielding:
            self.tracking.rest(now)
        elif fault := self.tracking.check(state.position, self.position, now, tick):
            self.faults.append(fault)

    def output(self, state: JointState, now: int, ticked: bool) -> Setpoint | Stop | None:
        """What to tell the driver. Between ticks, only what must not wait for one."""
        if self._let_go and (self._let_go != "hold" or not self.moving):
            how = self._let_go
            self._let_go = None
            self._powered = False
            return how
        target = self.schedule.target if self.schedule else None
        is_news = target is not None and target is not self._last and not self.rules.smooth
        if not (self._powered and (ticked or is_news)):
            return None
        self.interventions.filters.clear()
        if self.schedule and target:
            return self._follow(self.schedule, target, state, now, ticked)
        if self._going_to is not None:
            return self._go_slowly(self._going_to, state, now)
        return self._hold(state, now)

    def _start_of_path(self, state: JointState) -> tuple[Vector, Vector]:
        self._stiffen(state)
        return np.array(self.position), np.array(self._follower.motion.velocity)

    def _follow(
        self, schedule: Schedule, target: Target, state: JointState, now: int, ticked: bool
    ) -> Setpoint:
        if not self._is_compliant(target):
            self._stiffen(state)
        elif self._compliance is None:
            motion = self._follower.motion
            self._compliance = Compliance(self.device, self.rules, motion, state, now)
        self.blocked = ""
        self._prepare_steering(target.presses)
        eased = schedule.ease(target, self.position, now)
        setpoint = self._follower.follow(eased, state, now, ticked)
        self._last = target
        is_blocked = self._is_blocked(0 if schedule.on_path else target.stamp, now)
        if target.timeout is None:
            held_back = self.interventions.filters.keys() - {"joint_range"}
            if is_blocked or (self._follower.motion.resting and not held_back):
                schedule.finish_goal()
            if schedule.target is None and target.position is not None:
                self._end_goal(target.position)
        return setpoint

    def _prepare_steering(self, presses: bool) -> None:
        if self._steering:
            servos = None if self._compliance else self.tracking.servos
            self._steering.expect(servos.sag if servos else None, presses or bool(self._compliance))

    def _end_goal(self, goal: Vector) -> None:
        filters = self.interventions.filters
        self.blocked = why_blocked(self.device, goal, self.position, filters, self._steering)

    def _go_slowly(self, goal: Vector, state: JointState, now: int) -> Setpoint:
        """Along a straight line in joint space, through the filters."""
        self._stiffen(state)
        self._prepare_steering(presses=False)
        distance = goal - self.position
        seconds = float(np.max(np.abs(distance) / self.device.limits.velocity)) / HOME_SPEED
        if seconds > 0.1:
            target = Target(now, "", "velocity", velocity=distance / seconds)
        else:
            target = Target(now, "", "position", position=goal)
        setpoint = self._follower.follow(target, state, now, True)
        setpoint.mode = "position"
        # By progress, since a filter that steers it may keep it moving on the spot for ever.
        left = float(np.sum(np.abs(distance) / self._scale))
        if left < self._nearest - self._still:
            self._nearest = left
            self._moving_at = now
        if now - self._moving_at > BLOCKED_TIMEOUT or self.position == goal.tolist():
            self._going_to = None
            self._end_goal(goal)
        return setpoint

    def _hold(self, state: JointState, now: int) -> Setpoint:
        last = self._last
        compliance = self._compliance
        if last and compliance and self.device.kind == "gripper" and compliance.is_grasping(state):
            setpoint = self._follower.follow(last, state, now, True)
            setpoint.source = ""
            return setpoint
        self._stiffen(state)
        # Legs and hands have no other gains than those of their setpoints.
        keeps_gains = self._last and self._last.mode == "pd"
        return self._follower.brake(self._last if keeps_gains else None, state)

    def _is_compliant(self, target: Target) -> bool:
        """Whether it leaves the position to the world, so that there is none to go on from."""
        is_soft = target.kp is not None and (self.rules.smooth or not target.kp.all())
        return target.mode == "effort" or is_soft

    def _stiffen(self, state: JointState) -> None:
        """Takes the position back, from where it is, with the device's own gains."""
        if self._compliance:
            self._follower.seed(self._compliance.holding_position(state), state.velocity)
            self._compliance = None
            self._last = None

    def _is_blocked(self, commanded_at: int, now: int) -> bool:
        before = self._before
        self._before = self.position
        if before is not self._before and math.dist(before, self._before) > self._still:
            self._moving_at = now
        return now - max(self._moving_at, commanded_at) > BLOCKED_TIMEOUT


def _no_further_out(position: Vector, limits: JointLimits, than: Vector) -> Vector:
    return position.clip(np.minimum(limits.lower, than), np.maximum(limits.upper, than))

"""One device's only way to its driver: it follows, holds, goes home, or lets go."""

from collections import Counter
from functools import partial

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import Command, ToolCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.hal.driver import Setpoint, Stop
from robot_io.hal.samples import JointState
from robot_io.safety.admission import Drop, Target, is_stream
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.blocking import Dither, Standstill, why_blocked
from robot_io.safety.deadlines import Deadlines
from robot_io.safety.fallback import last_stop, reaction_to
from robot_io.safety.goals import Ending, Goals, not_reached
from robot_io.safety.interventions import Interventions
from robot_io.safety.reach import ToolSolver
from robot_io.safety.resting import distance_from_rest
from robot_io.safety.schedule import Schedule
from robot_io.safety.setpoints import Setpoints
from robot_io.safety.slow_move import SlowMove
from robot_io.safety.state import Fault
from robot_io.safety.tracking import Tracking
from robot_io.safety.turns import nearest_turn
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import NEVER, SECOND


class Guard:
    """Decides whom the device obeys. At each tick its node calls `watch`, and then `output`."""

    def __init__(self, device: Device, rules: Rules, barrier_qp: BarrierQP | None = None) -> None:
        self.device = device
        self.rules = rules
        self._barrier_qp = barrier_qp
        self.tracking = Tracking(device, rules)
        self.interventions = Interventions(device)
        self.setpoints = Setpoints(
            device, rules, barrier_qp, self.tracking, self.interventions.report
        )
        self.goals = Goals(device, rules, self.tracking)
        self.schedule: Schedule | None = None
        """None unless the station is active."""
        self.solver: ToolSolver | None = None
        self.dropped: Counter[str] = Counter()
        self.last_drop = ""
        self.faults: list[Fault] = []
        """For the node to take. None replaces another, so that the worst decides."""
        self._deadlines = Deadlines(round(SECOND / device.rate))
        self._standstill = Standstill(device, self.position)
        self._dither = Dither(self.position)
        self._is_powered = False
        self._pending_stop: Stop | None = None
        self._slow_move: SlowMove | None = None
        self._is_giving_way = False

    @property
    def moving(self) -> bool:
        return self._is_powered and (self._slow_move is not None or self.setpoints.moving)

    @property
    def position(self) -> list[float]:
        """What was last sent."""
        return self.setpoints.position

    def within_range(self, position: Vector) -> Vector:
        """No further out of range than what was last sent."""
        return self.setpoints.within_range(position)

    # What the node tells it

    def enable(self, state: JointState, at: int) -> None:
        self._take_hold(state, at)
        self.schedule = Schedule(self.device, self.rules, at, self.solver)

    def stop(self, fault: Fault, state: JointState | None, now: int) -> None:
        self.schedule = None
        self._slow_move = None
        self.goals.cancel(fault.reason)
        reaction = reaction_to(fault, self.device, self.rules, self._is_powered)
        if reaction == "damp" or reaction == "limp":
            self._pending_stop = reaction
        elif reaction == "leave_holding":
            self._pending_stop = "hold"
        elif reaction == "go_home":
            self._move_slowly(np.array(self.device.home), now)
        elif reaction == "give_way" and state:
            measured = nearest_turn(self.device, state.position, np.array(self.position))
            self._move_slowly(self.setpoints.holding(measured), now)
            self._is_giving_way = True

    def go_to_rest(self, state: JointState, now: int) -> None:
        """Slowly, and through the filters. Any stop ends it."""
        if self.rules.rest is None:
            return
        is_limp = not self._is_powered and state.target is None
        if is_limp and not distance_from_rest(self.device, self.rules, state):
            return  # it lies there already
        self._take_hold(state, now)
        rest = self.setpoints.holding(np.array(self.rules.rest))
        self._move_slowly(self.within_range(rest), now)

    def note_limp(self) -> None:
        """The node has switched the torque off."""
        self._is_powered = False
        self._pending_stop = None
        self._slow_move = None
        self.goals.warning = ""

    def let_go(self) -> Stop | None:
        """How to leave the device when its node ends, for whatever reason."""
        if not self._is_powered:
            return None
        self._is_powered = False
        return last_stop(self.rules)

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
            if drop.cause == "bad_value" and _is_stream(command):
                self.faults.append(Fault("bad_command", self.last_drop))
            return self.last_drop
        if _is_empty(self.schedule):
            self.goals.cancel(f"{command.source} released it.")
        elif _is_stream(command):
            self.goals.forget()
        else:
            solver = self.solver if isinstance(command, ToolCommand) else None
            self.goals.begin(command.source, solver)
            self._standstill.restart(now)
            self._dither.restart(now)
        return ""

    # What stops it

    def watch(self, state: JointState, now: int, tick: int) -> None:
        """Brings due commands into force, and adds to `faults` if the device must stop."""
        if self.schedule:
            self.schedule.advance(now, tick, partial(self.setpoints.start_of_path, state))
            self._watch_source(self.schedule, state, now)
        is_driven = self.schedule is not None or self.moving
        if not is_driven or self.setpoints.compliance or self._is_giving_way:
            self.tracking.rest(now)
        elif fault := self.tracking.check(state.position, self.position, now, tick):
            self.faults.append(fault)
        if self.goals.ending:
            self.goals.settle(state.position, now)

    def note_missed_ticks(self, missed: int, now: int) -> None:
        lateness = self._deadlines.note(missed, now)
        if lateness and self.schedule:
            advice = "Lower its rate, or free the computer."
            reason = f"{self.device.name}: its loop {lateness}. {advice}"
            self.faults.append(Fault("missed_deadlines", reason))

    def _watch_source(self, schedule: Schedule, state: JointState, now: int) -> None:
        name = self.device.name
        if silence := schedule.silence(now):
            lost = f"no command from {schedule.ownership.owner} for {silence // 1_000_000} ms"
            self.faults.append(Fault("stale_command", f"{name}: {lost}."))
        if self.solver and (problem := self.solver.take_problem()):
            self.faults.append(Fault("tool_control", f"{name}: {problem}"))
        compliance = self.setpoints.compliance
        if not (compliance and schedule.target and self.rules.smooth):
            return
        if limit := compliance.limit_at_risk(state, self._barrier_qp, now):
            reason = f"{name}: under effort or PD control, it was about to break its {limit} limit."
            self.faults.append(Fault("out_of_control", reason))

    # What it tells the driver

    def output(self, state: JointState, now: int, ticked: bool) -> Setpoint | Stop | None:
        """Between ticks, only what must not wait for one."""
        stop = self._pending_stop
        if stop and not (stop == "hold" and self.moving):  # it is braked before it is left
            self._pending_stop = None
            self._is_powered = False
            return stop
        schedule = self.schedule
        target = schedule.target if schedule else None
        is_new = target is not None and target is not self.setpoints.last_target
        if not (self._is_powered and (ticked or (is_new and not self.rules.smooth))):
            return None
        self.interventions.filters.clear()
        if schedule and target:
            setpoint = self.setpoints.follow(target, schedule.ease, state, now, ticked)
            if target.timeout is None:
                self._finish_goal_at_rest(schedule, target, now)
            return setpoint
        if self._slow_move:
            return self._continue_slowly(self._slow_move, state, now)
        return self.setpoints.hold(state, now)

    def _take_hold(self, state: JointState, at: int) -> None:
        self.setpoints.take_hold(state, self._is_powered)
        self._is_powered = True
        self._pending_stop = None
        self._slow_move = None
        self._is_giving_way = False
        self.goals.warning = ""
        self.tracking.rest(at)

    def _move_slowly(self, goal: Vector, now: int) -> None:
        self._slow_move = SlowMove(self.device, self.rules, goal, self.position, now)

    def _continue_slowly(self, move: SlowMove, state: JointState, now: int) -> Setpoint:
        self.setpoints.stiffen(state)
        setpoint = self.setpoints.move(move.target(self.position, now), state, now)
        if move.has_ended(self.position, now):
            self._slow_move = None
            if why := self._why_short_of(move.goal):
                self.goals.warning = not_reached(self.device, why)
        return setpoint

    def _finish_goal_at_rest(self, schedule: Schedule, target: Target, now: int) -> None:
        commanded_at = 0 if schedule.on_path else target.stamp
        is_blocked = self._standstill.is_blocked(self.position, commanded_at, now)
        held_back = self.interventions.filters.keys() - {"joint_range"}
        gets_nowhere = self._dither.gets_nowhere(self.position, bool(held_back), now)
        if is_blocked or gets_nowhere or not (self.setpoints.moving or held_back):
            schedule.finish_goal()
        if _is_empty(schedule) and target.position is not None:
            why = self._why_short_of(target.position)
            self.goals.end(Ending(target.position, np.array(self.position), why, now))

    def _why_short_of(self, goal: Vector) -> str:
        filters = self.interventions.filters
        return why_blocked(self.device, goal, self.position, filters, self._barrier_qp)


def _is_empty(schedule: Schedule) -> bool:
    return schedule.target is None and schedule.next_due == NEVER


def _is_stream(command: Command) -> bool:
    return not isinstance(command, Trajectory) and is_stream(command)

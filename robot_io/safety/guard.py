"""One device's only way to its driver: it follows, holds, goes home, or lets go."""

import math
from collections import Counter

import numpy as np

from robot_io.hal.commands import JointCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.hal.driver import Setpoint, Stop
from robot_io.hal.samples import JointState, Vector
from robot_io.safety.admission import Drop, Target, is_stream
from robot_io.safety.follower import Follower
from robot_io.safety.interventions import Interventions
from robot_io.safety.schedule import Schedule
from robot_io.safety.state import MAY_GO_HOME, Fault
from robot_io.safety.steering import Steering
from robot_io.station.station import Rules
from robot_io.timing.clock import SECOND

HOME_SPEED = 0.25  # of the velocity limit
TRACKING_PATIENCE = SECOND // 10
BLOCKED_PATIENCE = SECOND
_STILL = 2e-3  # rad/s or m/s
_SAME_POSE = 0.35  # beyond this, a device that was holding has been moved


class Guard:
    def __init__(self, device: Device, rules: Rules, steering: Steering | None = None) -> None:
        self.device, self._rules = device, rules
        self.interventions = Interventions(device)
        self._follower = Follower(device, rules, steering, self.interventions.report)
        self.schedule: Schedule | None = None
        """None unless the station is active."""
        self.dropped: Counter[str] = Counter()
        self.last_drop = ""
        self.fault: Fault | None = None
        """Set for the node to take."""
        self._powered = False
        self._let_go: Stop | None = None
        self._going_to: Vector | None = None
        self._last: Target | None = None
        self._lagging_since = self._moving_at = 0
        self._before, self._yielding = self.position, False

    @property
    def moving(self) -> bool:
        return self._powered and (self._going_to is not None or not self._follower.motion.resting)

    @property
    def position(self) -> list[float]:
        """What was last sent."""
        return self._follower.motion.position

    def enable(self, state: JointState, at: int) -> None:
        """Goes on from what is held, so as not to sag; else from where it is, not to jump."""
        held = np.array(self.position) if self._powered else state.target
        if held is None:
            held = state.position
        moved = (np.abs(held - state.position) > _SAME_POSE) & (self.device.kind != "gripper")
        if moved.any() or not self._powered:
            self._follower.seed(np.where(moved, state.position, held).tolist())
            self._last = None
        self._powered, self._let_go, self._going_to, self._yielding = True, None, None, False
        self._lagging_since = self._moving_at = at
        self.schedule = Schedule(self.device, self._rules, at)

    def stop(self, fault: Fault, state: JointState | None, now: int) -> None:
        self.schedule = self._going_to = None
        self._moving_at = now
        if not self._powered or state is None:
            return
        fallback, own = self._rules.fallback, fault.device == self.device.name
        if fallback == "damp" or fallback == "limp":
            self._let_go = fallback
        elif own and fault.cause == "tracking_error":
            # It stops pushing, and so won't spring when it is freed.
            self._going_to, self._yielding = state.position, True
        elif own:
            self._let_go = (
                "hold"  # once braked: a device that recovers must not be sent old targets
            )
        elif fallback == "home" and fault.cause in MAY_GO_HOME:
            self._going_to = np.array(self.device.home)

    def let_go(self) -> Stop | None:
        """How to leave the device when its node ends, for whatever reason."""
        powered, self._powered, fallback = self._powered, False, self._rules.fallback
        return ("hold" if fallback == "home" else fallback) if powered else None

    def submit(self, command: JointCommand | Trajectory, now: int) -> str:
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
                and isinstance(command, JointCommand)
                and is_stream(command)
            ):
                self.fault = Fault("bad_command", self.last_drop)
            return self.last_drop
        return ""

    def watch(self, state: JointState, now: int, tick: int) -> None:
        """Brings due commands into force, and sets `fault` if the device must stop."""
        name, schedule = self.device.name, self.schedule
        if schedule:
            schedule.advance(
                now,
                tick,
                lambda: (np.array(self.position), np.array(self._follower.motion.velocity)),
            )
            if silence := schedule.silence(now):
                owner, milliseconds = schedule.ownership.owner, silence // 1_000_000
                self.fault = Fault(
                    "stale_command", f"{name}: no command from {owner} for {milliseconds} ms."
                )
        target = schedule.target if schedule else None
        compliant = target is not None and target.mode in ("effort", "pd")
        if compliant and (limit := self._follower.limit_at_risk(state)):
            self.fault = Fault(
                "out_of_control",
                f"{name}: under effort or PD control, it was about to break its {limit} limit.",
            )
        error = np.abs(state.position - self.position)
        stiff = self._last is None or self._last.mode in ("position", "velocity")
        driven = stiff and (schedule or self.moving) and not self._yielding
        if not driven or error.max() <= self._rules.tracking_error:
            self._lagging_since = now
        elif now - self._lagging_since > TRACKING_PATIENCE:
            joint = self.device.joints[int(error.argmax())]
            reason = f"{name}: {joint} is {error.max():.2f} from where it was sent. Is it blocked?"
            self.fault = Fault("tracking_error", reason, name)

    def output(self, state: JointState, now: int, ticked: bool) -> Setpoint | Stop | None:
        """What to tell the driver. Between ticks, only what must not wait for one."""
        if self._let_go and (self._let_go != "hold" or not self.moving):
            how, self._let_go, self._powered = self._let_go, None, False
            return how
        target = self.schedule.target if self.schedule else None
        is_news = target is not None and target is not self._last and not self._rules.smooth
        if not (self._powered and (ticked or is_news)):
            return None
        self.interventions.filters.clear()
        if self.schedule and target:
            return self._follow(self.schedule, target, state, now, ticked)
        if self._going_to is not None:
            return self._go_slowly(self._going_to, state, now)
        return self._hold(state, now)

    def _follow(
        self, schedule: Schedule, target: Target, state: JointState, now: int, ticked: bool
    ) -> Setpoint:
        if self._is_slack(self._last) and not self._is_slack(target):
            self._follower.seed(state.position.tolist(), state.velocity)
        setpoint = self._follower.follow(target, state, now, ticked)
        self._last = target
        arrived = self._follower.motion.resting and self.interventions.filters.keys() <= {
            "joint_range"
        }
        if self._is_blocked(0 if schedule.on_path else target.stamp, now) or arrived:
            schedule.finish_goal()
        return setpoint

    def _go_slowly(self, goal: Vector, state: JointState, now: int) -> Setpoint:
        """Along a straight line in joint space, through the filters."""
        if self._is_slack(self._last):
            self._follower.seed(state.position.tolist(), state.velocity)
        self._last = None
        distance = goal - self.position
        seconds = float(np.max(np.abs(distance) / self.device.limits.velocity)) / HOME_SPEED
        if seconds > 0.1:
            target = Target(now, "", "velocity", velocity=distance / seconds)
        else:
            target = Target(now, "", "position", position=goal)
        setpoint = self._follower.follow(target, state, now, True)
        setpoint.mode = "position"
        if self._is_blocked(0, now) or self.position == goal.tolist():
            self._going_to = None
        return setpoint

    def _hold(self, state: JointState, now: int) -> Setpoint:
        last = self._last
        if last and self._is_slack(last):
            stalled = state.velocity is not None and np.abs(state.velocity).max() < 10 * _STILL
            if self.device.kind == "gripper" and stalled:  # on what it is grasping
                setpoint = self._follower.follow(last, state, now, True)
                setpoint.source = ""
                return setpoint
            self._follower.seed(state.position.tolist(), state.velocity)
            self._last = last = None
        return self._follower.brake(last if last and last.mode == "pd" else None, state)

    @staticmethod
    def _is_slack(target: Target | None) -> bool:
        """Whether it leaves the position to the world, so that there is none to go on from."""
        return target is not None and (
            target.mode == "effort" or (target.kp is not None and not target.kp.all())
        )

    def _is_blocked(self, commanded_at: int, now: int) -> bool:
        before, self._before = self._before, self.position
        if math.dist(before, self.position) * self.device.rate > _STILL:
            self._moving_at = now
        return now - max(self._moving_at, commanded_at) > BLOCKED_PATIENCE

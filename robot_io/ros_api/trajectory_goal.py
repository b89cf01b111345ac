"""Judges a FollowJointTrajectory goal by what the arm really does. It knows nothing of ROS."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ACTION_SOURCE, JointCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.hal.status import SafetyStatus
from robot_io.safety.admission import Drop
from robot_io.safety.trajectory import JointMotion, Path
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND, nanoseconds

SUCCESSFUL = 0
INVALID_GOAL = -1
INVALID_JOINTS = -2
OLD_STAMP = -3
OFF_PATH = -4
OFF_GOAL = -5
GOAL_TOLERANCE = 0.05
"""Radians, where the goal names none. A servo arm sags by a part of this."""
_SETTLING = SECOND
_SILENCE = SECOND
_EARLY = SECOND // 4  # the device may have started this long before its answer came


class Outcome(NamedTuple):
    """A result's `error_code` and `error_string`."""

    code: int
    text: str = ""


class Tolerances(NamedTuple):
    """Position tolerances by joint. Zero means the default, and a negative one means none."""

    path: Mapping[str, float] = {}
    goal: Mapping[str, float] = {}
    seconds: float = 0.0


class Goal:
    """One goal, from when the device takes it until it has an outcome."""

    def __init__(
        self, trajectory: Trajectory, tolerances: Tolerances, device: Device, rules: Rules, now: int
    ) -> None:
        """`now` is when the device took it. Raises Drop for one that can't be followed."""
        if not trajectory.points:
            raise Drop("bad_shape", "it has no points")
        for joint in (*tolerances.path, *tolerances.goal):
            if joint not in device.joints:
                raise Drop("bad_joints", f'a tolerance names "{joint[:60]}", which is no joint')
        self._device = device
        self._path = Path(trajectory, device, now)
        self._end = self._path.stamp + nanoseconds(trajectory.points[-1].time)
        self._late = self._end + nanoseconds(tolerances.seconds) if tolerances.seconds > 0 else None
        scale = np.broadcast_to(rules.per_radian, len(device.joints))
        # A grasp is a target that is never reached.
        near = GOAL_TOLERANCE if device.kind == "arm" else math.inf
        # A soft servo lags by up to the error that stalls it, and at rest sags by up to half that.
        lag = np.zeros(len(device.joints))
        if device.servos:
            stalls_at = [law.effort / law.stiffness for law in device.servos]
            lag = np.minimum(stalls_at, rules.tracking_error * scale)
        # A joint that the goal does not name holds wherever it comes to rest.
        is_named = [joint in trajectory.name for joint in device.joints]
        scale = np.where(is_named, scale, math.inf)
        self._on_path = self._bounds(tolerances.path, rules.tracking_error * scale + lag)
        self._at_goal = self._bounds(tolerances.goal, near * scale + lag / 2)
        self._sent_to_goal = self._bounds(tolerances.goal, near * scale)
        self.desired: Vector | None = None
        self._taken = now
        self._released = 0

    def elapsed(self, now: int) -> int:
        return max(now - self._path.stamp, 0)

    def judge(
        self, state: JointState, status: SafetyStatus, now: int, sent: JointCommand | None = None
    ) -> Outcome | None:
        """Takes the device's newest state, heartbeat and setpoint. None means that it goes on."""
        name = self._device.name
        if now - min(status.stamp, state.stamp) > _SILENCE:
            return Outcome(OFF_PATH, f"{name} has gone silent.")
        if status.stamp > self._taken:
            if status.state != "active" or status.since > self._taken:
                return Outcome(OFF_PATH, f"The station stopped. {status.reason}")
            owner = next(device.owner for device in status.devices if device.name == name)
            if owner != ACTION_SOURCE and status.stamp < self._end - _EARLY:
                return Outcome(INVALID_GOAL, f"{owner or 'Another source'} took {name} over.")
            if owner != ACTION_SOURCE:
                self._released = self._released or now
        if state.stamp < self._path.stamp:
            return None
        if self.desired is None:
            self._path.begin(_start(state, sent), self._path.stamp)
        self.desired = self._path.sample(state.stamp).position
        error = np.abs(state.position - self.desired)
        if state.stamp < self._end:
            return self._violation(OFF_PATH, error, self._on_path, "path")
        violation = self._violation(OFF_GOAL, error, self._at_goal, "goal")
        if not violation and sent and sent.position is not None:  # sag excuses no filter's block
            held_back = np.abs(sent.position - self.desired)
            violation = self._violation(OFF_GOAL, held_back, self._sent_to_goal, "goal")
        if self._late is not None and state.stamp >= self._late:
            return violation or Outcome(SUCCESSFUL)
        if (
            self._released and not violation
        ):  # it is at rest, so the next plan starts from the truth
            return Outcome(SUCCESSFUL)
        settled = self._late is None and self._released and now - self._released > _SETTLING
        return violation if settled else None

    def _bounds(self, given: Mapping[str, float], defaults: Vector) -> Vector:
        asked = np.array([given.get(joint, 0.0) for joint in self._device.joints])
        return np.where(asked > 0, asked, np.where(asked < 0, math.inf, defaults))

    def _violation(self, code: int, error: Vector, bounds: Vector, what: str) -> Outcome | None:
        worst = int((error / bounds).argmax())
        if error[worst] <= bounds[worst]:
            return None
        return Outcome(
            code,
            f"{self._device.joints[worst]} is {error[worst]:.3f} off its {what}, and may be "
            f"{bounds[worst]:g}. `diagnostics` shows whether a limit or a collision held it back.",
        )


def _start(state: JointState, sent: JointCommand | None) -> JointMotion:
    """The device starts a path from its setpoint, which the measured position lags."""
    if sent is None or sent.position is None or sent.velocity is None:
        return JointMotion(state.position, np.zeros_like(state.position))
    return JointMotion(sent.position, sent.velocity)

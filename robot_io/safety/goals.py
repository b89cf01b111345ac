"""Tells whether a device has reached its goal, from where it is measured to be."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.status import GoalStatus
from robot_io.safety.reach import ToolSolver
from robot_io.safety.tracking import Tracking
from robot_io.safety.turns import nearest_turn
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND


class Tolerance(NamedTuple):
    """How near a device must come to its goal."""

    joint: float
    """Radians, beyond any sag."""
    tool_distance: float
    tool_angle: float


STIFF = Tolerance(joint=0.02, tool_distance=0.005, tool_angle=0.05)
SOFT = Tolerance(joint=0.05, tool_distance=0.01, tool_angle=0.1)
"""Friction holds a soft servo this far off."""

STILL = 0.005
"""Radians. Joints that stay within this are at rest."""
AT_REST = SECOND // 10
STALLED = SECOND
"""Long enough for a gripper's own controller to set off."""
LONGEST_SETTLING = 10 * SECOND


class Ending(NamedTuple):
    """How the setpoint came to rest."""

    goal: Vector
    sent: Vector
    blocked: str
    """What a filter held it back from, if anything."""
    at: int


class Goals:
    """The last goal is judged once its setpoint has ended, and the device has come to rest."""

    def __init__(self, device: Device, rules: Rules, tracking: Tracking) -> None:
        self._device = device
        self._per_radian = np.broadcast_to(rules.per_radian, len(device.joints))
        self._tracking = tracking
        self.status: GoalStatus | None = None
        """None before the first goal, and after a stream."""
        self.warning = ""
        """Of a missed goal, until the device is given another or is enabled."""
        self.ending: Ending | None = None
        """Set while the device settles."""
        self._solver: ToolSolver | None = None
        self._rested: tuple[Vector, int] | None = None

    def begin(self, source: str, solver: ToolSolver | None) -> None:
        """`solver` is given for a goal of the tool."""
        self.forget()
        self.status = GoalStatus(source=source, state="underway")
        self._solver = solver

    def forget(self) -> None:
        self.status = None
        self.warning = ""
        self.ending = None

    def cancel(self, why: str) -> None:
        self.ending = None
        if self.status and self.status.state == "underway":
            reason = f"{self._device.name}: the goal was cancelled. {why}".strip()
            self.status = replace(self.status, state="cancelled", reason=reason)

    def end(self, ending: Ending) -> None:
        self.ending = ending
        self._rested = None

    def settle(self, measured: Vector, now: int) -> None:
        """Call it at each tick. It gives the verdict once there is one."""
        ending = self.ending
        if ending is None or self.status is None:
            return
        if self._rested is None or self._has_moved(measured, self._rested[0]):
            self._rested = measured, now
        at_rest_for = now - self._rested[1]
        waited = now - ending.at
        if at_rest_for < AT_REST and waited < STALLED:
            return
        if self._solver:
            verdict = self._judge_tool(self.status, self._solver, ending)
        else:
            verdict = self._judge_joints(self.status, measured, ending)
        is_final = at_rest_for >= (AT_REST if ending.blocked else STALLED)
        if verdict.state == "reached" or is_final or waited >= LONGEST_SETTLING:
            self.status = verdict
            self.warning = verdict.reason
            self.ending = None

    @property
    def _tolerance(self) -> Tolerance:
        return SOFT if self._tracking.servos else STIFF

    def _has_moved(self, measured: Vector, since: Vector) -> bool:
        return bool(np.any(np.abs(measured - since) > STILL * self._per_radian))

    def _judge_tool(self, status: GoalStatus, solver: ToolSolver, ending: Ending) -> GoalStatus:
        distance, angle = solver.distance_to_goal()
        status = replace(status, distance=distance, angle=angle)
        errors = []
        if distance > self._tolerance.tool_distance:
            errors.append(f"{distance:.3f} m")
        if angle > self._tolerance.tool_angle:
            errors.append(f"{angle:.3f} rad")
        if not errors:
            return replace(status, state="reached")
        why = ending.blocked or "it is out of reach, or something holds the arm back"
        return self._missed(status, why, f"The tool is {' and '.join(errors)} from it.")

    def _judge_joints(self, status: GoalStatus, measured: Vector, ending: Ending) -> GoalStatus:
        """A joint may be anywhere between its goal and where its servo's sag leaves it."""
        device = self._device
        measured = nearest_turn(device, measured, ending.goal)
        off = measured - ending.goal
        sag = -self._tracking.expected_sag(measured)
        unexplained = np.abs(off - off.clip(np.minimum(sag, 0), np.maximum(sag, 0)))
        held_back = np.abs(ending.goal - ending.sent)  # which no friction excuses
        errors = np.maximum(unexplained / self._tolerance.joint, held_back / STIFF.joint)
        is_reached = np.all(errors <= self._per_radian)
        worst = int(((np.abs(off) if is_reached else errors) / self._per_radian).argmax())
        status = replace(status, joint=device.joints[worst], distance=abs(float(off[worst])))
        if is_reached:
            return replace(status, state="reached")
        if self._is_grasping(worst, measured[worst] - ending.sent[worst]):
            return replace(status, state="grasping")
        why = ending.blocked or "something holds it back, or it is too weak for its load"
        unit = "m" if device.model_joints and device.model_joints[worst].slides else "rad"
        return self._missed(status, why, f"{status.joint} is {status.distance:.3f} {unit} from it.")

    def _is_grasping(self, joint: int, off_setpoint: float) -> bool:
        """Whether something keeps a gripper further open than it was sent."""
        if self._device.kind != "gripper":
            return False
        closed_at = self._device.model_joints[joint].closed_at
        if closed_at is None:
            opening = abs(off_setpoint)
        else:
            opening = off_setpoint if closed_at == "lower" else -off_setpoint
        return bool(opening > self._tolerance.joint * self._per_radian[joint])

    def _missed(self, status: GoalStatus, why: str, how_far: str) -> GoalStatus:
        return replace(status, state="missed", reason=f"{not_reached(self._device, why)} {how_far}")


def not_reached(device: Device, why: str) -> str:
    return f"{device.name}: the goal was not reached; {why}."

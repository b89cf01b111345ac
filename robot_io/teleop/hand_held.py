"""An input with sticks, buttons or a tracked pose, and the arm and gripper that it moves."""

import math

import numpy as np

from robot_io.geometry.poses import Placement, from_rpy, inverse, rotate_both, sizes
from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Joy
from robot_io.hal.status import ToolPose
from robot_io.station.spec.teleop import InputRules
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointPilot, ToolPilot
from robot_io.teleop.controls import Controls
from robot_io.timing.clock import NEVER, SECOND

TIMEOUT = 15 * SECOND // 100
_LOST = SECOND // 2
_LEAP = np.array([0.15, 1.0])  # metres and radians between two poses: the tracker has slipped
_SMOOTHING = 0.03  # seconds over which a pose's step is passed on


class HandHeld:
    """Once its data is old it sends nothing, and keeps its devices: it is then a stale source."""

    def __init__(
        self, name: str, rules: InputRules, helm: CommandPublisher, patience: int = TIMEOUT
    ) -> None:
        self.name = name
        self.rules = rules
        self.controls = Controls(rules)
        self._timeout = patience
        self._facing = from_rpy(rules.rpy)
        self.is_switch = not (rules.axes or rules.pose)
        """Its dead-man and clutch are for the other inputs of the devices that it `drives`."""
        kinds = {helm.devices[device].kind: device for device in rules.drives}
        moves_arm = "arm" in kinds and not self.is_switch
        self._tool = ToolPilot(kinds["arm"], helm) if moves_arm else None
        self._gripper = JointPilot(kinds["gripper"], helm) if "gripper" in kinds else None
        self._heard = {"joy": -NEVER} if rules.joy or not rules.pose else {}
        self._heard |= {"pose": -NEVER} if rules.pose else {}
        self._pose: Placement | None = None
        self._owed = np.zeros(6)
        self._centred = False

    def hear_joy(self, joy: Joy) -> list[str]:
        """Returns the buttons that were pressed."""
        pressed = self.controls.read(joy)
        if pressed is not None:
            self._heard["joy"] = joy.stamp
        return ["estop"] if self.controls.stops(joy) else pressed or []

    def hear_pose(self, sample: ToolPose) -> None:
        length = math.hypot(*sample.orientation)
        if not (abs(length - 1) < 0.1 and np.abs(sample.position).max() < 1e6):
            return
        pose = Placement(sample.position, sample.orientation / length)
        before = self._pose
        in_time = sample.stamp - self._heard["pose"] <= self._timeout
        self._pose = pose
        self._heard["pose"] = sample.stamp
        if before and in_time and (sizes(step := before.step_to(pose)) < _LEAP).all():
            if self.rules.frame == "tool":
                step = rotate_both(inverse(before.orientation), step)
            step[:3] *= self.rules.scale
            self._owed = self._owed + step

    def warnings(self) -> list[str]:
        found = []
        if self.controls.problem:
            found.append(f"{self.name} {self.controls.problem}.")
        elif restless := self.controls.restless:
            found.append(
                f"{self.name} ignores its {', '.join(restless)}, which it has not seen at rest. "
                "Let go of it, or correct `axes`."
            )
        grips = {*self.rules.axes, *self.rules.buttons} & {"grip", "trigger", "open", "close"}
        if grips and self._gripper and self._gripper.problem:
            found.append(self._gripper.problem)
        return found

    def is_fresh(self, now: int) -> bool:
        return now - min(self._heard.values()) <= self._timeout

    def has_lost_its_stop(self, now: int, due: int) -> bool:
        """Whether it has a stop button that nobody could press. It must be heard by `due`."""
        if "estop" not in self.rules.buttons:
            return False
        heard = self._heard["joy"]
        return now - (heard if heard > -NEVER else due) > max(_LOST, self._timeout)

    def permits(self, now: int) -> bool:
        return self.is_fresh(now) and self.controls.permits

    def drive(self, seconds: float, now: int) -> None:
        controls = self.controls
        rules = self.rules
        if not self.is_fresh(now):
            self._centred = False
            return
        twist = controls.twist
        grip = controls.grip
        trigger = controls.trigger
        # A stick that is already pushed when it gets control must first come back.
        self._centred |= not (controls.permits and (twist.any() or grip))
        if not (controls.permits and self._centred):
            return self._release()
        if self._tool:
            step = rotate_both(self._facing, twist * seconds + self._pay(seconds))
            self._tool.step(step, rules.frame, now, rules.compliant, keep=bool(rules.pose))
        if self._gripper and trigger is not None:
            self._gripper.close_by(trigger, seconds, now)
        elif self._gripper:
            self._gripper.open(grip, seconds, now)

    def let_go(self) -> None:
        self._centred = False
        self._release()

    def _release(self) -> None:
        self._owed = np.zeros(6)
        for pilot in filter(None, (self._tool, self._gripper)):
            pilot.let_go()

    def _pay(self, seconds: float) -> Vector:
        paid = self._owed * min(seconds / _SMOOTHING, 1)
        self._owed = self._owed - paid
        return paid

"""An input with sticks, buttons or a tracked pose, and the arm and gripper that it moves."""

import math

import numpy as np

from robot_io.geometry.poses import Placement, from_rpy, inverse, rotate_both, sizes
from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Joy
from robot_io.hal.status import ToolPose
from robot_io.safety.stop_button import InputStopButton
from robot_io.station.spec.teleop import InputRules
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointController, ToolController
from robot_io.teleop.controls import Controls
from robot_io.timing.clock import NEVER, SECOND

TIMEOUT = 15 * SECOND // 100
_LEAP = np.array([0.15, 1.0])  # metres and radians between two poses: the tracker has slipped
_SMOOTHING = 0.03  # seconds over which a pose's step is passed on


class HandHeld:
    """Once its data is old it sends nothing, and keeps its devices: it is then a stale source."""

    def __init__(
        self, name: str, rules: InputRules, publisher: CommandPublisher, timeout: int = TIMEOUT
    ) -> None:
        self.name = name
        self.rules = rules
        self.controls = Controls(rules)
        self._timeout = timeout
        self._stop_button: InputStopButton | None = None
        if "estop" in rules.buttons:
            self._stop_button = InputStopButton(rules.buttons["estop"], timeout)
        self._facing = from_rpy(rules.rpy)
        self.is_switch = not (rules.axes or rules.pose)
        """Its dead-man and clutch are for the other inputs of the devices that it `drives`."""
        kinds = {publisher.devices[device].kind: device for device in rules.drives}
        moves_arm = "arm" in kinds and not self.is_switch
        self._tool = ToolController(kinds["arm"], publisher) if moves_arm else None
        self._gripper = JointController(kinds["gripper"], publisher) if "gripper" in kinds else None
        self._received_at: dict[str, int] = {}
        if rules.joy or not rules.pose:
            self._received_at["joy"] = -NEVER
        if rules.pose:
            self._received_at["pose"] = -NEVER
        self._pose: Placement | None = None
        self._pending = np.zeros(6)
        self._centred = False

    def receive_joy(self, joy: Joy) -> list[str]:
        """Returns the buttons that were pressed."""
        pressed = self.controls.read(joy)
        is_valid = pressed is not None
        if is_valid:
            self._received_at["joy"] = joy.stamp
        if self._stop_button and self._stop_button.receive(joy.buttons, joy.stamp, is_valid):
            return ["estop"]
        return pressed or []

    def receive_pose(self, sample: ToolPose) -> None:
        length = math.hypot(*sample.orientation)
        if not (abs(length - 1) < 0.1 and np.abs(sample.position).max() < 1e6):
            return
        pose = Placement(sample.position, sample.orientation / length)
        before = self._pose
        in_time = sample.stamp - self._received_at["pose"] <= self._timeout
        self._pose = pose
        self._received_at["pose"] = sample.stamp
        if before is None or not in_time:
            return
        step = before.step_to(pose)
        if (sizes(step) < _LEAP).all():
            if self.rules.frame == "tool":
                step = rotate_both(inverse(before.orientation), step)
            step[:3] *= self.rules.scale
            self._pending = self._pending + step

    def warnings(self) -> list[str]:
        found = []
        if self.controls.problem:
            found.append(f"{self.name} {self.controls.problem}.")
        elif self.controls.untrusted_axes:
            axes = ", ".join(self.controls.untrusted_axes)
            found.append(
                f"{self.name} ignores its {axes}, which it has not seen at rest. "
                "Let go of it, or correct `axes`."
            )
        grips = {*self.rules.axes, *self.rules.buttons} & {"grip", "trigger", "open", "close"}
        if grips and self._gripper and self._gripper.problem:
            found.append(self._gripper.problem)
        return found

    def is_fresh(self, now: int) -> bool:
        return now - min(self._received_at.values()) <= self._timeout

    def has_lost_its_stop(self, now: int, due: int) -> bool:
        """Whether it has a stop button that nobody could press. Its first sample is `due`."""
        return self._stop_button is not None and self._stop_button.is_lost(now, due)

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
        if not (controls.permits and (twist.any() or grip)):
            self._centred = True
        if not (controls.permits and self._centred):
            self._release_devices()
            return
        if self._tool:
            step = rotate_both(self._facing, twist * seconds + self._take_pending(seconds))
            self._tool.step(step, rules.frame, now, rules.compliant, keep=bool(rules.pose))
        if self._gripper and trigger is not None:
            self._gripper.close_by(trigger, seconds, now)
        elif self._gripper:
            self._gripper.open(grip, seconds, now)

    def release(self) -> None:
        self._centred = False
        self._release_devices()

    def _release_devices(self) -> None:
        self._pending = np.zeros(6)
        for controller in filter(None, (self._tool, self._gripper)):
            controller.release()

    def _take_pending(self, seconds: float) -> Vector:
        """This tick's part of the tracked motion that has not been passed on yet."""
        part = self._pending * min(seconds / _SMOOTHING, 1)
        self._pending = self._pending - part
        return part

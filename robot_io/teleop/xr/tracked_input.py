"""One of the operator's hands, or a phone, and the devices that it moves."""

from typing import TYPE_CHECKING

import numpy as np

from robot_io.geometry.poses import Placement, from_rpy, inverse, product, rotate_both
from robot_io.hal.samples import Joy
from robot_io.station.spec.station import Station
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointController, ToolController
from robot_io.teleop.controls import Controls
from robot_io.teleop.hand_held import TIMEOUT, HandHeld
from robot_io.teleop.xr.frames import Frame, FrameReader
from robot_io.teleop.xr.motion import LeapDetector, Pacer, heading
from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport import headset_streams
from robot_io.transport.bus import Bus
from robot_io.transport.headset_streams import STEADY, ClutchState

if TYPE_CHECKING:
    from robot_io.teleop.xr.hand_controller import HandController

_REPORT_PERIOD = SECOND // 5


class TrackedInput:
    """It drives only while its clutch is engaged.

    Every loss releases the clutch. It engages again only when a good frame has shown it up, and
    the next shows it down.
    """

    def __init__(
        self,
        name: str,
        station: Station,
        publisher: CommandPublisher,
        bus: Bus,
        pedal: HandHeld | None,
    ) -> None:
        """A `pedal` is the clutch, in place of the squeeze."""
        self.rules = station.teleop.inputs[name]
        self.state = ClutchState.SILENT
        self._publisher = publisher
        self._pedal = pedal
        self._frames = FrameReader(name, bus)
        self._reports = bus.publisher(headset_streams.clutch(name))
        self._reported = self.state
        self._reported_at = -NEVER
        kinds = {station.devices[device].kind: device for device in self.rules.drives}
        self._tool = ToolController(kinds["arm"], publisher) if "arm" in kinds else None
        self._gripper = JointController(kinds["gripper"], publisher) if "gripper" in kinds else None
        self._hand: HandController | None = None
        if "hand" in kinds:
            from robot_io.teleop.xr import hand_controller  # it brings in mink

            rules = station.teleop.headsets[name]
            self._hand = hand_controller.HandController(kinds["hand"], rules, station, publisher)
        self._controllers = [c for c in (self._tool, self._gripper, self._hand) if c]
        self._controls = Controls(self.rules)
        self._leaps = LeapDetector()
        self._pacer = Pacer()
        self._to_world = from_rpy(self.rules.rpy)
        self._pose: Placement | None = None
        self._stamp = -NEVER

    def receive(self, now: int) -> list[str]:
        """Returns the buttons that were pressed."""
        pressed = []
        for frame in self._frames.receive():
            pressed += self._follow(frame, now)
        if now - self._stamp > TIMEOUT:
            self._lose(ClutchState.SILENT)
        self._report(now)
        return pressed

    def drive(self, seconds: float, now: int) -> None:
        if not all(self._publisher.is_open_to(c, c.device) for c in self._controllers):
            self.release()
        if self.state != ClutchState.ENGAGED:
            return
        if self._tool:
            step = self._pacer.take(seconds)
            self._tool.step(step, "world", now, self.rules.compliant, keep=True)
        if self._gripper:
            self._gripper.close_by(self._controls.trigger or 0.0, seconds, now)
        if self._hand:
            self._hand.drive(seconds)

    def release(self) -> None:
        """For a time when it may not drive."""
        if self.state == ClutchState.ENGAGED:
            self._disengage(ClutchState.BLOCKED)

    def warnings(self) -> list[str]:
        return [self._gripper.problem] if self._gripper and self._gripper.problem else []

    def _follow(self, frame: Frame, now: int) -> list[str]:
        stamp = frame.joy.stamp
        if stamp <= self._stamp:
            return []
        seconds = (stamp - self._stamp) / SECOND
        if stamp - self._stamp > TIMEOUT:
            self._lose(ClutchState.SILENT)
        self._stamp = stamp
        if now - stamp > TIMEOUT or (self._pedal and not self._pedal.is_fresh(now)):
            self._lose(ClutchState.SILENT)
        elif not frame.joy.buttons[STEADY]:
            self._lose(ClutchState.INTERRUPTED)
        elif frame.head is None or frame.pose is None:
            self._lose(ClutchState.UNTRACKED)
        else:
            pressed = self._controls.read(frame.joy) or []
            self._move(frame.pose, seconds)
            self._work_clutch(frame.head)
            if self._hand and self.state == ClutchState.ENGAGED and frame.fingers is not None:
                self._hand.aim(frame.fingers)
            return pressed
        return []

    def _move(self, pose: Placement, seconds: float) -> None:
        before = self._pose
        self._pose = pose
        if before is None:
            return
        step = before.step_to(pose)
        if self._leaps.is_leap(step, seconds):
            self._disengage(ClutchState.LEAPT)
        elif self.state == ClutchState.ENGAGED:
            step = rotate_both(self._to_world, step)
            step[:3] *= self.rules.scale
            self._pacer.add(step, seconds)

    def _work_clutch(self, head: Placement) -> None:
        controls = self._pedal.controls if self._pedal else self._controls
        if not controls.is_down("deadman"):
            self._disengage(ClutchState.RELEASED)
        elif self.state == ClutchState.RELEASED:
            self.state = ClutchState.ENGAGED
            self._to_world = product(from_rpy(self.rules.rpy), inverse(heading(head)))
            self._pacer = Pacer()

    def _lose(self, state: ClutchState) -> None:
        """What came before says nothing of the next frame's motion or presses."""
        if self._pose is not None:
            self._pose = None
            self._leaps = LeapDetector()
            self._controls = Controls(self.rules)
        self._disengage(state)

    def _disengage(self, state: ClutchState) -> None:
        if self.state == ClutchState.ENGAGED:
            for controller in self._controllers:
                controller.release()
        self.state = state

    def _report(self, now: int) -> None:
        if self.state != self._reported or now - self._reported_at >= _REPORT_PERIOD:
            self._reported = self.state
            self._reported_at = now
            buttons = tuple(int(state == self.state) for state in ClutchState)
            self._reports.publish(Joy(stamp=now, axes=np.zeros(0), buttons=buttons))

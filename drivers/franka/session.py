"""The calls to franky. They run in the worker."""

import contextlib
import os
import threading
from typing import Any
from xml.etree import ElementTree

import franky
import numpy as np

from robot_io.hal import DeviceError, Identity, clock, new_sockets_for
from robot_io_drivers.common.arm_controller.parts import ARM, GRIPPER, Part, Reading
from robot_io_drivers.franka import limits
from robot_io_drivers.franka.stopped_robot import StoppedRobot

_MODES = {
    "UserStopped": "its user stop is pressed. Release it, and reset",
    "Other": "it is not ready. In Desk, unlock its joints and choose execution; then reset",
}
_ERRORS = [name for name in dir(franky.Errors) if not name.startswith("_")]
_RELATIVE = franky.ReferenceType.Relative
_REPLANNING = clock.SECOND // 70
"""Each new plan loses 2 ms of acceleration, so more of them would make it lag and overshoot."""
_OPEN = 0.08  # these three are metres between the fingers
_CLOSED = 0.005
_SAME = 0.0005
_STILL = 0.05  # strokes a second
_HAND_SLACK = 1.5  # seconds that the hand may take besides its travel


def connect(
    host: str, rate: float, arm: dict[str, Any], hand: dict[str, Any] | None
) -> dict[str, Part]:
    parts: dict[str, Part] = {GRIPPER: _Hand(host, **hand)} if hand else {}
    return parts | {ARM: _Arm(host, **arm)}


def _describe_fault(mode: str, errors: list[str]) -> str:
    if mode == "Reflex":
        return f"a reflex stopped it ({', '.join(errors)}). Free the arm, and reset"
    return _MODES.get(mode, "")


class _Arm(Part):
    """franky's robot, or while that can't connect, a `StoppedRobot`."""

    def __init__(
        self,
        host: str,
        realtime: bool,
        smoothing: float,
        collision_torque: float,
        collision_force: float,
        velocity: list[float],
        braking: list[float],
    ) -> None:
        """`braking` is the hardest that the setpoints, or else franky, can slow down."""
        self._host = host
        self._realtime = realtime
        self._thresholds = collision_torque, collision_force
        self._velocity = np.array(velocity)
        self._braking = np.array(braking)
        self._smoothing = franky.Duration(round(1000 * smoothing))
        self._goal: list[float] = []
        self._planned_at = 0
        self._stopped: StoppedRobot | None = None
        self._mode = ""
        self._connecting = threading.Lock()
        self._connect()

    def _connect(self) -> None:
        if self._stopped:
            self._stopped.close()
        config = franky.RealtimeConfig.Enforce if self._realtime else franky.RealtimeConfig.Ignore
        usual = os.sched_getscheduler(0), os.sched_getparam(0)
        try:
            with new_sockets_for(self._host):
                robot = franky.Robot(self._host, 1.0, *self._thresholds, realtime_config=config)
        except franky.RealtimeException as error:
            raise DeviceError(
                f"{str(error).rstrip('.')}. Use a real-time kernel, or risk `realtime: false`"
            ) from None
        except franky.CommandException:
            self._stopped = StoppedRobot(self._host)
            return
        finally:
            # libfranka has raised this thread's priority. Only the 1 kHz loop is to inherit that.
            self._priority = os.sched_getscheduler(0), os.sched_getparam(0)
            os.sched_setscheduler(0, *usual)
        # franky's own limits are the Panda's, whatever the robot.
        robot.joint_velocity_limit.set(np.minimum(self._velocity, robot.joint_velocity_limit.max))
        robot.joint_acceleration_limit.set([limits.ACCELERATION] * 7)
        robot.joint_jerk_limit.set([limits.JERK] * 7)
        self.identity = Identity(model=ElementTree.fromstring(robot.model_urdf).get("name", ""))
        self._robot = robot
        self._stopped = None

    def sense(self) -> Reading | None:
        with self._connecting:
            if self._stopped:
                return self._sense_stopped(self._stopped)
        try:
            state = self._robot.state
        except franky.ProtocolException:  # a datagram of the wrong size
            return None
        mode = state.robot_mode.name
        names = []
        if mode == "Reflex":
            errors = state.current_errors, state.last_motion_errors
            names = [
                name for name in _ERRORS if any(getattr(each, name) is True for each in errors)
            ]
        return Reading(
            ticks=state.time.to_sec(),
            position=state.q.tolist(),
            velocity=state.dq.tolist(),
            effort=state.tau_J.tolist(),
            target=state.q_d.tolist(),
            fault=_describe_fault(mode, names),
        )

    def _sense_stopped(self, robot: StoppedRobot) -> Reading | None:
        received = robot.read()
        if received is None:
            return None
        reading, self._mode, errors = received
        reading.fault = _describe_fault(self._mode, errors)
        return reading

    def engage(self) -> None:
        if self._stopped:
            raise DeviceError("it was stopped when it was connected to. Reset it")
        if self._realtime:
            os.sched_setscheduler(0, *self._priority)
        self._goal = []
        self._follow(ends=False)

    def move(self, position: list[float], velocity: list[float]) -> None:
        if not self._robot.is_in_control:
            self._robot.join_motion()  # it raises the reason
            raise DeviceError("its motion has ended")
        # It is always on its way to rest, so it stops by itself if no more setpoints come. Aiming
        # where the setpoints could stop, and not where they are, keeps it from trailing them.
        aim = (position + velocity * np.abs(velocity) / (2 * self._braking)).tolist()
        if aim != self._goal and clock.now() > self._planned_at + _REPLANNING:
            self._goal = aim
            self._planned_at = clock.now()
            goal = franky.JointState(self._goal)
            self._follow(franky.JointWaypoint(goal, minimum_time=self._smoothing), ends=False)

    def release(self) -> None:
        if self._robot.is_in_control and self._goal:
            goal = franky.JointState(self._goal)
            self._follow(franky.JointWaypoint(goal, minimum_time=self._smoothing), ends=True)
        elif self._robot.is_in_control:
            self._robot.move(franky.JointStopMotion(), asynchronous=True)
        if not self._robot.join_motion(2.0):
            raise DeviceError("its motion does not end")

    def recover(self) -> None:
        if self._stopped:
            if self._mode == "Reflex":
                self._stopped.recover()
            with self._connecting:
                self._connect()
            return
        with contextlib.suppress(franky.ControlException):  # the one that is being reset
            self._robot.join_motion(0.5)
        if self._robot.state.robot_mode.name == "Reflex":
            self._robot.recover_from_errors()

    def _follow(self, *waypoints: Any, ends: bool) -> None:
        # On arriving, franky plans once more, over what rounding has left. Synchronizing the
        # joints for that sometimes fails, and with MAX_DYNAMICS it does not try to.
        at_once = franky.RelativeDynamicsFactor.MAX_DYNAMICS
        stay = franky.JointWaypoint(franky.JointState([0.0] * 7), _RELATIVE, at_once)
        motion = franky.JointWaypointMotion([*waypoints, stay], return_when_finished=ends)
        self._robot.move(motion, asynchronous=True)


class _Hand(Part):
    """It can't be streamed to or reliably stopped, so it goes where setpoints come to rest."""

    identity = Identity(model="Franka Hand")

    def __init__(self, host: str, speed: float, force: float) -> None:
        with new_sockets_for(host):
            self._hand = franky.Gripper(host)
        self._speed = speed
        self._force = force
        self._state = self._hand.state
        self._goal = 0.0

    def sense(self) -> Reading | None:
        try:
            state = self._hand.state
        except franky.ProtocolException:
            return None
        self._state = state
        unhomed = "it is not homed. Clear its fingers, and reset: they will open and close fully"
        return Reading(
            ticks=state.time.to_sec(),
            position=[state.width / _OPEN],
            target=[0.0] if state.is_grasped else None,
            temperature=[float(state.temperature)],
            fault=unhomed if state.max_width < _CLOSED else "",
        )

    def engage(self) -> None:
        self._goal = 0.0 if self._state.is_grasped else self._state.width

    def move(self, position: list[float], velocity: list[float]) -> None:
        width = min(position[0] * _OPEN, self._state.max_width)
        state = self._state
        is_grasping = state.is_grasped and width < _CLOSED
        if abs(velocity[0]) > _STILL or abs(width - self._goal) < _SAME or is_grasping:
            return
        self._goal = width
        if width < _CLOSED:  # with such margins, it holds whatever it meets
            done = self._hand.grasp_async(0, self._speed, self._force, _OPEN, _OPEN)
        else:
            done = self._hand.move_async(width, self._speed)
        if not done.wait(abs(width - state.width) / self._speed + _HAND_SLACK):
            self._hand.stop()  # or it would try for minutes
        elif done.get() or width < _CLOSED:
            return
        raise DeviceError("its fingers are blocked. To grasp something, command it shut")

    def recover(self) -> None:
        if self._state.max_width < _CLOSED:
            self._hand.homing()

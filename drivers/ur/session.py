"""The calls to ur_rtde. They run in the worker."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np
from rtde_control import RTDEControlInterface
from rtde_receive import RTDEReceiveInterface

from robot_io.hal import DeviceError, clock
from robot_io_drivers.common.arm_controller.parts import ARM, Part, Reading
from robot_io_drivers.ur.flange import flange_axes
from robot_io_drivers.ur.supervision import Dashboard, supervision_of

_OUTPUTS = [
    *("timestamp", "actual_q", "actual_qd", "target_q", "joint_temperatures", "actual_TCP_force"),
    *("robot_mode", "safety_mode", "runtime_state", "target_speed_fraction"),
    "actual_robot_voltage",
]
_RUNNING = 7  # a robot mode
_STOPPED = 1  # a runtime state
_PROTECTIVE_STOP = 3  # a safety mode
_SAFETY_MODES = {
    1: "",
    2: "",  # reduced
    _PROTECTIVE_STOP: "a protective stop. Free the arm, and reset",
    4: "it is past a safety limit. Move it back from the pendant, and reset",
    5: "a safeguard stop. Close the safeguard, and reset",
    6: "the system's emergency stop. Release it, start the arm from the pendant, and reset",
    7: "its emergency stop. Release it, start the arm from the pendant, and reset",
    8: "a safety violation. See the pendant",
    9: "a fault in its safety system. See the pendant",
}
_BRAKING = 2.0  # m/s², at the tool
_LOCKED = 6.0  # seconds; the controller refuses to end a protective stop for 5
_OUR_PRIORITY = -1  # else it takes 90 on a real-time kernel, above the interrupts and our stop


def connect(host: str, rate: float, **settings: Any) -> dict[str, Part]:
    return {ARM: _Arm(host, **settings)}


@contextlib.contextmanager
def _lower_priority() -> Iterator[None]:
    """Lowers this thread's priority for a command.

    A command spins until the SDK's other thread has the controller's answer. On one CPU, at the
    same real-time priority, that thread would never run.
    """
    policy = os.sched_getscheduler(0)
    usual = os.sched_getparam(0)
    lower = max(usual.sched_priority - 1, 0)
    if usual.sched_priority:
        os.sched_setscheduler(0, policy if lower else os.SCHED_OTHER, os.sched_param(lower))
    try:
        yield
    finally:
        if usual.sched_priority:
            os.sched_setscheduler(0, policy, usual)


class _Arm(Part):
    """One connection reads, and another commands."""

    def __init__(
        self,
        host: str,
        period: float,
        lookahead: float,
        gain: float,
        watchdog: float,
        has_sensor: bool,
        api_port: int,
    ) -> None:
        self._host = host
        self._watchdog = watchdog
        self._has_sensor = has_sensor
        self._servo = (0, 0, period, lookahead, gain)
        self._supervision = supervision_of(host, api_port)
        self._state = RTDEReceiveInterface(host, -1, _OUTPUTS, rt_priority=_OUR_PRIORITY)
        self._control = self._connect()
        self._retired: list[RTDEControlInterface] = []
        self._was_local = not self._supervision.is_remote()
        volts = self._state.getActualRobotVoltage() or None
        self.identity = msgspec.structs.replace(self._supervision.identity(), supply=volts)

    def _connect(self) -> RTDEControlInterface:
        # By default it would upload its script now, and so end whatever program is running.
        flags = RTDEControlInterface.FLAG_NO_WAIT
        flags |= RTDEControlInterface.FLAG_DISABLE_REMOTE_CONTROL_CHECK
        return RTDEControlInterface(self._host, 125, flags, rt_priority=_OUR_PRIORITY)

    def sense(self) -> Reading | None:
        state = self._state
        if not state.isConnected():
            raise DeviceError("it closed the connection")
        reading = Reading(
            ticks=state.getTimestamp(),
            position=state.getActualQ(),
            velocity=state.getActualQd(),
            target=state.getTargetQ(),
            temperature=state.getJointTemperatures(),
            wrench=state.getActualTCPForce() if self._has_sensor else None,
            fault=self._describe_fault(),
        )
        if state.getTimestamp() != reading.ticks:
            return None  # it is a mix of two packages
        if reading.wrench:
            turned = np.reshape(reading.wrench, (2, 3)) @ flange_axes(reading.position)
            reading.wrench = turned.ravel().tolist()
        fraction = state.getTargetSpeedFraction()
        if fraction < 0.99:
            reading.warning = f"its speed slider is at {fraction:.0%}, so it may lag."
        return reading

    def engage(self) -> None:
        if not self._supervision.is_remote():
            self._was_local = True
            raise DeviceError("it is in local control. Switch the pendant to remote, and reset")
        if self._state.getRuntimeState() != _STOPPED:
            raise DeviceError("another program is running on it. Stop that, and reset")
        if self._was_local:  # a connection that has seen local control is refused scripts for good
            self._control.disconnect()
            if isinstance(self._supervision, Dashboard):
                self._control.reconnect()
            else:  # that would crash. The old one is kept, since deleting it blocks every thread
                self._retired.append(self._control)
                self._control = self._connect()
            self._was_local = False
        self._start_script()

    @_lower_priority()
    def _start_script(self) -> None:
        control = self._control
        control.kickWatchdog()  # it clears the last script's last setpoint, which a new one obeys
        if not (control.reuploadScript() and _wait_until(control.isProgramRunning, 3)):
            self._was_local = True
            raise DeviceError("its control script did not start. See the pendant's log")
        if not control.setWatchdog(1 / self._watchdog):
            self.release()
            raise DeviceError("its watchdog could not be set")

    @_lower_priority()
    def move(self, position: list[float], velocity: list[float]) -> None:
        if not self._control.servoJ(position, *self._servo):
            raise DeviceError("its control script was stopped, by the pendant or the watchdog")

    @_lower_priority()
    def release(self) -> None:
        """Ending the script also ends its watchdog. A paused one would resume by itself."""
        if self._control.isProgramRunning():
            self._control.servoStop(_BRAKING)
            self._control.stopScript()
        if not _wait_until(lambda: self._state.getRuntimeState() == _STOPPED, 0.05):
            self._supervision.stop_program()

    def power_off(self) -> None:
        self._supervision.power_off()
        if not _wait_until(lambda: self._state.getRobotMode() != _RUNNING, 5):
            raise DeviceError("it is still running. Switch it off from the pendant")

    def recover(self) -> None:
        deadline = clock.now() + clock.nanoseconds(_LOCKED)
        while self._state.getSafetyMode() == _PROTECTIVE_STOP:
            try:
                self._supervision.unlock()
            except RuntimeError:
                if clock.now() > deadline:
                    raise
                clock.sleep(0.25)
            else:
                _wait_until(lambda: not self._describe_fault(), 2)
                return

    def _describe_fault(self) -> str:
        mode = self._state.getSafetyMode()
        stop = _SAFETY_MODES.get(mode, f"safety mode {mode}. See the pendant")
        if stop:
            return stop
        is_running = self._state.getRobotMode() == _RUNNING
        return "" if is_running else "it is off or braked. Start it from the pendant, and reset"


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = clock.now() + clock.nanoseconds(seconds)
    while not condition() and clock.now() < deadline:
        clock.sleep(0.004)
    return condition()

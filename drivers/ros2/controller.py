"""One controller of the robot, and the devices whose joints it moves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from robot_io.hal import Device, DeviceError, JointState, clock
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.outlets import OUTLETS
from robot_io_drivers.ros2.session import Session
from robot_io_drivers.ros2.switching import Switch

_REPEATS = 3
"""A held position is sent this often, in case one is lost, and then no more."""
_STILL = 0.01
"""How far the setpoint may move while the controller is being activated, in rad or tenths of m."""
_MOVED = 0.05
"""How far an arm may leave a position that it holds, in the same units."""
_SETTLING = clock.SECOND // 2


def _per_radian(device: Device) -> np.ndarray:
    return np.array([0.1 if joint.slides else 1 for joint in device.model_joints])


class Controller:
    """Sends the devices' positions in one message, and latches what goes wrong meanwhile."""

    def __init__(
        self, session: Session, devices: Sequence[Device], options: Mapping[str, Ros2Options]
    ) -> None:
        self._devices = devices
        own = options[devices[0].name]
        theirs = [joint for d in devices for joint in options[d.name].counterparts(d)]
        names = [joint.name for joint in theirs]
        self._scale = np.array([joint.scale for joint in theirs])
        self._offset = np.array([joint.offset for joint in theirs])
        period = 1 / max(device.rate for device in devices)
        effort = next(iter(devices[0].limits.effort), math.inf) / abs(theirs[0].scale)
        self._outlet = OUTLETS[str(own.interface)](session, own, names, period, effort)
        self._switch = Switch(session, own, names) if own.controller_manager else None
        self._measured: dict[str, np.ndarray] = {}
        self._targets: dict[str, np.ndarray] = {}
        self._sent: list[float] = []
        self._repeats = 0
        self._sent_at = 0
        self._latched = ""
        self._least_error: dict[str, np.ndarray] = {}

    @property
    def problem(self) -> str:
        return (self._switch and self._switch.problem) or self._outlet.problem

    def complete(self, device: Device, state: JointState) -> None:
        """Adds the fault and the held target to a measured state."""
        self._measured[device.name] = state.position
        if device.kind == "arm" and self._sent and state.stamp > self._sent_at + _SETTLING:
            self._watch_holding(device, state.position)
        state.fault = self._fault()
        state.target = self._targets.get(device.name) if self._sent else None

    def write(self, device: Device, position: np.ndarray) -> None:
        fault = self._fault()
        if fault:
            raise DeviceError(fault)
        if not self._targets:
            for other in self._devices:
                if other.name not in self._measured:
                    raise DeviceError(f"{other.name}'s joint states are not arriving")
            if self._switch and not self._switch.active:
                self._switch.activate()
            self._targets = {**self._measured, device.name: position}
        if self._switch and not self._switch.active:
            self._await_activation(device, position, self._switch.name)
            return
        self._targets[device.name] = position
        ours = np.concatenate([self._targets[each.name] for each in self._devices])
        positions = (self._offset + self._scale * ours).tolist()
        self._repeats = self._repeats + 1 if positions == self._sent else 0
        if self._repeats < _REPEATS:
            self._outlet.send(positions)
            self._sent = positions
            self._sent_at = clock.now()
            self._least_error = {}

    def lose(self, device: Device) -> None:
        """Its joint states have stopped. Once it is back, it must get no old position."""
        self._measured.pop(device.name, None)
        if self._targets:
            self._latch("its joint states were lost while it was being commanded")

    def clear_fault(self) -> None:
        self._latched = ""
        self._outlet.refusal = ""
        if self._switch:
            self._switch.refusal = ""

    def flush(self) -> None:
        self._outlet.flush()

    def _watch_holding(self, device: Device, position: np.ndarray) -> None:
        """An arm that was jogged, or sent elsewhere, would jump back at our next command."""
        error = np.abs(position - self._targets[device.name])
        least = np.minimum(error, self._least_error.get(device.name, error))
        self._least_error[device.name] = least
        if (error - least > _MOVED * _per_radian(device)).any():
            self._latch(f"something else has moved {device.name}. Reset, and enable again")

    def _await_activation(self, device: Device, position: np.ndarray, name: str) -> None:
        still = _STILL * _per_radian(device)
        if (np.abs(position - self._targets[device.name]) > still).any():  # it would jump there
            self._latch(f"it was to move before {name} was active. Reset, and enable again")
            raise DeviceError(self._latched)

    def _fault(self) -> str:
        """What goes wrong under command lasts until a reset, however soon the robot mends it."""
        if self._targets:
            cause = self.problem or self._outlet.refusal or self._inactivity()
            if cause:
                self._latch(cause)
        return (self._latched or self.problem).rstrip(".")

    def _inactivity(self) -> str:
        if self._switch is None or self._switch.wanted or self._switch.active:
            return ""
        stopped = f"{self._switch.name} was deactivated, perhaps by a protective stop"
        return self._switch.refusal or stopped

    def _latch(self, cause: str) -> None:
        self._latched = cause
        if self._sent:
            self._outlet.withdraw()
        self._targets = {}
        self._sent = []

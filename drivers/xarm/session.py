"""The calls to the xArm SDK. They run in the worker."""

import socket
import threading
from collections.abc import Sequence
from typing import Any

from xarm.core.config.x_code import ControllerError, GripperError
from xarm.core.config.x_config import XCONF
from xarm.wrapper import XArmAPI
from xarm.x3.report import ReportDataStructure

from robot_io.hal import DeviceError, Identity, Rate, clock
from robot_io_drivers.common.arm_controller.parts import ARM, GRIPPER, Part, Reading
from robot_io_drivers.common.framing import Framer

_REPORTS = 30000  # the only port that gives the controller's time
_SERVO_MODE = 1
_START = 0
_STOP = 4
_READY = (0, 1, 2)  # states
_ANSWERED = (0, 1, 2)  # codes: success, or an error or a warning outstanding
_ERROR_POLL = clock.SECOND // 10
_OPEN = 850  # pulses


def connect(
    host: str,
    rate: float,
    port: int,
    ranges: list[list[float]],
    gripper_speed: int | None,
    gripper_rate: float,
) -> dict[str, Part]:
    """`ranges` are the station's, for each joint."""
    XCONF.SocketConf.TCP_CONTROL_PORT = port
    address = socket.gethostbyname(host)  # the SDK would take a name for a serial port's
    parts: dict[str, Part] = {ARM: _Arm(address, ranges)}
    if gripper_speed:
        parts[GRIPPER] = _Gripper(address, gripper_speed, gripper_rate)
    return parts


def _api(address: str) -> Any:
    """A connection. With `baud_checkset`, the SDK would rewrite the tool port's baud rate, and
    clear errors."""
    return XArmAPI(
        address, is_radian=True, enable_report=False, forbid_uds=True, baud_checkset=False
    )


def _check(code: int, what: str) -> None:
    if code:
        raise DeviceError(f"it would not {what} (the SDK's code {code})")


def _own_ranges(api: Any) -> list[tuple[float, float]]:
    """The joints' ranges in the SDK's table, where the series from 1305 on has its own type."""
    series = (api.sn or "")[2:6]
    is_narrow = series.isdigit() and 1305 <= int(series) < 8500
    kind = int(f"{api.axis}1305") if is_narrow else api.device_type
    return XCONF.Robot.JOINT_LIMITS[api.axis].get(kind, [])


def _range_problem(ranges: Sequence[Sequence[float]], own: list[tuple[float, float]]) -> str:
    for number, (asked, (lower, upper)) in enumerate(zip(ranges, own, strict=False), 1):
        if min(asked) < lower or max(asked) > upper:
            ends = f"{lower:.3f} and {upper:.3f}"
            return f"this arm's joint {number} ends at {ends}. Narrow its position limits to that"
    return ""


class _Arm(Part):
    """Commands go through the SDK, and its reports are read here."""

    def __init__(self, address: str, ranges: list[list[float]]) -> None:
        joints = len(ranges)
        self._api = _api(address)
        self._joints = joints
        if self._api.axis != joints:
            raise DeviceError(f"it has {self._api.axis} joints, and the station has {joints}")
        self._ranges = _own_ranges(self._api)
        self.identity = Identity(
            model=f"xArm {joints}",
            serial=self._api.sn or "",
            firmware=".".join(map(str, self._api.version_number)),
            problem=_range_problem(ranges, self._ranges),
        )
        self._socket = socket.create_connection((address, _REPORTS), timeout=2)
        self._socket.settimeout(None)
        header = self._socket.recv(4, socket.MSG_WAITALL)  # its size, which depends on the firmware
        size = int.from_bytes(header, "big")
        if not 256 <= size <= 4096:
            raise DeviceError(f"port {_REPORTS} does not give an xArm's reports")
        self._frames = Framer(header, size, lambda frame: True)
        self._frames.feed(header)
        self._report = ReportDataStructure.create(_REPORTS, is_radian=True)
        self._busy = threading.Lock()  # enabling takes a second, for which the SDK blocks all else
        self._error = 0
        self._polled_at = 0
        self._state = -1

    def sense(self) -> Reading | None:
        data = self._socket.recv(1 << 20)
        if not data:
            raise DeviceError("it closed the connection")
        frames = self._frames.feed(data)
        if not frames:
            return None
        report = self._report
        count = self._joints
        report.update(frames[-1])
        is_due = report.state != self._state or clock.now() > self._polled_at + _ERROR_POLL
        if is_due and self._busy.acquire(blocking=False):
            try:
                self._state = report.state
                self._poll_error()
            finally:
                self._busy.release()
        fault = ""
        if self._error:
            title = ControllerError(self._error).title["en"]
            fault = f"error C{self._error} ({title}). Remove the cause, and reset"
        return Reading(
            ticks=report.timestamp / 1e6,
            position=report.actual_joint_angle[:count],
            velocity=report.actual_joint_velocity[:count],
            effort=report.estimated_joint_torque[:count],
            target=report.target_joint_angle[:count] if report.state in _READY else None,
            fault=fault,
        )

    def engage(self) -> None:
        with self._busy:
            _check(self._api.motion_enable(True), "enable its motors")
            _check(self._api.set_mode(_SERVO_MODE), "enter servo mode")
            _check(self._api.set_state(_START), "start")
            deadline = clock.now() + 2 * clock.SECOND
            while self._api.get_state()[1] not in _READY:
                if clock.now() > deadline:
                    raise DeviceError("it would not get ready")
                clock.sleep(0.02)

    def move(self, position: list[float], velocity: list[float]) -> None:
        problem = _range_problem([[angle] for angle in position], self._ranges)
        if problem:
            raise DeviceError(problem)
        code = self._api.set_servo_angle_j(position)
        if code:
            raise DeviceError(f"it was stopped, or taken over by another program (code {code})")

    def release(self) -> None:
        _check(self._api.set_state(_STOP), "stop")

    def power_off(self) -> None:
        with self._busy:
            _check(self._api.motion_enable(False), "apply its brakes")

    def recover(self) -> None:
        with self._busy:
            self._api.clean_error()
            self._api.clean_warn()
            self._poll_error()

    def _poll_error(self) -> None:
        code, (error, _) = self._api.get_err_warn_code()
        _check(code, "tell its errors")
        self._error = error
        self._polled_at = clock.now()


class _Gripper(Part):
    """It has a connection of its own, so that its slow bus never holds up the arm's setpoints."""

    def __init__(self, address: str, speed: int, rate: float) -> None:
        self._api = _api(address)
        self._speed = speed
        self._polls = Rate(rate)
        self._goal: int | None = None

    def sense(self) -> Reading | None:
        if not self._polls.due(clock.now()):
            return None  # to wait here would hold up the news of an engagement or a reset
        error = self._register(XCONF.ServoConf.ERR_CODE, 1)
        pulses = self._register(XCONF.ServoConf.CURR_POS, 2)
        if error is None or pulses is None:
            return None
        fault = ""
        if error:
            title = GripperError(error).title["en"]
            fault = f"error {error} ({title}). Free its fingers, and reset"
        return Reading(
            ticks=clock.now(),
            position=[pulses / _OPEN],
            target=None if self._goal is None else [self._goal / _OPEN],
            fault=fault,
        )

    def engage(self) -> None:
        if self._goal is None:
            _check(self._api.set_gripper_mode(0), "enter position mode")
            _check(self._api.set_gripper_enable(True), "enable its motor")
            _check(self._api.set_gripper_speed(self._speed), "take its speed")

    def move(self, position: list[float], velocity: list[float]) -> None:
        goal = round(position[0] * _OPEN)
        if goal != self._goal:
            _check(self._api.set_gripper_position(goal, no_check=True), "move")
            self._goal = goal

    def power_off(self) -> None:
        self._goal = None
        _check(self._api.set_gripper_enable(False), "switch its motor off")

    def recover(self) -> None:
        if self._register(XCONF.ServoConf.ERR_CODE, 1):
            self._goal = None
            self._api.clean_gripper_error()

    def _register(self, address: int, words: int) -> int | None:
        """The SDK's own getters give zero for a failed read, if the arm has an error."""
        reply = self._api.core.gripper_modbus_r16s(address, words)
        if reply[0] not in _ANSWERED or len(reply) != 5 + 2 * words:
            return None
        return int.from_bytes(bytes(reply[5:]), "big", signed=True)

"""An xArm's control box: its command port, its timestamped reports, and the gripper's registers."""

import struct
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from robot_io.hal import clock
from robot_io_drivers.common.arm_controller.emulator import Client, ControllerEmulator
from robot_io_drivers.common.finger_motors import FingerMotors

_COMMANDS = 10502  # a real one takes commands on 502, which only root may bind
_REPORTS = 30000
_REPORT = struct.Struct("<7f56x7f7f56x7f528x")
_VERSION = 1
_ENABLE = 11
_SET_STATE = 12
_GET_STATE = 13
_GET_ERROR = 15
_CLEAR_ERROR = 16
_CLEAR_WARNING = 17
_SET_MODE = 19
_SERVO = 29
_TOOL_PORT = 124
_READY = 2
_STOPPED = 4
_MODE_CHANGED = 5
_HAS_ERROR = 0x40
_NOT_READY = 0x10
_INVALID = 0x08
_G_ERROR = 15
_G_ENABLE = 256
_G_CLEAR = 265
_G_SPEED = 771
_G_GOAL = 1792
_G_POSITION = 1794
_OPEN = 850
_PULSES_PER_TURN = 20
_EMERGENCY_STOP = 1
_NO_GRIPPER = 19
_PAST_A_LIMIT = 23
_TURN = (-360, 360)
_SHOULDER = (-117, 116)
_ELBOW = (-219, 10)
_WRIST = (-97, 180)
_RANGES = {
    5: np.radians([_TURN, _SHOULDER, _ELBOW, _WRIST, _TURN]),
    6: np.radians([_TURN, _SHOULDER, _ELBOW, _TURN, _WRIST, _TURN]),
    7: np.radians([_TURN, _SHOULDER, _TURN, (-6, 225), _TURN, _WRIST, _TURN]),
}


class XarmEmulator(ControllerEmulator):
    """An arm of the 1305 series, whose joints have the narrowest ranges."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **ControllerEmulator.faults_known,
        "error": "The arm stops with error VALUE (default 31, a collision), until that is cleared.",
        "estop": "Its emergency stop is pressed.",
        "gripper_error": "The gripper stops with error VALUE (default 11), until that is cleared.",
        "gripper_unplug": "The gripper does not answer, which is the arm's error 19.",
    }
    ports = (_COMMANDS, _REPORTS)
    period = 0.004

    def open(self) -> dict[str, Any]:
        gripper = self.part("gripper")
        self._gripper = gripper
        self._fingers = FingerMotors(self.world.joints(gripper.joints)) if gripper else None
        self._registers = {_G_ERROR: 0, _G_ENABLE: 0, _G_SPEED: 1500}
        self._state = _STOPPED
        self._mode = 0
        self._error = 0
        self._is_enabled = False
        self._report = b""
        return super().open() | {"port": _COMMANDS}

    def receive(self, client: Client) -> None:
        for request in client.messages(6, lambda data: 6 + int.from_bytes(data[4:6], "big")):
            reply = self._answer(request[6], request[7:])
            status = 0
            if self._error:
                status |= _HAS_ERROR
            if self._state != _READY:
                status |= _NOT_READY
            if reply is None:
                status |= _INVALID
            body = bytes([request[6], status]) + (reply or b"")
            client.send(request[:4] + struct.pack(">H", len(body)) + body)

    def cycle(self) -> None:
        code = round(self.faults.value("error", 31)) % 256
        if self.faults.take("error") or "estop" in self.faults:
            self._fail(_EMERGENCY_STOP if "estop" in self.faults else code)
        code = round(self.faults.value("gripper_error", 11)) % 128
        if self._fingers:
            if self.faults.take("gripper_error"):
                self._registers |= {_G_ERROR: code, _G_ENABLE: 0}
                self._fingers.halt()
            self._fingers.tick(clock.now())
        if self._state != _READY:
            self.motors.halt()
        joints = self.motors.joints
        numbers = np.zeros((4, 7))
        rows = (self.motors.setpoint, joints.position, joints.velocity, joints.effort)
        numbers[:, : len(self.arm.joints)] = rows
        microseconds = round(self.seconds * 1e6)
        state = self._mode << 4 | self._state
        header = struct.pack(">IQBH17x", 32 + _REPORT.size, microseconds, state, 0)
        self._report = header + _REPORT.pack(*numbers.ravel())

    def publish(self) -> None:
        for client in self.clients_on(_REPORTS):
            client.send(self.apply_faults(client, self._report, self._report[4:]))

    def _fail(self, code: int) -> None:
        self._error = code
        self._state = _STOPPED
        self._mode = 0
        self._is_enabled = False

    def _answer(self, function: int, body: bytes) -> bytes | None:
        count = len(self.arm.joints)
        if function == _VERSION:
            return f"{count},{count},XS1305,AC1305,v2.5.0".encode().ljust(40, b"\0")
        if function == _GET_STATE:
            return bytes([self._state])
        if function == _GET_ERROR:
            return bytes([self._error, 0])
        if function == _TOOL_PORT:
            return self._ask_gripper(body)
        if function == _ENABLE:
            self._is_enabled = bool(body[1]) and not self._error
            self._state = _MODE_CHANGED
        elif function == _SET_MODE:
            self._mode = body[0] % 16
            self._state = _MODE_CHANGED
        elif function == _SET_STATE:
            self._state = _READY if body[0] == 0 and self._is_enabled else _STOPPED
        elif function == _CLEAR_ERROR:
            self._error = _EMERGENCY_STOP if "estop" in self.faults else 0
        elif function == _SERVO:
            if self._state == _READY and self._mode == 1:
                self._servo(np.array(struct.unpack_from(f"<{count}f", body)))
        elif function != _CLEAR_WARNING:
            return None
        return b""

    def _servo(self, goal: np.ndarray) -> None:
        lower, upper = _RANGES[len(goal)].T
        if ((lower <= goal) & (goal <= upper)).all():
            self.motors.goal = goal
        else:
            self._fail(_PAST_A_LIMIT)

    def _ask_gripper(self, request: bytes) -> bytes:
        """Modbus RTU with no checksum, after the number of the bus."""
        if not (self._gripper and self._fingers) or "gripper_unplug" in self.faults:
            self._fail(_NO_GRIPPER)
            return request[:1]
        function, address, words = struct.unpack_from(">BHH", request, 2)
        joint = self._gripper.model_joints[0]
        registers = self._registers
        closed, opened = joint.stroke
        pulse = (opened - closed) / _OPEN
        if function == 3:
            registers[_G_POSITION] = round((self._fingers.joints.position[0] - closed) / pulse)
            value = registers.get(address, 0).to_bytes(2 * words, "big", signed=True)
            reply = request[:3] + bytes([2 * words]) + value
            return self.apply_faults(_TOOL_PORT, reply, reply[:-1]) or request[:1]
        registers[address] = int.from_bytes(request[8:], "big", signed=True)
        if address == _G_CLEAR:
            registers[_G_ERROR] = 0
        elif address == _G_GOAL and registers[_G_ENABLE] and not registers[_G_ERROR]:
            speed = registers[_G_SPEED] / 60 * _PULSES_PER_TURN * pulse
            self._fingers.go(closed + registers[address] * pulse, speed)
        return request[:7]

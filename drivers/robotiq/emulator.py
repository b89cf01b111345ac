"""A Robotiq gripper on a pty. It starts activated, as one that has been left powered is."""

from collections.abc import Mapping
from typing import Any, ClassVar

from robot_io.emulation import SerialEmulator
from robot_io.hal import clock
from robot_io_drivers.common import modbus
from robot_io_drivers.common.finger_motors import FingerMotors

_OUTPUTS = 1000
_INPUTS = 2000
_R_ACT = 1 << 0
_R_GTO = 1 << 3
_RESET = 0
_ACTIVATING = 1
_ACTIVE = 3
_IN_MOTION, _MET_OPENING, _MET_CLOSING, _AT_REQUEST = range(4)
_NEEDS_ACTIVATION = 0x07
_OVERHEATED = 0x08
_SILENCE = 0x09
_OPEN = 3  # it takes requests from 0 to 255, but its fingers go no further than these two
_CLOSED = 230
_SLOWEST = 53  # counts a second: 20 mm/s over 85 mm
_FASTEST = 400  # 150 mm/s
_NEAR = 3  # counts
_STILL = 10  # counts a second


class RobotiqEmulator(SerialEmulator):
    """A 2F-85, whatever `counts` the station believes in."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **SerialEmulator.faults_known,
        "power_cycle": "It loses its activation.",
        "error": "It stops with the fault VALUE (default 14, too much current) until it is reset.",
    }

    def open(self) -> dict[str, Any]:
        device = self.devices[0]
        options = self.options[device.name]
        self.baud = options.baud
        closed, self._open_position = device.model_joints[0].stroke
        self._per_count = (closed - self._open_position) / (_CLOSED - _OPEN)
        self._motors = FingerMotors(self.world.joints(device.joints))
        self._server = modbus.Server(options.id, self._read, self._write)
        self._command = bytearray([_R_ACT, 0, 0, 0, 0, 0])
        self._stage = _ACTIVE
        self._fault = 0
        self._received_at = clock.now()
        self._sweep: list[int] = []
        return super().open()

    def receive(self, data: bytes) -> None:
        self._take_faults()
        replies = self._server.replies(data)
        if replies:
            self._received_at = clock.now()
            self.send(*replies, delay=0.0005)

    def tick(self, now: int) -> int:
        self._take_faults()
        if self._stage == _ACTIVATING and not self._motors.is_running:
            if self._sweep:
                self._go(self._sweep.pop(0), 255)
            elif self._is_still():
                self._stage = _ACTIVE
        return self._motors.tick(clock.now())

    def _take_faults(self) -> None:
        code = round(self.faults.value("error", 14)) % 16
        if self.faults.take("error"):
            self._fault = code
            self._motors.halt()
        if self.faults.take("power_cycle"):
            self._write(_OUTPUTS, bytes(6))

    def _read(self, address: int, count: int) -> bytes:
        flags, _, _, goal, _, _ = self._command
        position = round(
            _OPEN + (self._motors.joints.position[0] - self._open_position) / self._per_count
        )
        position = min(max(position, 0), 255)
        motion = _IN_MOTION
        if flags & _R_GTO and not self._motors.is_running and self._is_still():
            contact = _MET_CLOSING if goal > position else _MET_OPENING
            motion = _AT_REQUEST if abs(_reachable(goal) - position) <= _NEAR else contact
        fault = self._fault
        if not fault and clock.now() - self._received_at > clock.SECOND:
            fault = _SILENCE
        flags = flags & (_R_ACT | _R_GTO) | self._stage << 4 | motion << 6
        status = bytes([flags, 0, fault, goal, position, 0]).ljust(16, b"\0")
        return status[_span(address - _INPUTS, 2 * count, len(status))]

    def _write(self, address: int, data: bytes) -> None:
        was_active = self._command[0] & _R_ACT
        self._command[_span(address - _OUTPUTS, len(data), len(self._command))] = data
        flags, _, _, goal, speed, _ = self._command
        if not flags & _R_ACT:
            self._stage = _RESET
            self._fault = _NEEDS_ACTIVATION if flags & _R_GTO else 0
            self._motors.halt()
        elif not was_active:
            self._stage = _ACTIVATING
            self._fault = 0
            self._sweep = [0, 255, 0]
        elif self._stage == _ACTIVE and self._fault < _OVERHEATED:
            if flags & _R_GTO:
                self._go(goal, speed)
            else:
                self._motors.halt()

    def _go(self, count: int, speed: int) -> None:
        counts_a_second = _SLOWEST + (_FASTEST - _SLOWEST) * speed / 255
        goal = self._open_position + (_reachable(count) - _OPEN) * self._per_count
        self._motors.go(goal, counts_a_second * self._per_count)

    def _is_still(self) -> bool:
        return abs(self._motors.joints.velocity[0] / self._per_count) < _STILL


def _reachable(count: int) -> int:
    return min(max(count, _OPEN), _CLOSED)


def _span(register: int, size: int, available: int) -> slice:
    if register < 0 or 2 * register + size > available:
        raise LookupError
    return slice(2 * register, 2 * register + size)

"""A YAM's seven Damiao motors: their PD loops, registers, errors and time-outs."""

import math
import struct
from typing import Any, ClassVar, NamedTuple

from robot_io.emulation import Joints
from robot_io.hal import clock
from robot_io_drivers.common.can_emulator import CanEmulator

_STIFFEST = (25_000.0, 150.0)  # the world's fingers lack the rotor's inertia, which bears more
_DAMPING = 1.0
_OFF = 0
_ON = 1
_HOT_COIL = 0xC
_TIMED_OUT = 0xD
_TIMEOUT = 9
_MODE = 10
_VERSION = 14
_SERIAL = 15
_PMAX = 21
_VMAX = 22
_TMAX = 23
_TIMEOUT_STEP = 50_000  # ns
_SERVICE = struct.Struct("<HBB4s")
_FINGER_TURN = -136.875  # radians of the motor for a metre of one finger


class _Goal(NamedTuple):
    """A command of the MIT mode."""

    position: float = 0.0
    velocity: float = 0.0
    kp: float = 0.0
    kd: float = 0.0
    torque: float = 0.0


class _Motor:
    """Its frames are scaled by its own registers, which it lets be written only while it is off.

    Until it is first enabled, its joint stays where it is, as if propped up.
    """

    def __init__(self, number: int, joint: Joints, gear: float = 1, zero: float = 0) -> None:
        self.id = number
        self.joint = joint
        self.gear = gear
        self.zero = zero
        speed, torque = (10, 28) if number <= 3 else (30, 10)  # a DM4340, or a DM4310
        self.registers = {
            _TIMEOUT: struct.pack("<I", 8000),
            _MODE: struct.pack("<I", 1),
            _VERSION: b"5017",
            _SERIAL: struct.pack("<I", 4300 + number),
            _PMAX: struct.pack("<f", 12.5),
            _VMAX: struct.pack("<f", speed),
            _TMAX: struct.pack("<f", torque),
        }
        self.state = _OFF
        self.command = _Goal()
        self.commanded_at = 0

    def handle_command(self, data: bytes, now: int) -> None:
        self.commanded_at = now
        special = data[7] if data[:7] == b"\xff" * 7 else None
        if special == 0xFC:
            self.set_state(self.state or _ON)
        elif special == 0xFD:
            self.set_state(_OFF if self.state == _ON else self.state)
        elif special == 0xFB:
            self.set_state(_OFF)
        else:
            before = self.command
            self.command = self._goal(data)
            if self.state == _ON and self.command != before:
                self.set_state(_ON)

    def set_state(self, state: int) -> None:
        self.state = state
        gear = self.gear
        idle = _Goal(kd=_DAMPING if state == _TIMED_OUT else 0.0)
        command = self.command if state == _ON else idle
        self.joint.drive(
            kp=min(command.kp * gear**2, _STIFFEST[0]),
            kd=min(command.kd * gear**2, _STIFFEST[1]),
            position=(command.position - self.zero) / gear,
            velocity=command.velocity / gear,
            effort=command.torque * gear,
        )

    def check_timeout(self, now: int) -> None:
        timeout = int.from_bytes(self.registers[_TIMEOUT], "little") * _TIMEOUT_STEP
        if self.state == _ON and 0 < timeout < now - self.commanded_at:
            self.set_state(_TIMED_OUT)

    def reply(self) -> bytes:
        joint = self.joint
        gear = self.gear
        angle = self._count(self.zero + joint.position.item() * gear, _PMAX, 0xFFFF)
        speed = self._count(joint.velocity.item() * gear, _VMAX, 0xFFF)
        effort = joint.effort.item() / gear if self.state == _ON else 0.0
        torque = self._count(effort, _TMAX, 0xFFF)
        motion = angle >> 8, angle & 0xFF, speed >> 4, (speed & 0xF) << 4 | torque >> 8
        return bytes([self.state << 4 | self.id, *motion, torque & 0xFF, 36, 31])

    def _goal(self, data: bytes) -> _Goal:
        return _Goal(
            position=self._value(data[0] << 8 | data[1], _PMAX, 0xFFFF),
            velocity=self._value(data[2] << 4 | data[3] >> 4, _VMAX, 0xFFF),
            kp=((data[3] & 0xF) << 8 | data[4]) * 500 / 0xFFF,
            kd=(data[5] << 4 | data[6] >> 4) * 5 / 0xFFF,
            torque=self._value((data[6] & 0xF) << 8 | data[7], _TMAX, 0xFFF),
        )

    def _value(self, count: int, register: int, full: int) -> float:
        (limit,) = struct.unpack("<f", self.registers[register])
        return (2 * count / full - 1) * limit

    def _count(self, value: float, register: int, full: int) -> int:
        (limit,) = struct.unpack("<f", self.registers[register])
        return min(max(int((value / limit + 1) / 2 * full), 0), full)  # a reading saturates


class YamEmulator(CanEmulator):
    """Seven motors on one bus. A motor sends only in reply to a frame."""

    faults_known: ClassVar = {
        **CanEmulator.faults_known,
        "cut": "The cable is cut before motor VALUE (default 4).",
        "overheat": "Motor VALUE (default 2) overheats, and lets go.",
        "power": "Motor VALUE (default 2) restarts, as after a brown-out.",
    }

    def open(self) -> dict[str, Any]:
        self.motors: dict[int, _Motor] = {}
        for device in self.devices:
            joints = [self.world.joints([name]) for name in device.joints]
            if device.kind == "gripper":
                zero = self.options[device.name].closed_at
                self.motors[7] = _Motor(7, joints[0], _FINGER_TURN, zero)
            else:
                self.motors |= {n: _Motor(n, joint) for n, joint in enumerate(joints, 1)}
                self.motors[3].zero = -math.tau  # a motor can wake up a whole turn out
        return super().open()

    def receive(self, frames: list[tuple[int, bytes]], now: int) -> int:
        for fault, state in (("overheat", _HOT_COIL), ("power", _OFF)):
            motor = self.motors.get(round(self.faults.value(fault, 2)))
            if self.faults.take(fault) and motor:
                motor.set_state(state)
        reach = self.faults.value("cut", 4) if "cut" in self.faults else math.inf
        for identifier, data in frames:
            number, action, address, value = _SERVICE.unpack(data.ljust(8, b"\0"))
            is_service = identifier == 0x7FF
            motor = self.motors.get(number if is_service else identifier)
            if motor is None or motor.id >= reach:
                continue
            if not is_service:
                motor.handle_command(data, now)
            elif action == 0x55 and motor.state != _ON:
                motor.registers[address] = value
            if is_service and action != 0xCC:
                answer = _SERVICE.pack(number, action, address, motor.registers.get(address, b""))
            else:
                answer = motor.reply()
            self.send(0x10 + motor.id, answer)
        for motor in self.motors.values():
            motor.check_timeout(now)
        return clock.NEVER

"""An RH56 hand on a pty: a table of registers, some of which move fingers."""

import struct
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from robot_io.emulation import SerialEmulator
from robot_io.hal import clock
from robot_io_drivers.common.finger_motors import FingerMotors
from robot_io_drivers.common.framing import Framer
from robot_io_drivers.inspire.fingers import Fingers

_CLEAR_ERROR = 1004
_ANGLE_SET = 1486
_SPEED_SET = 1522
_ANGLE_ACT = 1546
_ERROR = 1606
_TEMP = 1618
_READ = 0x11
_WRITE = 0x12
_STROKE_TIME = 0.6  # seconds, at full speed
_STALL_TIME = clock.SECOND // 2
_STALL_GAP = 30  # of 1000


class InspireEmulator(SerialEmulator):
    """A finger that is blocked stalls, and then obeys nothing until its error is cleared."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **SerialEmulator.faults_known,
        "error": "Channel VALUE (default 3, the index finger) stalls until it is reset.",
        "heat": "Its motors are at VALUE (default 80) °C.",
        "heat_spike": "One reading of the temperatures is VALUE (default 95) °C.",
    }

    def open(self) -> dict[str, Any]:
        device = self.devices[0]
        options = self.options[device.name]
        self.baud = options.baud
        self._unit = options.id
        joints = Fingers(device, options.fingers).joints
        modelled = dict(zip(device.joints, device.model_joints, strict=True))
        self._bent = np.array([modelled[joint].upper for joint in joints])
        self._straight = np.array([modelled[joint].lower for joint in joints])
        self._motors = FingerMotors(self.world.joints(joints))
        self._framer = request_framer()
        self._table = bytearray(2048)
        self._errors = np.frombuffer(self._table, np.uint8, 6, _ERROR)
        self._free_at = np.zeros(6, np.int64)
        struct.pack_into("<6H", self._table, _SPEED_SET, *[1000] * 6)
        return super().open()

    def receive(self, data: bytes) -> None:
        for request in self._framer.feed(data):
            unit, _, command, address = struct.unpack_from("<BBBH", request, 2)
            given = request[7:-1]
            size = given[0] if command == _READ else len(given)
            fits = size <= 252 and address + size <= len(self._table)
            if unit == self._unit and fits and command in (_READ, _WRITE):
                self._watch_motors()
                if command == _READ:
                    answer = self._read(address, size)
                else:
                    answer = self._write(address, given)
                body = struct.pack("<BBBH", unit, len(answer) + 3, command, address) + answer
                self.send(b"\x90\xeb" + body + bytes([sum(body) % 256]), delay=0.0005)

    def tick(self, now: int) -> int:
        return self._motors.tick(now)

    def _angles(self, positions: np.ndarray) -> np.ndarray:
        return 1000 * (positions - self._bent) / (self._straight - self._bent)

    def _watch_motors(self) -> None:
        now = clock.now()
        joints = self._motors.joints
        gap = np.abs(self._angles(self._motors.goal) - self._angles(joints.position))
        self._free_at[~joints.blocked | (gap < _STALL_GAP)] = now
        stalling = (now - self._free_at > _STALL_TIME) & (self._errors == 0)
        channel = round(self.faults.value("error", 3)) % 6
        stalling[channel] |= self.faults.take("error")
        if stalling.any():
            self._errors[stalling] |= 1
            self._go(np.where(stalling, joints.position, self._motors.goal))

    def _read(self, address: int, size: int) -> bytes:
        degrees = self.faults.value("heat", 80) if "heat" in self.faults else 35
        spike = self.faults.value("heat_spike", 95)
        if address == _TEMP and self.faults.take("heat_spike"):
            degrees = spike
        struct.pack_into("6B", self._table, _TEMP, *[round(degrees) % 256] * 6)
        angles = self._angles(self._motors.joints.position).round().clip(0, 1000).astype(int)
        struct.pack_into("<6h", self._table, _ANGLE_ACT, *angles)
        return bytes(self._table[address : address + size])

    def _write(self, address: int, data: bytes) -> bytes:
        if address == _CLEAR_ERROR:
            self._errors[:] = 0
        is_goal = _ANGLE_SET <= address < _ANGLE_SET + 12
        if is_goal:
            struct.pack_into("<6h", self._table, _ANGLE_SET, *[-1] * 6)
        self._table[address : address + len(data)] = data
        if is_goal:
            angles = np.array(struct.unpack_from("<6h", self._table, _ANGLE_SET))
            obeys = (angles >= 0) & (angles <= 1000) & (self._errors == 0)
            goal = self._bent + angles / 1000 * (self._straight - self._bent)
            self._go(np.where(obeys, goal, self._motors.goal))
        return b"\x01"

    def _go(self, goal: np.ndarray) -> None:
        shares = np.array(struct.unpack_from("<6h", self._table, _SPEED_SET)) / 1000
        self._motors.go(goal, shares * (self._bent - self._straight) / _STROKE_TIME)


def request_framer() -> Framer:
    return Framer(b"\xeb\x90", _size, _has_its_checksum)


def _size(start: bytes) -> int:
    return 5 + (start[3] if len(start) > 3 else 0)


def _has_its_checksum(frame: bytes) -> bool:
    return len(frame) > 8 and sum(frame[2:-1]) % 256 == frame[-1]

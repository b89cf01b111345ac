"""The frames of Damiao's motors in their MIT mode. Units are radians, seconds and N m."""

import struct
from typing import NamedTuple

MAX_ANGLE = 12.5
MAX_KP = 500.0
MAX_KD = 5.0
REPLY_OFFSET = 16
"""A YAM's motors answer on their own ID plus this."""
SERVICE_ID = 0x7FF
"""For polls and registers. The motor's ID is in the data."""
POLL = 0xCC
READ = 0x33
WRITE = 0x55
ENABLE = b"\xff" * 7 + b"\xfc"
DISABLE = b"\xff" * 7 + b"\xfd"
CLEAR = b"\xff" * 7 + b"\xfb"
TIMEOUT = 9
MODE = 10
ANGLE_RANGE = 21
SPEED_RANGE = 22
TORQUE_RANGE = 23
FIRMWARE = 14
SERIAL = 15
TIMEOUT_UNIT = 50e-6
OFF = 0
ON = 1
TIMED_OUT = 0xD
ERRORS = {
    0x8: "has too high a voltage",
    0x9: "has too low a voltage",
    0xA: "has drawn too much current",
    0xB: "has an overheated drive",
    0xC: "has an overheated coil",
    TIMED_OUT: "had no command for 400 ms, and let go",
    0xE: "is overloaded",
}
SERVICE = struct.Struct("<HBB4s")


class Model(NamedTuple):
    """A model of motor, with the speed and torque that its frames span."""

    name: str
    speed: float
    torque: float

    @property
    def registers(self) -> dict[int, bytes]:
        """What a motor must hold, for its frames to mean what they do here."""
        ranges = {ANGLE_RANGE: MAX_ANGLE, SPEED_RANGE: self.speed, TORQUE_RANGE: self.torque}
        return {MODE: struct.pack("<I", 1)} | {r: struct.pack("<f", v) for r, v in ranges.items()}


DM4340 = Model("DM4340", 10, 28)
DM4310 = Model("DM4310", 30, 10)
YAM = (DM4340,) * 3 + (DM4310,) * 4
"""By ID, from 1. The last is the gripper."""
GRIPPER_GEAR = -6.57 / 0.048
"""The linear gripper's motor turns this many radians for a metre of one finger's opening."""


class Command(NamedTuple):
    """A command of the MIT mode: a PD setpoint and a feed-forward torque."""

    position: float = 0.0
    velocity: float = 0.0
    kp: float = 0.0
    kd: float = 0.0
    torque: float = 0.0

    def pack(self, model: Model) -> bytes:
        return _pack(self, _command_fields(model)).to_bytes(8, "big")


class Reply(NamedTuple):
    """A motor's answer to a command or a poll. `state` is OFF, ON or one of ERRORS."""

    state: int
    position: float
    velocity: float
    torque: float
    drive_temperature: int
    coil_temperature: int


class Register(NamedTuple):
    """A motor's answer to the reading or writing of a register."""

    address: int
    value: bytes


def service(motor: int, action: int, address: int = 0, value: bytes = b"") -> bytes:
    return SERVICE.pack(motor, action, address, value)


def parse(data: bytes, motor: int, model: Model) -> Reply | Register | None:
    """Both kinds of answer come on one ID. A register's would read as an angle of -12.5."""
    if len(data) != 8 or data[0] & 0xF != motor:
        return None
    sender, action, address, value = SERVICE.unpack(data)
    if sender == motor and action in (READ, WRITE):
        return Register(address, value)
    position, velocity, torque = _unpack(int.from_bytes(data[1:6], "big"), _reply_fields(model))
    return Reply(data[0] >> 4, position, velocity, torque, data[6], data[7])


_Fields = tuple[tuple[float, float, int], ...]
"""The lowest value, the highest, and the bits, from the most significant field down."""


def _reply_fields(model: Model) -> _Fields:
    speed = model.speed
    torque = model.torque
    return (-MAX_ANGLE, MAX_ANGLE, 16), (-speed, speed, 12), (-torque, torque, 12)


def _command_fields(model: Model) -> _Fields:
    angle, speed, torque = _reply_fields(model)
    return angle, speed, (0, MAX_KP, 12), (0, MAX_KD, 12), torque


def _pack(values: tuple[float, ...], fields: _Fields) -> int:
    packed = 0
    for value, (low, high, bits) in zip(values, fields, strict=True):
        count = (min(max(value, low), high) - low) * (2**bits - 1) / (high - low)
        packed = packed << bits | int(count)
    return packed


def _unpack(packed: int, fields: _Fields) -> list[float]:
    values: list[float] = []
    for low, high, bits in reversed(fields):
        packed, count = divmod(packed, 2**bits)
        values.insert(0, low + count * (high - low) / (2**bits - 1))
    return values

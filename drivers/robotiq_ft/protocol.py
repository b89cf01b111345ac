"""The FT 300's stream, and the Modbus register that starts it."""

import struct

from robot_io_drivers.common import modbus
from robot_io_drivers.common.framing import Framer

BAUD = 19200
UNIT = 9
RATE = 100
STREAM_REGISTER = 410
START = b"\x02\x00"
STOP = b"\xff" * 50
HEADER = b"\x20\x4e"
BODY = struct.Struct("<6h")
FRAME_SIZE = len(HEADER) + BODY.size + 2
COUNTS = (100,) * 3 + (1000,) * 3
"""For one N, and one N m."""
FIRMWARE = 500
SERIAL = 510


def firmware(registers: bytes) -> str:
    return "{}-{}.{}.{}".format(registers[:3].decode(errors="replace"), *registers[3:6])


def serial_number(registers: bytes) -> str:
    """Three letters, and a number whose low half comes first."""
    low, high = struct.unpack_from(">2H", registers, 4)
    number = high << 16 | low
    return f"{registers[:3].decode(errors='replace')}-{number:04}" if number else ""


def framer() -> Framer:
    return Framer(HEADER, FRAME_SIZE, modbus.is_valid)


def parse(frame: bytes) -> list[float]:
    return [n / counts for n, counts in zip(BODY.unpack(frame[2:-2]), COUNTS, strict=True)]

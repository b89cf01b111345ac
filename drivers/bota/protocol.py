"""The binary frames and text commands of Bota's first serial generation."""

import math
import struct

from robot_io_drivers.common.force_stream import Reading
from robot_io_drivers.common.framing import Framer, crc16

BAUD = 460800
BAUD_CODE = 4
HEADER = b"\xaa"
BODY = struct.Struct("<H6fIf")
"""The body is the status, the wrench, microseconds, and the temperature."""
FRAME_SIZE = len(HEADER) + BODY.size + 2
OVER_RANGE = 2
INVALID = 4
UNCALIBRATED = 8
SINC_RATE = 51200
"""Divided by the sinc filter's length, it is the frame rate."""

crc = crc16(0x8408, 0xFFFF)


def framer() -> Framer:
    return Framer(HEADER, FRAME_SIZE, lambda frame: crc(frame[1:-2]) == frame[-2:])


def acknowledgement(command: bytes) -> bytes:
    return b"r,0,%s,0" % command[:1]


def parse(frame: bytes) -> tuple[Reading, int]:
    """The reading, and the sensor's own time in microseconds."""
    status, *values, microseconds, _ = BODY.unpack(frame[1:-2])
    problem = ""
    if status & UNCALIBRATED:
        problem = "the sensor sends raw gauge values, since it has no calibration. Ask Bota for it"
    elif status & (INVALID | OVER_RANGE) == INVALID or not all(map(math.isfinite, values)):
        problem = "the sensor marks its readings as invalid. Check its supply, and replug it"
    return Reading(values, bool(status & OVER_RANGE), problem), microseconds

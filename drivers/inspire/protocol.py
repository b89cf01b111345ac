"""The RH56's serial frames and registers."""

import struct

from robot_io_drivers.common.polled_line import Request

TO_HAND = b"\xeb\x90"
FROM_HAND = b"\x90\xeb"
READ = 0x11
WRITE = 0x12
CLEAR_ERRORS = 1004
GOAL = 1486
FORCE_LIMIT = 1498
SPEED = 1522
ANGLE = 1546
ERRORS = 1606
TEMPERATURE = 1618
SHORTS = struct.Struct("<6h")
OPEN = 1000
UNCHANGED = -1
ERROR_BITS = ("stalled", "too hot", "drawing too much current", "faulty", "not answering the hand")


def frame(header: bytes, unit: int, command: int, address: int, data: bytes) -> bytes:
    body = struct.pack("<BBBH", unit, len(data) + 3, command, address) + data
    return header + body + bytes([sum(body) & 0xFF])


def is_valid(frame: bytes) -> bool:
    return len(frame) > 8 and sum(frame[2:-1]) & 0xFF == frame[-1]


def data_of(frame: bytes) -> bytes:
    return frame[7:-1]


def read(unit: int, address: int, size: int) -> Request:
    reply = frame(FROM_HAND, unit, READ, address, bytes(size))
    return Request(
        frame(TO_HAND, unit, READ, address, bytes([size])), reply[:7], len(reply), is_valid
    )


def write(unit: int, address: int, data: bytes) -> Request:
    reply = frame(FROM_HAND, unit, WRITE, address, b"\x01")
    return Request(frame(TO_HAND, unit, WRITE, address, data), reply, len(reply), is_valid)

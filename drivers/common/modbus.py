"""The part of Modbus RTU that Robotiq's devices use, for both ends of the line."""

import struct
from collections.abc import Callable

from robot_io_drivers.common.framing import Framer, crc16
from robot_io_drivers.common.polled_line import Request

READ_HOLDING = 3
READ_INPUT = 4
WRITE = 16
WRITE_AND_READ = 23
_REFUSED = 0x80
_NO_SUCH_FUNCTION = 1
_NO_SUCH_ADDRESS = 2
_BYTE_COUNT_AT = {WRITE: 6, WRITE_AND_READ: 10}

crc = crc16(0xA001)


def sealed(body: bytes) -> bytes:
    return body + crc(body)


def is_valid(frame: bytes) -> bool:
    return crc(frame[:-2]) == frame[-2:]


def read(unit: int, address: int, count: int) -> Request:
    """The registers are bytes 3 to -2 of the reply."""
    request = sealed(struct.pack(">BBHH", unit, READ_HOLDING, address, count))
    return Request(request, bytes([unit, READ_HOLDING, 2 * count]), 5 + 2 * count, is_valid)


def write(unit: int, address: int, data: bytes) -> Request:
    head = struct.pack(">BBHH", unit, WRITE, address, len(data) // 2)
    return Request(sealed(head + bytes([len(data)]) + data), head, 8, is_valid)


class Server:
    """An emulator's end. `read` and `write` raise LookupError for a register that is not there."""

    def __init__(
        self, unit: int, read: Callable[[int, int], bytes], write: Callable[[int, bytes], None]
    ) -> None:
        self._read = read
        self._write = write
        self._framer = Framer(bytes([unit]), _request_size, is_valid)

    def replies(self, data: bytes) -> list[bytes]:
        return [sealed(request[:1] + self._answer(request)) for request in self._framer.feed(data)]

    def _answer(self, request: bytes) -> bytes:
        function, address, count = struct.unpack_from(">BHH", request, 1)
        if function not in (READ_HOLDING, READ_INPUT, WRITE, WRITE_AND_READ):
            return bytes([function | _REFUSED, _NO_SUCH_FUNCTION])
        try:
            if function == WRITE:
                self._write(address, request[7:-2])
                return request[1:6]
            if function == WRITE_AND_READ:
                self._write(int.from_bytes(request[6:8], "big"), request[11:-2])
            registers = self._read(address, count)
        except LookupError:
            return bytes([function | _REFUSED, _NO_SUCH_ADDRESS])
        return bytes([function, len(registers)]) + registers


def _request_size(start: bytes) -> int:
    at = _BYTE_COUNT_AT.get(start[1]) if len(start) > 1 else None
    if at is None:
        return 8
    return at + 3 + (start[at] if len(start) > at else 0)

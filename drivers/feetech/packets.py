"""The protocol as a servo sees it, written apart from the SDK so that each checks the other."""

from collections.abc import Iterator

from robot_io_drivers.common.framing import Framer

HEADER = b"\xff\xff"
BROADCAST = 0xFE


def packet(servo: int, instruction: int, parameters: bytes) -> bytes:
    """In a reply, the error byte stands where the instruction does."""
    body = bytes([servo, len(parameters) + 2, instruction]) + parameters
    return HEADER + body + bytes([~sum(body) & 0xFF])


def _size(buffer: bytes) -> int:
    return 4 if len(buffer) < 4 or buffer[2] == 0xFF else 4 + buffer[3]  # 0xFF is no ID


def _is_valid(frame: bytes) -> bool:
    return len(frame) >= 6 and sum(frame[2:]) & 0xFF == 0xFF


class Parser:
    """Finds instruction packets in what the host sends."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._framer = Framer(HEADER, _size, _is_valid)

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The ID, instruction and parameters of each valid packet."""
        return ((frame[2], frame[4], frame[5:-1]) for frame in self._framer.feed(data))

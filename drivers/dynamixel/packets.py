"""Protocol 2.0 as a servo sees it, written apart from the SDK so that each checks the other."""

from collections.abc import Iterator, Sequence

from robot_io_drivers.common.framing import Framer

HEADER = b"\xff\xff\xfd\x00"
BROADCAST = 0xFE
STATUS = 0x55
_PATTERN = b"\xff\xff\xfd"
_STUFFED = b"\xff\xff\xfd\xfd"
_LONGEST = 1024


def _entry(value: int) -> int:
    for _ in range(8):
        value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value


_TABLE = [_entry(byte << 8) for byte in range(256)]


def crc(data: bytes, value: int = 0) -> int:
    for byte in data:
        value = (value << 8 & 0xFFFF) ^ _TABLE[value >> 8 ^ byte]
    return value


def packet(servo: int, instruction: int, parameters: bytes) -> bytes:
    body = (bytes([instruction]) + parameters).replace(_PATTERN, _STUFFED)
    head = HEADER + bytes([servo]) + (len(body) + 2).to_bytes(2, "little") + body
    return head + crc(head).to_bytes(2, "little")


def fast_reply(parts: Sequence[bytes], length: int) -> bytes:
    """Each part is an error byte, an ID and data. Each servo adds a CRC of all so far."""
    whole = HEADER + bytes([BROADCAST]) + length.to_bytes(2, "little") + bytes([STATUS])
    value = crc(whole)
    for part in parts:
        value = crc(part, value)
        check = value.to_bytes(2, "little")
        whole += part + check
        value = crc(check, value)
    return whole


def _size(buffer: bytes) -> int:
    """The bytes that a packet needs. Only 7 if this can't be a packet, so that none is awaited."""
    end = 7 + int.from_bytes(buffer[5:7], "little")
    interrupted = buffer.find(HEADER, 1, end - 2) > 0  # stuffing forbids that in a packet
    return 7 if len(buffer) < 7 or interrupted or end > _LONGEST else end


def _is_valid(frame: bytes) -> bool:
    return len(frame) >= 10 and crc(frame[:-2]) == int.from_bytes(frame[-2:], "little")


class Parser:
    """Finds instruction packets in what the host sends."""

    def __init__(self) -> None:
        self._framer = Framer(HEADER, _size, _is_valid)

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The ID, instruction and parameters of each valid packet."""
        for frame in self._framer.feed(data):
            yield frame[4], frame[7], frame[7:-2].replace(_STUFFED, _PATTERN)[1:]

"""Finds checked frames in a stream of bytes."""

from collections.abc import Callable


def crc16(polynomial: int, final_xor: int = 0) -> Callable[[bytes], bytes]:
    """Makes a reflected CRC that starts at 0xFFFF, and is sent low byte first."""
    table = []
    for value in range(256):
        for _ in range(8):
            value = (value >> 1) ^ polynomial if value & 1 else value >> 1
        table.append(value)

    def crc(data: bytes) -> bytes:
        value = 0xFFFF
        for byte in data:
            value = value >> 8 ^ table[(value ^ byte) & 0xFF]
        return (value ^ final_xor).to_bytes(2, "little")

    return crc


class Framer:
    """Splits a stream into frames. A header can occur inside a frame, so after a failed check
    the search moves on by one byte only."""

    def __init__(
        self, header: bytes, size: int | Callable[[bytes], int], is_valid: Callable[[bytes], bool]
    ) -> None:
        """A `size` function gets the bytes from the header on, and says how many it needs."""
        self._header = header
        self._size = size
        self._is_valid = is_valid
        self._buffer = b""
        self._skipped = 0
        self._is_synchronized = False
        self.damaged = 0
        """About how many frames were passed over, between one valid frame and the next."""

    def feed(self, data: bytes) -> list[bytes]:
        buffer = self._buffer + data
        frames = []
        start = 0
        while start + len(self._header) <= len(buffer):
            if buffer.startswith(self._header, start):
                size = self._size if isinstance(self._size, int) else self._size(buffer[start:])
                if start + size > len(buffer):
                    break
                frame = buffer[start : start + size]
                if self._is_valid(frame):
                    frames.append(frame)
                    if self._is_synchronized and self._skipped:
                        self.damaged += max(self._skipped // size, 1)
                    start += size
                    self._skipped = 0
                    self._is_synchronized = True
                    continue
            start += 1
            self._skipped += 1
        self._buffer = buffer[start:]
        return frames

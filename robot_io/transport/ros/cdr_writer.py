"""Writes CDR, the bytes of a ROS message. It needs no ROS."""

import re
import struct
from functools import cache, lru_cache
from typing import Any

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.timing.clock import SECOND

_LITTLE_ENDIAN = b"\0\1\0\0"
_COUNT = struct.Struct("<I").pack
_TIME = struct.Struct("<iI").pack
_PADDING = [bytes(size) for size in range(8)]
_NUMBERS = {"boolean": "?", "float": "<f4", "double": "<f8"}
_NUMBERS |= {f"int{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)}
_NUMBERS |= {f"uint{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)}


@lru_cache(maxsize=1024)
def _text(text: str) -> bytes:
    data = text.encode()
    return _COUNT(len(data) + 1) + data + b"\0"


@lru_cache(maxsize=256)
def _texts(texts: tuple[str, ...]) -> bytes:
    data = _COUNT(len(texts))
    for text in texts:
        data += _PADDING[-len(data) % 4] + _text(text)
    return data


@cache
def _fields(message_type: Any) -> list[tuple[str, str, bool, bool]]:
    """Each field's name and item type, whether it has a count, and whether it has many items."""
    fields = []
    for name, text in message_type.get_fields_and_field_types().items():
        is_sequence = text.startswith("sequence")
        item = re.findall(r"[\w/]+", text.removeprefix("sequence"))[0]
        fields.append((name, item, is_sequence, is_sequence or text.endswith("]")))
    return fields


class CdrWriter:
    """Takes a message's fields in their order, and aligns each."""

    def __init__(self) -> None:
        self._data = bytearray()

    def finish(self) -> bytes:
        """The message. The writer is then ready for the next."""
        message = _LITTLE_ENDIAN + self._data
        self._data.clear()
        return message

    def add(self, alignment: int, part: bytes) -> None:
        data = self._data
        data += _PADDING[-len(data) % alignment]
        data += part

    def count(self, number: int) -> None:
        self.add(4, _COUNT(number))

    def time(self, nanoseconds: int) -> None:
        self.add(4, _TIME(*divmod(nanoseconds, SECOND)))

    def header(self, nanoseconds: int, frame: str) -> None:
        self.add(4, _TIME(*divmod(nanoseconds, SECOND)) + _text(frame))

    def text(self, text: str) -> None:
        self.add(4, _text(text))

    def texts(self, texts: tuple[str, ...]) -> None:
        self.add(4, _texts(texts))

    def blob(self, data: bytes) -> None:
        """A uint8[]."""
        self.count(len(data))
        self._data += data

    def doubles(self, *arrays: Vector | None) -> None:
        """A float64[] for each. None is an empty one."""
        for values in arrays:
            count = 0 if values is None else len(values)
            self.add(4, _COUNT(count))
            if count:
                self.add(8, np.asarray(values, "<f8").tobytes())

    def message(self, message: Any) -> None:
        """Every field of an rclpy message."""
        for name, item, is_sequence, is_many in _fields(message.__class__):
            value = getattr(message, name)
            values = value if is_many else [value]
            if is_sequence:
                self.count(len(values))
            if len(values):
                self._items(item, values)

    def _items(self, item: str, values: Any) -> None:
        if item in _NUMBERS:
            numbers = np.asarray(values, _NUMBERS[item])
            self.add(numbers.itemsize, numbers.tobytes())
        elif item == "octet":
            self._data += b"".join(values)
        elif item == "string":
            for text in values:
                self.text(text)
        else:
            for message in values:
                self.message(message)

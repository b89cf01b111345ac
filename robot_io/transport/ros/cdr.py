"""ROS messages as a bag stores them: CDR bytes, and the text of their definition."""

import importlib
import re
import struct
from functools import cache
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message as deserialize
from rclpy.serialization import serialize_message

from robot_io.errors import InputError

__all__ = ["definition", "deserialize", "message_class", "serialize", "type_name"]


_SIZES = {"boolean": 1, "octet": 1, "float": 4, "double": 8}
_SIZES |= {f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)}
_LENGTH = struct.Struct("<I").unpack_from
_HEADER = 4


def serialize(message: Any) -> bytes:
    """rclpy leaves room to align each empty array of doubles, which CDR does not do. That room
    comes out as stray bytes at the end, and strict readers refuse the message for them."""
    data = serialize_message(message)
    return data[: _HEADER + _skip(data, 0, _layout(message.__class__))]


@cache
def _layout(message_type: Any) -> tuple[tuple[int | None, Any], ...]:
    """Each field's count, or None for a sequence; and its size, layout, or None for a string."""
    fields = []
    for text in message_type.get_fields_and_field_types().values():
        kind = re.findall(r"[\w/]+", text.removeprefix("sequence"))[0]
        count = int(text.partition("[")[2][:-1] or 1)
        item = _layout(message_class(kind)) if "/" in kind else _SIZES.get(kind)
        fields.append((None if text.startswith("sequence") else count, item))
    return tuple(fields)


def _skip(data: bytes, offset: int, layout: tuple) -> int:
    for count, item in layout:
        if count is None:
            offset += -offset % 4 + 4
            (count,) = _LENGTH(data, offset)  # the header is as long as a length
        if type(item) is int:
            offset += count and -offset % item + count * item
            continue
        for _ in range(count):
            if item:
                offset = _skip(data, offset, item)
            else:
                offset += -offset % 4 + 4
                offset += _LENGTH(data, offset)[0]
    return offset


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def message_class(name: str) -> Any:
    """From `package/msg/Type` or `package/Type`."""
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


@cache
def definition(message_type: Any) -> str:
    """In MCAP's `ros2msg` form: the type's own text, then that of each type within it."""
    types = [message_type]
    text = ""
    for current in types:
        package, _, kind = type_name(current).split("/")
        if current is not message_type:
            text += f"\n{'=' * 80}\nMSG: {package}/{kind}\n"
        module = Path(str(importlib.import_module(package).__file__))
        files = (prefix / "share" / package / "msg" / f"{kind}.msg" for prefix in module.parents)
        if not (file := next((file for file in files if file.is_file()), None)):
            raise InputError(f"{package} does not install {kind}.msg, which a bag must hold.")
        text += file.read_text("utf-8")
        for field in current.get_fields_and_field_types().values():
            for nested in map(message_class, re.findall(r"\w+/\w+", field)):
                if nested not in types:
                    types.append(nested)
    return text

"""ROS messages as a bag stores them: CDR bytes, and the text of their definition."""

import importlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message as deserialize

from robot_io.errors import InputError
from robot_io.transport.ros.cdr_writer import CdrWriter
from robot_io.transport.ros.dds import type_name

__all__ = ["definition", "deserialize", "message_class", "serialize", "type_name"]


def serialize(message: Any) -> bytes:
    """Not by rclpy, which leaves stray bytes at the end for each empty array of doubles. Strict
    readers refuse a message for those."""
    writer = CdrWriter()
    writer.message(message)
    return writer.finish()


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
        file = next(filter(Path.is_file, files), None)
        if file is None:
            raise InputError(f"{package} does not install {kind}.msg, which a bag must hold.")
        text += file.read_text("utf-8")
        for field in current.get_fields_and_field_types().values():
            for nested in map(message_class, re.findall(r"\w+/\w+", field)):
                if nested not in types:
                    types.append(nested)
    return text

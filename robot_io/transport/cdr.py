"""ROS messages as a bag stores them: CDR bytes, and the text of their definition."""

import importlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message as deserialize
from rclpy.serialization import serialize_message as serialize

__all__ = ["definition", "deserialize", "message_class", "serialize", "type_name"]


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def message_class(name: str) -> Any:
    """From `package/msg/Type` or `package/Type`."""
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


@cache
def definition(message_type: Any) -> str:
    """In MCAP's `ros2msg` form: the type's own text, then that of each type within it."""
    types, text = [message_type], ""
    for current in types:
        package, _, kind = type_name(current).split("/")
        if current is not message_type:
            text += f"\n{'=' * 80}\nMSG: {package}/{kind}\n"
        module = Path(str(importlib.import_module(package).__file__))
        files = (prefix / "share" / package / "msg" / f"{kind}.msg" for prefix in module.parents)
        text += next(file for file in files if file.is_file()).read_text("utf-8")
        for field in current.get_fields_and_field_types().values():
            for nested in map(message_class, re.findall(r"\w+/\w+", field)):
                if nested not in types:
                    types.append(nested)
    return text

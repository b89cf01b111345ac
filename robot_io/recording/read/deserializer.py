"""Deserializes any topic's messages by the definitions in its bag, so nothing need be installed."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from robot_io.errors import InputError
from robot_io.recording.format import images
from robot_io.recording.format.metadata import Channel

CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
_CONTROLLER_STATE_START = """std_msgs/Header header
string[] joint_names
trajectory_msgs/JointTrajectoryPoint reference
trajectory_msgs/JointTrajectoryPoint feedback
"""
"""Every version of it begins so, and Humble's bags do not say which version they hold."""
_TYPE_NAME = re.compile(r"[A-Za-z]\w*(/[A-Za-z]\w*){2}", re.ASCII)
_FIELD_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LONGEST_DEFINITION = 1 << 20


def full_type(name: str) -> str:
    """ROS 1's `package/Type` as `package/msg/Type`."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


class Deserializer:
    """Gives plain objects with a message's fields. Arrays of numbers are numpy arrays."""

    def __init__(self, channel: Channel, bag: object) -> None:
        self._place = f"{bag}: {channel.topic}"
        self._type = full_type(channel.type)
        self._encoding = channel.encoding
        if channel.encoding not in ("cdr", "ros1"):
            raise InputError(f"{self._place} is {channel.encoding}, and not a ROS message.")
        try:
            self._store = _store_for(self._type, channel.definition, channel.schema_encoding)
        except Exception as error:  # the parser's errors have no common class
            raise InputError(f"{self._place}: {channel.type} can't be read: {error}") from None

    def __call__(self, data: bytes) -> Any:
        try:
            if self._encoding == "ros1":
                return self._store.deserialize_ros1(data, self._type)
            layout = self._store.get_msgdef(self._type)
            read = layout.deserialize_cdr_le if data[1] else layout.deserialize_cdr_be
            message, size = read(memoryview(data)[4:], 0, layout.cls, self._store)
            # Some writers pad a message, and rclpy more than CDR allows.
            if size > len(data) - 4:
                raise ValueError
            return message
        except Exception:  # likewise
            raise InputError(f"{self._place}: a message is damaged.") from None


@lru_cache(maxsize=256)
def _store_for(name: str, definition: bytes, schema_encoding: str) -> Any:
    from rosbags.typesys import Stores, get_typestore

    if not definition and name in _standard_types().fielddefs:
        return _standard_types()
    if len(definition) > _LONGEST_DEFINITION:
        raise ValueError("its definition is longer than the limit of 1 MiB.")
    _require_plain(_TYPE_NAME, name)
    types = _parse(definition.decode() or _definition_from_elsewhere(name), name, schema_encoding)
    for type_name, (constants, fields) in types.items():
        _require_plain(_TYPE_NAME, type_name)
        for member in (*constants, *fields):
            _require_plain(_FIELD_NAME, member[0])
    for missing in _undefined(types):
        if missing not in _standard_types().fielddefs:
            raise ValueError(f"the bag lacks the definition of {missing[:80]}.")
        types[missing] = _standard_types().fielddefs[missing]
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


def _require_plain(pattern: re.Pattern[str], name: str) -> None:
    """rosbags makes Python classes of a definition, so no name in it may be more than a name."""
    if not pattern.fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not a name that ROS allows.")


def _parse(text: str, name: str, schema_encoding: str) -> dict[str, Any]:
    from rosbags.typesys import get_types_from_idl, get_types_from_msg

    if schema_encoding != "ros2idl":
        return get_types_from_msg(text, name)
    types: dict[str, Any] = {}
    for part in re.split(r"^={80}\nIDL: .*\n", text, flags=re.MULTILINE):
        if part.strip():
            types |= get_types_from_idl(part)
    return types


def _undefined(types: dict[str, Any]) -> Iterator[str]:
    """The types that fields have and `types` lacks. The caller adds each, and its own follow."""
    from rosbags.interfaces import Nodetype

    waiting = list(types)
    for name in waiting:
        for _, (kind, detail) in types[name][1]:
            if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                kind, detail = detail[0]
            if kind == Nodetype.NAME and detail not in types:
                yield detail
                waiting.append(detail)


@cache
def _standard_types() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)  # later versions put their definitions in the bag


def _definition_from_elsewhere(name: str) -> str:
    from robot_io.transport.ros import cdr  # it brings in rclpy

    known = {CONTROLLER_STATE: _CONTROLLER_STATE_START, images.VIDEO: images.VIDEO_DEFINITION}
    if name in known:
        return known[name]
    try:
        return cdr.definition(cdr.message_class(name))
    except (ImportError, AttributeError):
        package = name.partition("/")[0]
        raise ValueError(
            f"the bag does not define it. Source a workspace that has {package}."
        ) from None

"""A field of any ROS topic, as a term."""

import math
import re
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from robot_io.errors import suggest
from robot_io.files.validation import Threshold
from robot_io.geometry.vector import Vector
from robot_io.policy.binding import Topic
from robot_io.policy.manifest import Numbers
from robot_io.policy.term import Binding, MissingData, Observation, Term, TermEntry
from robot_io.station.schema.recording import checked_type
from robot_io.transport import streams


class TopicEntry(TermEntry):
    """The keys of `topic`."""

    topic: str
    """Its name."""
    type: str
    """Such as `geometry_msgs/msg/WrenchStamped`. It must be installed."""
    field: str = "data"
    """Such as `wrench.force` or `data[2]`."""
    size: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """How many numbers, for a list."""
    default: Numbers | None = None
    """The value after `timeout`. With none, the station then falls back."""
    timeout: Threshold = 0.5
    """Seconds for which a message stays valid."""


class TopicField(Term):
    """The numbers in a field of any ROS topic. A field that is itself a message gives all of its
    numbers, in their order."""

    Entry = TopicEntry

    def __init__(self, entry: TopicEntry, binding: Binding) -> None:
        from robot_io.transport.ros import cdr  # it brings in rclpy

        kind = checked_type(entry.topic, entry.type, binding.document, binding.key)
        self._type = cdr.message_class(kind)
        self._deserialize = cdr.deserialize
        self._key = f"{entry.topic}:{entry.field}"
        self._path = [int(p) if p.isdecimal() else p for p in re.findall(r"\w+", entry.field)]
        try:
            known = len(self._numbers(self._type()))
        except IndexError:  # an item of a sequence, which is empty here
            known = 0
        except ValueError as error:
            raise binding.error("field", str(error)) from None
        self.size = entry.size or known or len(entry.default or ())
        if not self.size or known not in (0, self.size):
            problem = f"it has {known} values." if known else "a list's length is needed; add this."
            raise binding.error("size", problem)
        self._default = entry.default and binding.sized("default", entry.default, self.size)
        stream = streams.foreign(entry.topic, kind)
        required = entry.default is None
        binding.needs.topics[self._key] = Topic(stream, self._decode, entry.timeout, required)

    def read(self, observation: Observation) -> Vector:
        values = observation.values.get(self._key, self._default)
        if values is None:
            raise MissingData(f"no message has arrived for {self._key}.")
        if len(values) != self.size or not math.isfinite(np.sum(values)):
            raise MissingData(f"{self._key} does not hold {self.size} finite numbers.")
        return np.asarray(values)

    def _decode(self, data: bytes) -> Vector:
        """What can't be read is empty, which `read` refuses."""
        try:
            return np.array(self._numbers(self._deserialize(data, self._type)), float)
        except (IndexError, ValueError, RuntimeError):
            return np.zeros(0)

    def _numbers(self, value: Any) -> list[float]:
        for step in self._path:
            if isinstance(step, int) and hasattr(value, "__getitem__"):
                value = value[step]
            elif step in (fields := _fields(value)):
                value = getattr(value, str(step))
            else:
                raise ValueError(f'there is no field "{step}". {suggest(step, fields)}')
        return _flatten(value)


def _fields(value: Any) -> list[str]:
    return list(getattr(value, "get_fields_and_field_types", dict)())


def _flatten(value: Any) -> list[float]:
    if isinstance(value, str | bytes):
        raise ValueError("this holds text; name a field of numbers.")
    if fields := _fields(value):
        value = [getattr(value, name) for name in fields]
    if hasattr(value, "__len__"):
        return [number for item in value for number in _flatten(item)]
    return [float(value)]

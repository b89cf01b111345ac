"""Reads MoveIt's `joint_limits.yaml`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict

from robot_io.errors import suggest
from robot_io.files.validation import Number, Section, validate
from robot_io.files.yaml_file import Document, Key, read_yaml

_KEYS = {
    "min_position": ("lower", "has_position_limits"),
    "max_position": ("upper", "has_position_limits"),
    "max_velocity": ("velocity", "has_velocity_limits"),
    "max_acceleration": ("acceleration", "has_acceleration_limits"),
    "max_jerk": ("jerk", "has_jerk_limits"),
    "max_effort": ("effort", "has_effort_limits"),
}


class _Joint(Section):
    """A value counts unless its flag is false."""

    model_config = ConfigDict(extra="allow")
    has_position_limits: bool | None = None
    min_position: Number | None = None
    max_position: Number | None = None
    has_velocity_limits: bool | None = None
    max_velocity: Number | None = None
    has_acceleration_limits: bool | None = None
    max_acceleration: Number | None = None
    has_jerk_limits: bool | None = None
    max_jerk: Number | None = None
    has_effort_limits: bool | None = None
    max_effort: Number | None = None


class _File(Section):
    """Other programs read it too, so keys that we don't know are named, and not refused."""

    model_config = ConfigDict(extra="allow")
    joint_limits: dict[str, _Joint]


class Limit(NamedTuple):
    """One value in the file."""

    joint: str
    limit: str
    value: float
    key: Key


def read_moveit_limits(
    path: Path, own: Sequence[str], known: Collection[str]
) -> tuple[list[Limit], Document]:
    """`own` joints are the device's, and `known` the model's. The document has the notes."""
    document = read_yaml(path)
    file = validate(_File, document.data, document)
    if not file.joint_limits.keys() & set(own):
        hint = f"They are: {', '.join(own)}."
        raise document.error(("joint_limits",), f"none of the device's joints is here. {hint}")
    for name, value in (file.model_extra or {}).items():
        if value != 1:  # a scaling factor of one asks for nothing
            document.note((name,), "this is ignored: only `joint_limits` is read.")
    limits = []
    unknown = [joint for joint in file.joint_limits if joint not in known]
    if unknown:
        hint = suggest(unknown[0], [joint for joint in own if joint not in file.joint_limits])
        others = f" So are {len(unknown) - 1} more." if unknown[1:] else ""
        problem = f"this is ignored: the model has no such joint.{others}"
        unlimited = not file.joint_limits.keys() >= set(own)
        document.note(("joint_limits", unknown[0]), f"{problem} {hint}" if unlimited else problem)
    named: set[str] = set()
    for joint, entry in file.joint_limits.items():
        if joint in known:
            limits += _read_joint(joint, entry, document, named)
    return limits, document


def _read_joint(joint: str, entry: _Joint, document: Document, named: set[str]) -> list[Limit]:
    """`named` has the keys that a note has named already, for an earlier joint."""

    def ignore(name: str, why: str) -> None:
        if name not in named:
            document.note(("joint_limits", joint, name), f"this is ignored{why}")
        named.add(name)

    for name, value in (entry.model_extra or {}).items():
        if value:
            ignore(name, f", here and below: it is not known. {suggest(name, _KEYS)}")
    limits = []
    for name, (limit, flag) in _KEYS.items():
        value = getattr(entry, name)
        is_on = getattr(entry, flag)
        key = ("joint_limits", joint, name)
        is_rate = limit not in ("lower", "upper")
        if is_on and is_rate and (value or 0) <= 0:
            raise document.error(key, f"must be above zero, since {flag} is true.")
        if is_on is False and value:
            ignore(name, f" wherever {flag} is false.")
        elif is_rate and (value or 0) < 0:
            raise document.error(key, "must be above zero.")
        elif is_on is not False and value is not None and (value or not is_rate):
            limits.append(Limit(joint, limit, value, key))
    if entry.has_position_limits is None and entry.min_position == entry.max_position == 0:
        return [limit for limit in limits if limit.limit not in ("lower", "upper")]  # placeholders
    return limits

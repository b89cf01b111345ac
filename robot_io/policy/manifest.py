"""The keys of a policy manifest. docs/policies.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from robot_io.station.schema import Names
from robot_io.station.validation import (
    Hertz,
    NotNegative,
    Number,
    Positive,
    Section,
    Triple,
    as_list,
)

Numbers = Annotated[list[Number], Field(min_length=1), BeforeValidator(as_list)]


def _home_as_none(value: object) -> object:
    if isinstance(value, str) and value != "home":
        raise ValueError("expected a number, a list or `home`")
    return None if value == "home" else value


def _as_pairs(value: Any) -> object:
    if isinstance(value, int | float):
        return [[-value, value]]
    return (
        [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value
    )


Ranges = Annotated[list[tuple[Number, Number]], Field(min_length=1), BeforeValidator(_as_pairs)]


class Scaled(Section):
    offset: Annotated[Numbers | None, BeforeValidator(_home_as_none)] = [0.0]
    """None stands for `home`."""
    scale: Numbers = [1.0]
    clip: Ranges | None = None


class TermEntry(Scaled):
    term: str
    history: Annotated[int, Field(ge=1, le=1000)] = 1


class DeviceTermEntry(TermEntry):
    device: str


class JointTermEntry(DeviceTermEntry):
    joints: Names | None = None


class CommandEntry(TermEntry):
    default: Triple = (0, 0, 0)
    ranges: Ranges | None = None


class PhaseEntry(TermEntry):
    frequency: Positive
    offsets: Numbers = [0.0]


class OutputEntry(Scaled):
    device: str
    mode: Literal["position", "velocity", "effort"] = "position"
    joints: Names | None = None


Entries = Annotated[list[Any], Field(min_length=1), BeforeValidator(as_list)]


class Manifest(Section):
    model: str
    rate: Hertz
    latency: Annotated[NotNegative, Field(le=2)] = 0
    units: Literal["si"] = "si"
    inputs: dict[str, Entries]
    outputs: Annotated[dict[str, Entries], Field(min_length=1)]

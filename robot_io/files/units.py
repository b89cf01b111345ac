"""Spots numbers that were written in another unit than SI, and says which is likely."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from robot_io.files.yaml_file import Document, Key

TURN = math.tau + 0.01
"""A little over, as people round it."""


class Unit(NamedTuple):
    """One that people use by mistake, the right one, and the factor from the first to that."""

    wrong: str
    right: str
    factor: float

    def hint(self, value: float) -> str:
        meant = f"{value * self.factor:.4g}"
        return f"Is it in {self.wrong}? This takes {self.right}, so that would be {meant}."


DEGREES = Unit("degrees", "radians", math.pi / 180)
MILLIMETRES = Unit("millimetres", "metres", 1e-3)
MILLISECONDS = Unit("milliseconds", "seconds", 1e-3)
GRAMS = Unit("grams", "kilograms", 1e-3)


class Doubt(NamedTuple):
    """Past `above`, a value is probably in `unit`. It is refused if it can't be meant."""

    unit: Unit
    above: float
    refused: bool = False


_ANGLE = Doubt(DEGREES, TURN, refused=True)
_PLACE = Doubt(MILLIMETRES, 20)
DOUBTS: dict[str, dict[str, Doubt]] = {
    "Placement": {"rpy": _ANGLE, "xyz": _PLACE},
    "Tool": {"xyz": Doubt(MILLIMETRES, 3)},
    "Box": {"min": Doubt(MILLIMETRES, 50), "max": Doubt(MILLIMETRES, 50)},
    "KeepOut": {"box": Doubt(MILLIMETRES, 50), "sphere": _PLACE, "cylinder": _PLACE},
    "ActuatorLimits": {"tool_speed": _PLACE, "tracking_error": Doubt(DEGREES, math.pi)},
    "TiltLimits": {"tilt": Doubt(DEGREES, math.pi + 0.01, refused=True)},
    "Constrained": {"tool_speed": _PLACE, "tracking_error": Doubt(DEGREES, math.pi)},
    "Pairing": {"rpy": _ANGLE},
    "Offset": {"roll": _ANGLE, "pitch": _ANGLE, "yaw": _ANGLE},
    "ActuatorImperfections": {"backlash": Doubt(DEGREES, 1, refused=True)},
    "Start": {"joints": _ANGLE},
    "ServoOptions": {"offset": Doubt(DEGREES, TURN), "old_zero": Doubt(DEGREES, TURN)},
}
"""By the name of a section's class, and by key."""

_OF_BOUNDED_KEYS = {
    **dict.fromkeys(("fovy", "turn_speed", "offset", "range"), DEGREES),
    **dict.fromkeys(("margin", "press_depth", "travel", "center"), MILLIMETRES),
    **dict.fromkeys(("latency", "actuation_latency", "delay", "timeout"), MILLISECONDS),
    **dict.fromkeys(("tolerance", "watchdog", "lookahead", "exposure"), MILLISECONDS),
    "mass": GRAMS,
}


def hint_past_bound(key: Key, value: object, bound: float) -> str:
    """For a value that its schema refuses, if it would fit in the key's likely wrong unit."""
    name = next((part for part in reversed(key) if isinstance(part, str)), "")
    unit = _OF_BOUNDED_KEYS.get(name)
    if unit and isinstance(value, int | float) and abs(value * unit.factor) <= abs(bound):
        return f" {unit.hint(value)}"
    return ""


def check_units(section: object, document: Document, key: Key) -> None:
    """Of a validated section and all within it. Raises InputError, or adds notes."""
    if isinstance(section, dict):
        for name, inner in section.items():
            check_units(inner, document, (*key, name))
    if not isinstance(section, BaseModel):
        return
    doubts: dict[str, Doubt] = {}
    for base in reversed(type(section).__mro__):
        doubts |= DOUBTS.get(base.__name__, {})
    for name, value in section:
        doubt = doubts.get(name)
        if doubt is None:
            check_units(value, document, (*key, name))
            continue
        largest = max(filter(math.isfinite, _numbers(value)), key=abs, default=0.0)
        if abs(largest) > doubt.above:
            problem = f"{largest:g} is very large. {doubt.unit.hint(largest)}"
            if doubt.refused:
                raise document.error((*key, name), problem)
            document.note((*key, name), problem)


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _numbers(inner)

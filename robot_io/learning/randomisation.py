"""Automatic domain randomisation (OpenAI, 2019): ranges widen while the policy bears their ends."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from robot_io.hal.imperfections import Imperfections, Variation

MOST_STEPS = 8
_TRIALS = 5
"""An edge moves out after this many successes, and back in after two failures among them."""
_MOST_SETBACKS = 3
_FACTOR = 1.2
_DELAY = 0.02  # seconds
_LONGEST_DELAY = 0.2  # seconds; a sensor that is later than this goes stale
_TIMES = ("actuation_delay", "sensing_delay")
_SIZES = ("backlash", "friction", "noise", "force")

End = Literal["low", "high"]


class Edge(Struct):
    """One end of the ranges of one imperfection, for all of its joints or bodies together."""

    group: str
    end: End
    steps: int = 0
    successes: int = 0
    failures: int = 0
    setbacks: int = 0
    """Tests that it has failed."""

    @property
    def is_settled(self) -> bool:
        return self.steps == MOST_STEPS or self.setbacks >= _MOST_SETBACKS

    def count(self, success: bool) -> None:
        if success:
            self.successes += 1
        else:
            self.failures += 1
        if self.failures == 2:
            self.steps = max(self.steps - 1, 0)
            self.setbacks += 1
        elif self.successes == _TRIALS:
            self.steps = min(self.steps + 1, MOST_STEPS)
        else:
            return
        self.successes = 0
        self.failures = 0


class Ranges:
    """The imperfections of training, and how far each has been widened."""

    def __init__(self, given: Imperfections, devices: Collection[str], widen: bool) -> None:
        """Of the devices' imperfections, only those of `devices` are widened."""
        self.given = given
        self._members: dict[str, list[str]] = {}
        for name, variation in given.items():
            group = _group(name, devices)
            is_neutral = variation.low == variation.high == (1 if _is_factor(group) else 0)
            if widen and group and (variation.low < variation.high or is_neutral):
                self._members.setdefault(group, []).append(name)
        ends: tuple[End, ...] = ("low", "high")
        self.edges = [
            Edge(group, end)
            for group, names in self._members.items()
            for end in ends
            if any(_moved(group, given[n], end, 1) != getattr(given[n], end) for n in names)
        ]

    def current(self, pinned: Edge | None = None) -> Imperfections:
        """The imperfections of `pinned` are at its end."""
        found = self._with([(edge, edge.steps) for edge in self.edges])
        if pinned:
            for name in self._members[pinned.group]:
                value = getattr(found[name], pinned.end)
                found[name] = replace(found[name], low=value, high=value)
        return found

    def widest(self) -> Imperfections:
        return self._with([(edge, MOST_STEPS) for edge in self.edges])

    def _with(self, steps: list[tuple[Edge, int]]) -> Imperfections:
        found = self.given.copy()
        for edge, count in steps:
            for name in self._members[edge.group]:
                value = _moved(edge.group, self.given[name], edge.end, count)
                found[name] = replace(found[name], **{edge.end: value})
        return found


def _group(name: str, devices: Collection[str]) -> str:
    """Nothing for one that is not widened, since it is not known which values make sense."""
    words = name.split(".")
    if words[0] == "devices":
        is_known = words[2] in (*_TIMES, *_SIZES, "bias") or _is_factor(words[2])
        length = 4 if words[2] in ("noise", "bias") else 3
        return ".".join(words[:length]) if is_known and words[1] in devices else ""
    if words[0] in ("mass_scale", "contact_friction_scale"):
        return words[0]
    return name if (words[0], words[-1]) in (("model", "scale"), ("pushes", "force")) else ""


def _is_factor(group: str) -> bool:
    return group.endswith("scale")


def _moved(group: str, given: Variation, end: End, steps: int) -> float:
    value = getattr(given, end)
    outward = steps if end == "high" else -steps
    if _is_factor(group):
        return value * _FACTOR**outward
    words = set(group.split("."))
    if words & set(_TIMES):
        return min(max(value + outward * _DELAY, 0.0), max(value, _LONGEST_DELAY))
    value += outward * (given.high - given.low) / 4
    return max(value, 0.0) if words & set(_SIZES) and "bias" not in words else value

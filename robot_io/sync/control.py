"""Who was in control at a frame, from the sources of the commands in force."""

from collections.abc import Iterable

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE

CONTROL = ("nobody", "teleop", "policy", "other")
"""In the order of their numbers, in frames and datasets."""
_KINDS = {TELEOP_SOURCE: "teleop", POLICY_SOURCE: "policy", STARTING_SOURCE: "policy"}
_HANDICAP = 0.25  # seconds; a program that streams beside those does not take the mark from them


def kind_of(source: str) -> str:
    return _KINDS.get(source, "other")


def in_control(commands: Iterable[tuple[str, float]]) -> str:
    """Whoever commanded last, given each device's command as its source and seconds."""
    ranked = [
        (at if source in _KINDS else at - _HANDICAP, kind_of(source)) for source, at in commands
    ]
    return max(ranked, default=(0, "nobody"))[1]

"""Points out the episodes that are worth a look. These are hints, and change no verdict."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

FEWEST_TO_COMPARE = 5
UNUSUAL = 2.0
"""The factor by which a length or a roughness must differ from the median."""
LONG_IDLE = 3.0  # seconds


class Traits(msgspec.Struct, frozen=True):
    """What an episode's motion and images were like."""

    idle: float = 0.0
    """The seconds for which no joint moved."""
    roughness: float = 0.0
    """The joints' root-mean-square acceleration over their root-mean-square speed, in 1/s."""
    dark: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()


class Take(NamedTuple):
    """What is compared of an episode."""

    task: str
    duration: float
    traits: Traits


def oddities(takes: Mapping[str, Take]) -> dict[str, list[str]]:
    """Each is compared with the others of its task description, if there are enough of them."""
    by_task: dict[str, list[Take]] = defaultdict(list)
    for take in takes.values():
        by_task[take.task].append(take)
    usual = {task: _medians(group) for task, group in by_task.items()}
    return {name: list(_findings(take, *usual[take.task])) for name, take in takes.items()}


def _medians(group: Sequence[Take]) -> tuple[float, float]:
    """Of the duration and the roughness. Zero is unknown."""
    if len(group) < FEWEST_TO_COMPARE:
        return 0.0, 0.0
    duration = statistics.median(take.duration for take in group)
    return duration, statistics.median(take.traits.roughness for take in group)


def _findings(take: Take, duration: float, roughness: float) -> Iterator[str]:
    traits = take.traits
    if duration and take.duration > UNUSUAL * duration:
        yield f"Much longer than the usual {duration:.1f} s"
    if take.duration < duration / UNUSUAL:
        yield f"Much shorter than the usual {duration:.1f} s"
    if traits.idle > max(LONG_IDLE, take.duration / 2):
        yield f"Idle for {traits.idle:.0f} s"
    if roughness and traits.roughness > UNUSUAL * roughness:
        yield "Jerkier than the others"
    for camera in traits.dark:
        yield f"{camera} is dark"
    for camera in traits.frozen:
        yield f"{camera} is frozen"
    if not take.task:
        yield "No task description"

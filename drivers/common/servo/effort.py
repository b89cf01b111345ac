"""Keeps a servo that has no current control within an effort, by limiting its duty cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robot_io_drivers.common.servo.bus import Motion
from robot_io_drivers.common.servo.joints import TICK
from robot_io_drivers.common.servo.tracking import Tracked

_REPEATS = 2  # nobody answers such a write, so each new value is sent again


class Strength(NamedTuple):
    """A servo's motor on its present supply, at the shaft."""

    stall: float
    """At a duty of 100%."""
    back_emf: float
    damping: float
    """That, and its gears'."""


@dataclass
class DutyLimit:
    """In the counts of the servo's limit register.

    A fixed limit would cap the speed too. So what the back-EMF takes at the measured speed is
    added to it, and a joint that is blocked gets `still` alone.
    """

    still: int
    ceiling: int
    per_speed: float
    """For each tick a second."""
    written: int
    repeats: int = 0

    @classmethod
    def of(cls, effort: float, strength: Strength, full: int, ceiling: int) -> "DutyLimit":
        """`full` is the count of a duty of 100%."""
        still = max(int(min(full * effort / strength.stall, ceiling)), 1)
        return cls(still, ceiling, full * strength.back_emf * TICK / strength.stall, still)


def changed_limits(
    limits: Mapping[int, DutyLimit], joints: Sequence[Tracked], motions: Mapping[int, Motion]
) -> dict[int, int]:
    """What to write on this tick. With no `motions`, it is the limits of servos at rest."""
    values = {}
    for tracked in joints:
        limit = limits.get(tracked.joint.id)
        if limit is None or limit.still == limit.ceiling:
            continue
        wanted = limit.still
        motion = motions.get(tracked.joint.id)
        if (
            motion
            and tracked.goal is not None
            and motion.speed * (tracked.goal - tracked.ticks) > 0
        ):
            wanted = min(wanted + int(limit.per_speed * abs(motion.speed)), limit.ceiling)
        if wanted != limit.written:
            limit.written = wanted
            limit.repeats = _REPEATS
        if limit.repeats:
            limit.repeats -= 1
            values[tracked.joint.id] = wanted
    return values

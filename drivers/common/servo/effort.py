"""Keeps a servo that has no current control within an effort, by limiting its duty cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robot_io_drivers.common.servo.bus import Motion
from robot_io_drivers.common.servo.joints import TICK
from robot_io_drivers.common.servo.tracking import JointTracker

_REPEATS = 2  # nobody answers such a write, so each new value is sent again


class Strength(NamedTuple):
    """A servo's motor on its present supply, at the shaft."""

    stall: float
    """At a duty of 100%."""
    back_emf: float
    damping: float
    """The back-EMF's damping and the gears' together."""


@dataclass
class DutyLimit:
    """One servo's duty limit, in the counts of its limit register.

    A fixed limit would cap the speed too. So what the back-EMF takes at the measured speed is
    added to it, and a joint that is blocked gets only `still`.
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
    limits: Mapping[int, DutyLimit], joints: Sequence[JointTracker], motions: Mapping[int, Motion]
) -> dict[int, int]:
    """What to write on this tick. With no `motions`, it is the limits of servos at rest."""
    values = {}
    for tracker in joints:
        limit = limits.get(tracker.joint.id)
        if limit is None or limit.still == limit.ceiling:
            continue
        wanted = limit.still
        motion = motions.get(tracker.joint.id)
        if (
            motion
            and tracker.goal is not None
            and motion.speed * (tracker.goal - tracker.ticks) > 0
        ):
            wanted = min(wanted + int(limit.per_speed * abs(motion.speed)), limit.ceiling)
        if wanted != limit.written:
            limit.written = wanted
            limit.repeats = _REPEATS
        if limit.repeats:
            limit.repeats -= 1
            values[tracker.joint.id] = wanted
    return values

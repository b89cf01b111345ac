"""The one aligner: for a policy's observations, for recorded frames, and for Python."""

import bisect
from collections import deque
from typing import Any, NamedTuple

import msgspec
import numpy as np

from robot_io.geometry.quaternions import slerp
from robot_io.hal.samples import Imu, JointState, Joy, Pose, Sample, Wrench
from robot_io.hal.status import ToolPose
from robot_io.timing.clock import SECOND

_CONTINUOUS = (JointState, Wrench, Imu, Pose, ToolPose)


class Aligned(NamedTuple):
    """A stream at one instant."""

    value: Any
    """The stream at the time asked for: interpolated where that makes sense."""
    nearest: Any
    """The sample that counts most in it."""
    skew: int
    """That sample's stamp, minus the time asked for."""
    stale: bool


class Track:
    """One stream's recent samples. `held` streams, such as commands, keep their last value."""

    def __init__(self, stale_after: int, held: bool = False, keep: int = SECOND) -> None:
        self.stale_after = stale_after
        self.held = held
        self._keep = keep
        self.samples: deque[Sample] = deque()

    def add(self, sample: Sample) -> None:
        samples = self.samples
        while samples and samples[-1].stamp > sample.stamp:
            samples.pop()  # a command that replaces those planned after it
        samples.append(sample)
        while len(samples) > 1 and samples[1].stamp <= sample.stamp - self._keep:
            samples.popleft()

    def forget(self, time: int) -> None:
        """Lets go of all that `at` does not need from this time on."""
        while len(self.samples) > 1 and self.samples[1].stamp <= time:
            self.samples.popleft()

    def newest(self, now: int) -> Aligned | None:
        """For live control, which waits for nothing."""
        return self._only(self.samples[-1], now) if self.samples else None

    def covers(self, time: int) -> bool:
        """Whether waiting longer can't change the answer of `at`."""
        return self.held or (bool(self.samples) and self.samples[-1].stamp >= time)

    def at(self, time: int) -> Aligned | None:
        index = bisect.bisect_right(self.samples, time, key=lambda sample: sample.stamp)
        before = self.samples[index - 1] if index else None
        after = self.samples[index] if index < len(self.samples) and not self.held else None
        if before is None or after is None or isinstance(before, Joy):  # a press is never early
            only = before or after
            return self._only(only, time) if only else None
        nearest = before if time - before.stamp <= after.stamp - time else after
        span = after.stamp - before.stamp
        if span > self.stale_after or not isinstance(before, _CONTINUOUS):
            return self._only(nearest, time)  # nothing is made up across a gap
        value = _blend(before, after, (time - before.stamp) / span, time)
        return Aligned(value, nearest, nearest.stamp - time, False)

    def _only(self, sample: Sample, time: int) -> Aligned:
        skew = sample.stamp - time
        return Aligned(sample, sample, skew, not self.held and abs(skew) > self.stale_after)


def _blend(before: Sample, after: Sample, fraction: float, time: int) -> Sample:
    changes: dict[str, Any] = {"stamp": time}
    for name in before.__struct_fields__:
        start = getattr(before, name)
        end = getattr(after, name)
        if isinstance(start, np.ndarray) and end is not None:
            is_rotation = name == "orientation"
            changes[name] = (
                slerp(start, end, fraction) if is_rotation else start + fraction * (end - start)
            )
    return msgspec.structs.replace(before, **changes)

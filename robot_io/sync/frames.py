"""Makes frames: every stream at one instant, at a steady rate."""

from collections.abc import Mapping

import numpy as np

from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Imu, JointState, Joy, Pose, Sample, Vector, Wrench
from robot_io.hal.status import AlignedStream, SyncedFrame
from robot_io.sync.aligner import Track
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate

VALUES: dict[type, tuple[str, ...]] = {
    JointState: ("position", "velocity", "effort"),
    JointCommand: ("position", "velocity", "effort"),
    Wrench: ("force", "torque"),
    Imu: ("orientation", "angular_velocity", "linear_acceleration"),
    Pose: ("position", "orientation", "linear_velocity", "angular_velocity"),
    Joy: ("axes", "buttons"),
}
"""What a frame holds of each type, in order. A joint array that is absent is NaN."""


def values_of(sample: Sample) -> Vector | None:
    arrays = [getattr(sample, name) for name in VALUES.get(type(sample), ())]
    absent = np.full(len(getattr(sample, "name", ())), np.nan)
    return np.concatenate([absent if a is None else a for a in arrays]) if arrays else None


class FrameMaker:
    """A frame waits until every track has passed its time, but no longer than `patience`."""

    def __init__(self, tracks: Mapping[str, Track], rate: float, patience: int, now: int) -> None:
        self._tracks, self._rate, self._patience = tracks, Rate(rate), patience
        self._rate.restart(now)
        self._index = 0
        self._used: dict[str, int] = {}

    def make(self, now: int) -> list[SyncedFrame]:
        frames = []
        if now - self._rate.deadline > self._patience + SECOND:  # its samples are gone
            self._rate.restart(now - self._patience)
        while (time := self._rate.deadline) <= now and (
            now - time >= self._patience or all(t.covers(time) for t in self._tracks.values())
        ):
            self._rate.due(time)
            parts = [self._part(topic, track, time) for topic, track in self._tracks.items()]
            frames.append(SyncedFrame(stamp=time, index=self._index, streams=parts))
            self._index += 1
        return frames

    def _part(self, topic: str, track: Track, time: int) -> AlignedStream:
        aligned = track.at(time)
        if aligned is None:
            return AlignedStream(topic=topic)
        sample = aligned.nearest
        repeated, self._used[topic] = self._used.get(topic) == sample.sequence, sample.sequence
        return AlignedStream(
            topic=topic,
            stamp=sample.stamp,
            sequence=sample.sequence,
            skew=aligned.skew / SECOND,
            stale=aligned.stale,
            repeated=repeated,
            values=values_of(aligned.value),
        )

"""Makes frames: every stream at one instant, at a steady rate or on a camera's clock."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import msgspec
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ARRAYS, JointCommand
from robot_io.hal.samples import Imu, JointState, Joy, Pose, Sample, Wrench
from robot_io.hal.status import AlignedStream, SafetyStatus, State, SyncedFrame, ToolPose
from robot_io.sync.aligner import Aligned, Track
from robot_io.sync.control import CONTROL, in_control
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate

HISTORY = 8 * SECOND
"""A bound on a frame maker's tracks. Commands may be planned 5 s ahead."""

VALUES: dict[type, tuple[str, ...]] = {
    JointState: ("position", "velocity", "effort"),
    JointCommand: ("position", "velocity", "effort"),
    Wrench: ("force", "torque"),
    Imu: ("orientation", "angular_velocity", "linear_acceleration"),
    Pose: ("position", "orientation", "linear_velocity", "angular_velocity"),
    ToolPose: ("position", "orientation"),
    Joy: ("axes", "buttons"),
}
"""What a frame holds of each type, in order. A joint array that is absent is NaN."""


def values_of(sample: Sample) -> Vector | None:
    if isinstance(sample, SafetyStatus):
        return np.array([get_args(State).index(sample.state)], float)
    arrays = [getattr(sample, name) for name in VALUES.get(type(sample), ())]
    absent = np.full(len(getattr(sample, "name", ())), np.nan)
    return np.concatenate([absent if a is None else a for a in arrays]) if arrays else None


def in_force(sample: Sample, joints: Sequence[str]) -> Sample | None:
    """What goes into a track: no refused command, and the others in the device's joint order."""
    if not isinstance(sample, JointCommand):
        return sample
    if sample.mode == "dropped":
        return None
    if tuple(sample.name) == tuple(joints):
        return sample
    order = [sample.name.index(joint) for joint in joints]
    arrays = {name: a[order] for name in ARRAYS if (a := getattr(sample, name)) is not None}
    return msgspec.structs.replace(sample, name=tuple(joints), **arrays)


class Frame(NamedTuple):
    """Every stream at one instant, by topic."""

    time: int
    number: int
    parts: dict[str, Aligned | None]
    """None for a stream that has had no sample yet."""
    repeated: set[str]

    def as_sample(self) -> SyncedFrame:
        streams = [
            AlignedStream(
                topic=topic,
                stamp=part.nearest.stamp,
                sequence=part.nearest.sequence,
                skew=part.skew / SECOND,
                stale=part.stale,
                repeated=topic in self.repeated,
                values=values_of(part.value),
            )
            if part
            else AlignedStream(topic=topic)
            for topic, part in self.parts.items()
        ]
        return SyncedFrame(stamp=self.time, index=self.number, streams=streams)

    def control(self) -> AlignedStream:
        """Who was in control, as one more part. No command outlasts a change of state."""
        safety = self.parts.get("safety/status")
        since = safety.value.since if safety else 0
        parts = (part for topic, part in self.parts.items() if topic.endswith("/command"))
        commands = (part.value for part in parts if part and part.value.stamp >= since)
        who = in_control((command.source, command.stamp / SECOND) for command in commands)
        number = np.array([CONTROL.index(who)], float)
        return AlignedStream(topic="control", stamp=self.time, stale=False, values=number)


class FrameMaker:
    """A frame waits until every track has passed its time, but no longer than `timeout`.

    With a `camera`, frames take that track's stamps. While it is silent they go on at `rate`.
    """

    def __init__(
        self, tracks: Mapping[str, Track], rate: float, timeout: int, start: int, camera: str = ""
    ) -> None:
        self._tracks = tracks
        self._rate = Rate(rate)
        self._timeout = timeout
        self._camera = tracks[camera] if camera else None
        self._rate.restart(start)
        self.time = start - 1
        """That of the latest frame."""
        self._number = 0
        self._used: dict[str, int] = {}
        self._blamed: dict[str, tuple[str, int]] = {}

    @property
    def complaints(self) -> list[str]:
        """A sentence for each stream that has spoilt a frame in the last second."""
        return [text for text, at in self._blamed.values() if self.time - at < SECOND]

    @property
    def needs_from(self) -> int:
        """No frame to come is earlier."""
        return self.time if self._camera else self._rate.deadline

    def make(self, now: int, until: int) -> Iterator[Frame]:
        while (time := self._next_time()) <= until and (
            now - time >= self._timeout or all(t.covers(time) for t in self._tracks.values())
        ):
            self._rate.due(time)
            self.time = time
            yield self._frame(time, now)

    def skip_to(self, time: int) -> int:
        """After a stall whose samples are gone. Returns how many frames that leaves out."""
        skipped = max(time - self.time, 0) // self._rate.period
        if skipped:
            self._rate.restart(time)
            self.time = time - 1
            self._number += skipped
        return skipped

    def _next_time(self) -> int:
        if self._camera is None:
            return self._rate.deadline
        stamps = (sample.stamp for sample in self._camera.samples if sample.stamp > self.time)
        return next(stamps, self.time + self._rate.period)

    def _frame(self, time: int, now: int) -> Frame:
        parts = {}
        repeated = set()
        for topic, track in self._tracks.items():
            part = track.at(time)
            parts[topic] = part
            track.forget(time)
            if part:
                if self._used.get(topic) == part.nearest.stamp:
                    repeated.add(topic)
                self._used[topic] = part.nearest.stamp
            derived = topic.endswith("/tool_pose")  # its joints get the blame
            if not (track.held or derived) and (part is None or part.stale):
                self._blame(topic, track, part, now)
        self._number += 1
        return Frame(time, self._number - 1, parts, repeated)

    def _blame(self, topic: str, track: Track, part: Aligned | None, now: int) -> None:
        text, at = self._blamed.get(topic, ("", -SECOND))
        if self.time - at >= SECOND:  # else it keeps its words, so the operator is told once
            if part is None:
                cause = "it has sent nothing"
            elif track.covers(self.time):
                cause = f"its nearest sample is {abs(part.skew) / 1e6:.0f} ms away"
            else:
                cause = f"its newest sample is {(now - part.nearest.stamp) / 1e6:.0f} ms old"
            allowed = f"{track.stale_after / 1e6:.0f} ms"
            text = f"Frames are stale because of {topic}: {cause}, and {allowed} is allowed."
        self._blamed[topic] = text, self.time

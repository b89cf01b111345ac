"""Starts, stops and discards episodes, with no gap between the command and the first sample."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from robot_io.errors import InputError, StationError
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Sample
from robot_io.hal.status import SafetyStatus
from robot_io.recording.format import folders
from robot_io.recording.format.layout import FRAMES, Topic
from robot_io.recording.write.recorder import Recorder, Timed
from robot_io.timing import clock
from robot_io.timing.clock import NEVER, SECOND

PRE_ROLL = SECOND
"""How long ago an episode can start: the news of an enable takes a moment to arrive."""
CLOSING_TIME = 3 * SECOND
_MOST_STATIC_TRANSFORMS = 64


def _is_refused(sample: Sample) -> bool:
    return isinstance(sample, JointCommand) and sample.mode == "dropped"


def _accumulates(topic: Topic) -> bool:
    """Each of the nodes that publish static transforms says its part once."""
    return topic.stream.latched and topic.stream.ros_type == "tf2_msgs/msg/TFMessage"


@dataclass
class _Episode:
    """One whose bag is still open."""

    recorder: Recorder
    start: int
    first: int
    """Its start as it was at first, before which no message is placed."""
    end: int = NEVER
    finishing: bool = False
    discarded: bool = False
    vacant: bool = False
    """It began by itself, and nobody has commanded anything in it."""

    def put(self, topic: str, timed: Sequence[Timed]) -> None:
        if topic == FRAMES:
            timed = [item for item in timed if self.start <= item[0].stamp <= self.end]
        if not self.finishing:
            first = self.first
            self.recorder.put_all(topic, [t if t[1] >= first else (t[0], first) for t in timed])


class Episodes:
    """A stopped episode stays open until its last frame is made, beside the next one."""

    def __init__(
        self,
        folder: Path,
        topics: dict[str, Topic],
        offset: int,
        metadata: Mapping[str, Any],
        min_free: int,
        blocking: bool,
        metadata_of: Callable[[int], Mapping[str, Any]] = lambda number: {},
    ) -> None:
        self._metadata_of = metadata_of
        self.started = 0
        self._folder = folder
        self._topics = topics
        self._offset = offset
        self._metadata = {key: value for key, value in metadata.items() if key != "files"}
        self._files = metadata["files"]
        self._min_free = min_free
        self._blocking = blocking
        self._recent: dict[str, deque[Timed]] = {name: deque() for name in topics}
        self._commands = {
            name: self._recent[name]
            for name, topic in topics.items()
            if topic.role and name.endswith("/command")
        }
        self._open: list[_Episode] = []
        self._last: Path | None = None
        self.failures: dict[str, str] = {}
        """By the name of the episode."""
        self._standing_failure = ""

    @property
    def current(self) -> _Episode | None:
        return self._open[-1] if self._open and self._open[-1].end == NEVER else None

    @property
    def writing(self) -> list[str]:
        return [episode.recorder.folder.name for episode in self._open]

    @property
    def warnings(self) -> list[str]:
        return list(
            filter(None, [self._standing_failure, *(e.recorder.warning for e in self._open)])
        )

    def put(self, topic: str, sample: Sample, now: int) -> None:
        self.put_all(topic, [sample], now)

    def put_all(self, topic: str, samples: Sequence[Sample], now: int) -> None:
        """There must be at least one."""
        timed = [(s, min(s.stamp, getattr(s, "received", 0) or now)) for s in samples]
        self._remember(topic, timed, now)
        for episode in self._open:
            episode.put(topic, timed)
            if topic in self._commands:
                episode.vacant = False

    def latch(self, topic: str) -> None:
        """Another node's topic keeps its last message, so later episodes start with it."""
        known = self._topics[topic]
        if not known.stream.latched:
            latched = Topic(msgspec.structs.replace(known.stream, latched=True))
            self._topics = {**self._topics, topic: latched}

    def count_lost(self, topic: str, count: int) -> None:
        for episode in self._open:
            if count and not episode.finishing:
                episode.recorder.count_lost(topic, count)

    def start_unasked(self, start: int) -> None:
        try:
            self._begin(start, {})
            commands = self._commands.values()
            self._open[-1].vacant = not any(r and r[-1][1] >= start for r in commands)
        except StationError as refusal:
            self._note_failure("", f"Nothing is being recorded. {refusal}")

    def start(self, start: int, labels: Mapping[Any, str]) -> Path:
        """What someone starts is unfinished until someone stops it, even after a kill."""
        return self._begin(start, {**labels, "unfinished": True})

    def stop(self, now: int, labels: Mapping[Any, str]) -> Path:
        return self._end(now, {**labels, "unfinished": False})

    def interrupt(self, now: int) -> None:
        """Ends the running episode, if there is one, because the station is going down."""
        if self.current:
            self._end(now, {})

    def _begin(self, start: int, labels: Mapping[str, Any]) -> Path:
        episode = self.current
        if episode and not episode.vacant:
            raise StationError(f"{episode.recorder.folder.name} is being recorded. Stop it first.")
        try:
            folders.check_ready(self._folder, self._min_free)
            if episode and not episode.recorder.spoilt:
                episode.start = start
                episode.vacant = False
                episode.recorder.describe(start=start + self._offset, **labels)
                return episode.recorder.folder
            folder = folders.new_episode(self._folder)
        except (InputError, OSError) as error:
            raise StationError(str(error)) from None
        if episode:
            self.stop(start, {})
        metadata = {**self._metadata, "start": start + self._offset, **labels}
        metadata = {**metadata, **self._metadata_of(self.started)}
        self.started += 1
        recorder = Recorder(
            folder, self._topics, self._offset, metadata, self._files, self._blocking
        )
        episode = _Episode(recorder, start, start)
        self._open.append(episode)
        self._standing_failure = ""
        for topic in self._recent:
            episode.put(topic, self._recall(topic, start))
        return folder

    def _end(self, now: int, labels: Mapping[str, Any]) -> Path:
        episode = self.current
        if not episode:
            raise StationError("No episode is being recorded.")
        episode.end = now
        episode.recorder.describe(end=now + self._offset, **labels)
        return episode.recorder.folder

    def discard(self, now: int, labels: Mapping[Any, str]) -> Path:
        """The one being recorded, or else the last. Returns where it goes."""
        if self.current:
            self.stop(now, labels)
        if self._open and not self._open[-1].discarded:
            self._open[-1].discarded = True
            return folders.discarded_path(self._open[-1].recorder.folder)
        if self._open or self._last is None:
            raise StationError("There is no episode to discard.")
        last = self._last
        try:
            folders.discard(last)
        except OSError as error:
            raise StationError(f"{self._last} can't be moved: {error.strerror}.") from None
        self._last = None
        return folders.discarded_path(last)

    def advance(self, framed_until: int) -> None:
        """Closes the episodes that have all of their frames."""
        for episode in self._open:
            if episode.end <= framed_until and not episode.finishing:
                episode.finishing = True
                episode.recorder.finish()
        while self._open and self._open[0].finishing:
            if not self._open[0].recorder.wait(None if self._blocking else 0):
                return
            self._put_away(self._open.pop(0))

    def close(self, now: int) -> None:
        self.interrupt(now)
        self.advance(NEVER)
        deadline = clock.now() + CLOSING_TIME
        for episode in self._open:
            if episode.recorder.wait(max(deadline - clock.now(), 0) / SECOND):
                self._put_away(episode)
            else:
                folder = episode.recorder.folder
                self._note_failure(
                    folder.name,
                    f"The disk was too slow to close {folder}. Run `robot-io recover` on it.",
                )

    def _remember(self, topic: str, timed: list[Timed], now: int) -> None:
        """Keeps what an episode would begin with that starts up to `PRE_ROLL` ago."""
        recent = self._recent[topic]
        recent.extend(timed)
        least = _MOST_STATIC_TRANSFORMS if _accumulates(self._topics[topic]) else 1
        oldest = now - PRE_ROLL
        has_refusals = self._topics[topic].stream.type is JointCommand
        while len(recent) > least and recent[1][0].stamp <= oldest:
            del recent[1 if has_refusals and _is_refused(recent[1][0]) else 0]
        if self._topics[topic].stream.type is SafetyStatus:
            for status, _ in timed:
                if isinstance(status, SafetyStatus) and status.state != "active":
                    self._void_commands(status.since)

    def _void_commands(self, stopped_at: int) -> None:
        for commands in self._commands.values():
            while commands and commands[0][1] <= stopped_at:
                commands.popleft()

    def _recall(self, name: str, start: int) -> list[Timed]:
        topic = self._topics[name]
        recent = self._recent[name]
        if topic.role is None and not topic.stream.latched:
            return [(sample, time) for sample, time in recent if time >= start]
        kept: list[Timed] = []
        for sample, time in recent:
            if sample.stamp <= start and not (_is_refused(sample) or _accumulates(topic)):
                kept.clear()  # this is the command in force, or a sample to interpolate from
            if time >= start or not _is_refused(sample):
                kept.append((sample, time))
        return kept

    def _put_away(self, episode: _Episode) -> None:
        folder = episode.recorder.folder
        self._last = None if episode.discarded else folder
        self._note_failure(folder.name, episode.recorder.failure)
        try:
            if episode.discarded:
                folders.discard(folder)
        except OSError as error:
            self._note_failure(folder.name, f"{folder} could not be moved aside: {error.strerror}.")

    def _note_failure(self, name: str, failure: str) -> None:
        if failure:
            self.failures[name] = failure
            self._standing_failure = failure

"""Writes an episode on a thread of its own, so that nothing waits for an encoder or the disk."""

import ctypes
import queue
import shutil
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from robot_io.errors import InputError
from robot_io.hal.samples import Sample
from robot_io.recording.format.layout import FORMAT_VERSION, Topic
from robot_io.recording.format.metadata import write_metadata
from robot_io.recording.write.bag_writer import BagWriter
from robot_io.recording.write.serializers import Serializers, channel_of
from robot_io.timing import clock
from robot_io.timing.clock import SECOND

FLUSH_PERIOD = SECOND // 2
SLOW = SECOND
"""The operator is told when the bag is this far behind."""
IMAGE_BACKLOG = 256 << 20
OTHER_BACKLOG = 64 << 20
"""The bytes that may wait for the disk. Apart, so that images can't crowd out the joints."""
LOCKSTEP_BACKLOG = 1 << 20
_LARGE = 1 << 14
_NOTABLE_BACKLOG = 32 << 20
HEADROOM = 16 << 20
"""What is left free on a full disk, so that the bag can be closed and indexed."""
_BATCH = HEADROOM // 8
_NOT_RECEIVED = "the recorder did not get them in time"


Timed = tuple[Sample, int]
"""A sample, and its place in the bag's order."""


class _Parcel(NamedTuple):
    """Samples of one topic, on their way to the writing thread."""

    topic: str
    timed: Sequence[Timed]
    size: int
    large: bool
    queued_at: int


class Recorder:
    """Each sample is written or counted as dropped. A `blocking` one waits for a slow disk."""

    def __init__(
        self,
        folder: Path,
        topics: Mapping[str, Topic],
        offset: int,
        metadata: dict[str, Any],
        files: Mapping[str, bytes],
        blocking: bool = False,
    ) -> None:
        self.folder = folder
        self._topics = topics
        self._offset = offset
        self._blocking = blocking
        self.failure = ""
        """Why the bag is not whole, though the disk was given time."""
        self._queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._room = threading.Event()
        self._closing_metadata: dict[str, Any] = {}
        # Each counter has one thread that writes it. Bytes are counted by whether they are large.
        self._sent = dict.fromkeys(topics, 0)
        self._refused = dict.fromkeys(topics, 0)
        self._unwritten: Counter[str] = Counter()
        self._queued = {False: 0, True: 0}
        self._taken = {False: 0, True: 0}
        self._reached = clock.now()
        self._full = False
        self._largest_backlog = 0
        self._first_lost = ""
        self._slow_until = 0
        self._finished = False
        self._thread = threading.Thread(target=self._run, args=(metadata, files), daemon=True)
        self._thread.start()

    def put_all(self, topic: str, timed: Sequence[Timed]) -> None:
        stream = self._topics[topic].stream
        if stream.ros_type or stream.size > _LARGE:  # each is let in or refused by itself
            for item in timed:
                size = len(item[0].data) + 256 if stream.ros_type else stream.size  # type: ignore[attr-defined]
                self._admit(topic, [item], size)
        elif timed:
            self._admit(topic, timed, stream.size)

    def count_lost(self, topic: str, count: int, why: str = _NOT_RECEIVED) -> None:
        self._sent[topic] += count
        self._refused[topic] += count
        self._first_lost = self._first_lost or f"{topic}: {why}"

    def describe(self, **metadata: Any) -> None:
        self._closing_metadata |= metadata
        self._queue.put(metadata)

    def finish(self) -> None:
        self._queue.put(None)

    def wait(self, timeout: float | None = 0) -> bool:
        """Whether the bag is closed."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    @property
    def spoilt(self) -> bool:
        return bool(self.failure or self._first_lost)

    @property
    def warning(self) -> str:
        """Its words stay the same while its cause lasts."""
        name = self.folder.name
        now = clock.now()
        if self.failure:
            return self.failure
        if self._first_lost:
            return f"{name} has lost samples, first of {self._first_lost}."
        if not self._blocking and now - self._reached > SLOW:
            self._slow_until = now + 2 * SLOW
        if now < self._slow_until:
            return f"{name} is over a second behind: the disk or the computer is too slow."
        return ""

    def _admit(self, topic: str, timed: Sequence[Timed], size_of_each: int) -> None:
        large = size_of_each > _LARGE
        while self._blocking and self._queued[large] - self._taken[large] > LOCKSTEP_BACKLOG:
            self._room.wait(0.01)
            self._room.clear()
        if self._queued[large] - self._taken[large] > (IMAGE_BACKLOG if large else OTHER_BACKLOG):
            self.count_lost(topic, len(timed), "the disk or the encoder fell behind")
            return
        self._sent[topic] += len(timed)
        size = size_of_each * len(timed)
        self._queued[large] += size
        self._queue.put(_Parcel(topic, timed, size, large, clock.now()))

    def _run(self, metadata: dict[str, Any], files: Mapping[str, bytes]) -> None:
        bag = None
        try:
            bag = BagWriter(self.folder / f"{self.folder.name}_0.mcap")
            bag.describe(format=FORMAT_VERSION, **metadata)
            for name, data in files.items():
                bag.mcap.add_attachment(0, 0, name, "application/octet-stream", data)
            for name, topic in self._topics.items():
                bag.add_channel(channel_of(name, topic))
            bag.flush()
            with Serializers(self._topics, self._offset) as serializers:
                self._write(bag, serializers)
            bag.describe(sent=self._sent, dropped=self._dropped())
            bag.close()
        except Exception as error:  # whatever it is, the samples must be counted and the cause told
            self._fail(error)
            while not self._finished:
                self._take(None)
            if bag:
                bag.abandon(self._exit_message)
            return
        try:
            write_metadata(self.folder, bag.channels.values(), [bag.contents])
        except (OSError, InputError) as error:
            self._fail(error)

    def _write(self, bag: BagWriter, serializers: Serializers) -> None:
        flush_at = clock.now() + FLUSH_PERIOD
        told = self._dropped()
        unchecked = HEADROOM
        while not self._finished:
            batch = self._take(max(flush_at - clock.now(), 0) / SECOND)
            if unchecked > _BATCH:
                self._check_room()
                unchecked = 0
            samples = [(p.topic, *t) for p in batch if isinstance(p, _Parcel) for t in p.timed]
            if self._full:  # before the encoders, so that video stays decodable
                self._unwritten.update(item[0] for item in samples)
            else:
                serialized = serializers.each(samples)
                for (topic, sample, time), data in zip(samples, serialized, strict=True):
                    stamp = max(sample.stamp + self._offset, 0)
                    bag.write(topic, time + self._offset, stamp, sample.sequence, data)
                    unchecked += len(data)
            if batch and isinstance(batch[-1], dict):
                bag.describe(**batch[-1])
            began = clock.now()
            if began >= flush_at:
                dropped = self._dropped()
                if dropped != told and not self._full:
                    bag.describe(dropped=dropped)  # for a bag that never gets closed
                    told = dropped
                bag.flush()
                # A disk that takes the whole period must still leave time to work off the queue.
                flush_at = max(began + FLUSH_PERIOD, clock.now() + FLUSH_PERIOD // 2)
                unchecked = HEADROOM
                self._give_memory_back()

    def _take(self, timeout: float | None) -> list[Any]:
        """The samples that wait, up to about `_BATCH` bytes of the bag, or to the next metadata."""
        stored = 0
        self._largest_backlog = max(self._largest_backlog, self._backlog())
        try:
            item = self._queue.get(timeout=timeout)
        except queue.Empty:
            self._reached = clock.now()
            return []
        batch = [item]
        while isinstance(item, _Parcel):
            self._reached = item.queued_at
            self._taken[item.large] += item.size
            is_encoded = self._topics[item.topic].image_format != "raw"
            stored += item.size // 8 if is_encoded else item.size
            if stored >= _BATCH or self._queue.empty():
                break
            item = self._queue.get()
            batch.append(item)
        self._finished = item is None
        if self._blocking and self._queue.empty():
            self._room.set()
        return batch

    def _backlog(self) -> int:
        return sum(self._queued.values()) - sum(self._taken.values())

    def _give_memory_back(self) -> None:
        """Once a backlog has been worked off, the C library would keep its memory for good."""
        if self._backlog() < _NOTABLE_BACKLOG <= self._largest_backlog:
            self._largest_backlog = 0
            if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                trim(0)

    def _check_room(self) -> None:
        needed = 2 * HEADROOM if self._full else HEADROOM  # so that it does not flicker
        self._full = shutil.disk_usage(self.folder).free < needed
        if self._full:
            self.failure = (
                f"The disk filled up during {self.folder}. "
                "Samples are dropped and counted while it is full."
            )

    def _dropped(self) -> dict[str, int]:
        return {topic: self._refused[topic] + self._unwritten[topic] for topic in self._topics}

    def _fail(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        self.failure = (
            f"Recording to {self.folder} failed: {cause}. `robot-io recover` indexes what it holds."
        )

    def _exit_message(self, written: Counter[str]) -> dict[str, Any]:
        dropped = {topic: sent - written[topic] for topic, sent in self._sent.items()}
        return {**self._closing_metadata, "sent": self._sent, "dropped": dropped}

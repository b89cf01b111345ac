"""Writes an episode on a thread of its own, so that nothing waits for the disk."""

import queue
import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robot_io.hal.samples import Sample
from robot_io.recording.bag_writer import FORMAT_VERSION, BagWriter
from robot_io.timing import clock
from robot_io.transport import cdr
from robot_io.transport.messages import converter_for
from robot_io.transport.streams import Stream

FLUSH_PERIOD = clock.SECOND // 2
BACKLOG_BYTES = 256 << 20


class Recorder:
    def __init__(
        self,
        folder: Path,
        streams: Mapping[str, Stream],
        offset: int,
        facts: dict[str, Any],
        blocking: bool,
    ) -> None:
        """`streams` are by their topic in the bag. A `blocking` recorder drops nothing."""
        self.folder, self._streams, self._offset, self._blocking = folder, streams, offset, blocking
        self.dropped: Counter[str] = Counter()
        self.failure = ""
        self._queue: queue.Queue[tuple[str, Sample, int] | None] = queue.Queue()
        self._queued_bytes = self._written_bytes = 0
        self._thread = threading.Thread(target=self._run, args=(facts,), daemon=True)
        self._thread.start()

    def put(self, topic: str, sample: Sample, now: int) -> None:
        if self._queued_bytes - self._written_bytes > BACKLOG_BYTES:
            if not self._blocking:
                self.dropped[topic] += 1
                return
            self._queue.join()
        self._queued_bytes += self._streams[topic].size
        self._queue.put((topic, sample, min(sample.stamp, now) + self._offset))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self, facts: dict[str, Any]) -> None:
        try:
            self._write(facts)
        except OSError as error:
            self.failure = f"Recording to {self.folder} failed: {error.strerror}."
            self._blocking, self._queued_bytes = False, 2 * BACKLOG_BYTES + self._queued_bytes
            while not self._queue.empty():
                self._queue.get()
                self._queue.task_done()

    def _write(self, facts: dict[str, Any]) -> None:
        bag = BagWriter(self.folder)
        bag.describe(format=FORMAT_VERSION, **facts)
        converters = {topic: converter_for(s, self._offset) for topic, s in self._streams.items()}
        for topic, converter in converters.items():
            kind = converter.message_type
            bag.add_topic(
                topic, cdr.type_name(kind), cdr.definition(kind), converter.stream.latched
            )
        flushed = clock.now()
        while (item := self._queue.get()) is not None:
            self._queue.task_done()
            topic, sample, time = item
            bag.write(
                topic, time, cdr.serialize(converters[topic].to_message(sample)), sample.sequence
            )
            self._written_bytes += self._streams[topic].size
            if clock.now() - flushed > FLUSH_PERIOD:
                bag.flush()
                flushed = clock.now()
        bag.describe(dropped={topic: self.dropped[topic] for topic in self._streams})
        bag.close()

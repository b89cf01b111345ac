"""Opens a bag, ours or another tool's: a rosbag2 folder, or one MCAP, SQLite or ROS 1 file."""

import contextlib
import fcntl
import heapq
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap.records import Attachment

from robot_io.errors import InputError
from robot_io.recording.format import metadata
from robot_io.recording.format.labels import read_labels
from robot_io.recording.format.layout import FORMAT_VERSION, RECORD
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.finding import BagFile, files_in, find_bags, open_file
from robot_io.recording.read.mcap_file import Message, inflate

ZSTD = b"\x28\xb5\x2f\xfd"
MOST_WAITING = 256 << 20
"""The bytes of messages that are held to put them in order."""


def _footprint(message: Message) -> int:
    return len(message.data) + 256


class Bag(contextlib.ExitStack):
    """An open bag. `metadata` is what it says of itself, with its labels applied.

    Another tool's bag has only its labels there. With `trimmed`, `start` and `end` obey a trim.
    """

    def __init__(self, path: Path, salvage: bool = False, trimmed: bool = True) -> None:
        super().__init__()
        found = find_bags(path)
        if found[0] != path:
            raise InputError(f"{path} is a folder of bags. Name one, such as {found[0]}.")
        self.path = path
        self.in_use = False
        self.paths = files_in(path) if path.is_dir() else [path]
        self.labels = read_labels(path)
        self.trim = self.labels.trim if trimmed else None
        self.recorded: dict[str, Any] = {}
        """The metadata as it was recorded."""
        try:
            self.files = [self._open(file, salvage) for file in self.paths]
            self._read_metadata()
            self.metadata = self._labelled()
        except BaseException:
            self.close()
            raise

    @property
    def channels(self) -> dict[str, Channel]:
        """Complete only once the messages have been read."""
        return {c.topic: c for file in self.files for c in file.channels.values()}

    @property
    def torn(self) -> bool:
        return not all(file.finished for file in self.files)

    @property
    def is_ours(self) -> bool:
        return "devices" in self.recorded

    def attachments(self) -> Iterator[Attachment]:
        for file in self.files:
            yield from file.attachments()

    def require_ours(self) -> None:
        if not self.is_ours:
            raise InputError(
                f"{self.path}: this bag does not describe its station, so robot_io did not "
                "record it, or it was cut at its very start."
            )

    def recorded_span(self) -> tuple[int, int]:
        """Its start and end in nanoseconds, before any trim. It may have to read every message."""
        if "start" in self.recorded and "end" in self.recorded:
            return self.recorded["start"], self.recorded["end"]
        times = (message.time for message in self.messages())
        first = next(times, 0)
        return self.recorded.get("start", first), max(times, default=first)

    def listing(self) -> dict[str, Any] | None:
        """What metadata.yaml says, if it is there and can be read."""
        path = self.path / metadata.NAME
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            if path.stat().st_size < 16 << 20:
                with contextlib.suppress(yaml.YAMLError):
                    return dict(yaml.safe_load(path.read_bytes())[metadata.ROOT])
        return None

    def missing_files(self) -> list[str]:
        listed = (self.listing() or {}).get("relative_file_paths")
        if not isinstance(listed, list):
            return []
        names = [Path(name).name for name in listed if isinstance(name, str)]
        return [name for name in names if not os.path.exists(self.path / name)]

    def messages(self) -> Iterator[Message]:
        """In order of time, as far as `MOST_WAITING` allows: overlapping chunks are merged."""
        for file in self.files:
            waiting: list[tuple[int, int, Message]] = []
            order = itertools.count()
            size = 0
            for batch, horizon in itertools.chain(file.batches(), [([], 2**64)]):
                for message in batch or ():
                    heapq.heappush(waiting, (message.time, next(order), message))
                    size += _footprint(message)
                while waiting and (waiting[0][0] <= horizon or size > MOST_WAITING):
                    message = heapq.heappop(waiting)[2]
                    size -= _footprint(message)
                    yield self._plain(message)

    def _plain(self, message: Message) -> Message:
        """rosbag2 may compress each message, and says so only in metadata.yaml."""
        if not message.data.startswith(ZSTD):
            return message
        try:
            data = inflate(zstandard.ZstdDecompressor().stream_reader(message.data))
        except (ValueError, zstandard.ZstdError) as error:
            raise InputError(f"{self.path}: {message.topic} is damaged: {error}.") from None
        return message._replace(data=data)

    def _open(self, path: Path, salvage: bool) -> BagFile:
        with contextlib.suppress(OSError):  # some file systems have no locks
            try:
                fcntl.flock(self.enter_context(path.open("rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                self.in_use = True
        return open_file(path, self, salvage)

    def _labelled(self) -> dict[str, Any]:
        labelled = self.recorded | self.labels.texts
        if self.trim:
            start, end = self.recorded_span()
            first, last = self.labels.window(start)
            labelled |= {"trim": self.trim, "start": first, "end": max(min(end, last), first)}
        return labelled

    def _read_metadata(self) -> None:
        for record in (r for file in self.files for r in file.metadata if r.name == RECORD):
            self.recorded |= {key: json.loads(text) for key, text in record.metadata.items()}
        if self.recorded.get("format", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.path}: this is format {self.recorded['format']}, and this robot_io reads "
                f"up to {FORMAT_VERSION}. Install a newer one."
            )

"""Opens a bag, ours or another tool's: a rosbag2 folder, or one MCAP file."""

import contextlib
import fcntl
import heapq
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import yaml
import zstandard
from mcap.records import Attachment

from robot_io.errors import InputError
from robot_io.recording.format import metadata
from robot_io.recording.format.folders import folders_in
from robot_io.recording.format.labels import read_labels
from robot_io.recording.format.layout import FORMAT_VERSION, RECORD
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.mcap_file import McapFile, Message, inflate

ZSTD = b"\x28\xb5\x2f\xfd"
MOST_WAITING = 256 << 20
"""The bytes of messages that are held to put them in order."""
_SUFFIXES = (".mcap", ".mcap.zstd")


def _in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda p: re.sub(r"[0-9]+", lambda m: m[0].zfill(20), p.name))


def _files_in(folder: Path) -> list[Path]:
    return _in_natural_order(
        path
        for path in folder.iterdir()
        if path.name.endswith(_SUFFIXES) and not path.name.startswith("._") and path.is_file()
    )


def _footprint(message: Message) -> int:
    return len(message.data) + 256


def find_bags(path: Path) -> list[Path]:
    """The path itself if it is a bag, and the bags under it at any depth."""
    if os.path.isfile(path):
        return [path]
    if not _can_be_read(path):
        raise InputError(f"{path}: there is no such bag or folder to read. Check the path.")
    found = _bags_under(path, set())
    if found == [path] and not _files_in(path):
        raise InputError(f"{path}: this bag is SQLite. Make it MCAP with `ros2 bag convert`.")
    if not found:
        raise InputError(f"{path}: there is no bag here. Name an episode, or a folder of them.")
    return found


def _can_be_read(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)


def _bags_under(folder: Path, seen: set[Path]) -> list[Path]:
    """What may be a bag but can't be read is among them, so that opening it says why."""
    if not _can_be_read(folder):
        return [folder]
    seen.add(folder.resolve())
    files = _files_in(folder)
    entries = {file: [file] for file in files}
    for inner in _in_natural_order(folders_in(folder)):
        if inner.resolve() not in seen:
            entries[inner] = _bags_under(inner, seen)
    nested = [bag for entry in _in_natural_order(entries) for bag in entries[entry]]
    inner_bags = [bag for bag in nested if bag not in files]
    if files and (not inner_bags or (folder / metadata.NAME).exists()):
        return [folder, *inner_bags]
    return [folder, *nested] if not files and any(folder.glob("*.db3*")) else nested


class Bag(contextlib.ExitStack):
    """An open bag. `metadata` is what it says of itself, with its labels applied.

    Another tool's bag has only its labels there. With `trimmed`, `start` and `end` obey a trim.
    """

    def __init__(self, path: Path, salvage: bool = False, trimmed: bool = True) -> None:
        super().__init__()
        if (found := find_bags(path))[0] != path:
            raise InputError(f"{path} is a folder of bags. Name one, such as {found[0]}.")
        self.path = path
        self.in_use = False
        self.paths = _files_in(path) if path.is_dir() else [path]
        self.labels = read_labels(path)
        self.trim = self.labels.trim if trimmed else None
        self.recorded: dict[str, Any] = {}
        """The metadata as it was recorded."""
        try:
            self.files = [McapFile(self._open(file), str(file), salvage) for file in self.paths]
            self._read_metadata()
            self.metadata = self.facts = self._labelled()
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

    def attachments(self) -> Iterator[Attachment]:
        for file in self.files:
            yield from file.attachments()

    def require_ours(self) -> None:
        if "devices" not in self.metadata:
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
        names = [Path(n).name for n in listed if isinstance(n, str)] if type(listed) is list else []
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
                    size -= _footprint(message := heapq.heappop(waiting)[2])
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

    def _open(self, path: Path) -> IO[bytes]:
        try:
            file = self.enter_context(path.open("rb"))
            with contextlib.suppress(OSError):
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    self.in_use = True
            if path.suffix != ".zstd":
                return file
            plain = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(zstandard.ZstdDecompressor().stream_reader(file), plain)
            return plain
        except (OSError, zstandard.ZstdError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from None

    def _labelled(self) -> dict[str, Any]:
        labelled = self.recorded | self.labels.texts
        if self.trim:
            start, end = self.recorded_span()
            first, last = self.labels.window(start)
            labelled |= {"start": first, "end": max(min(end, last), first)}
        return labelled

    def _read_metadata(self) -> None:
        for record in (r for file in self.files for r in file.metadata if r.name == RECORD):
            self.recorded |= {key: json.loads(text) for key, text in record.metadata.items()}
        if self.recorded.get("format", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.path}: this is format {self.recorded['format']}, and this robot_io reads "
                f"up to {FORMAT_VERSION}. Install a newer one."
            )

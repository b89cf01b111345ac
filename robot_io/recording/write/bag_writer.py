"""Writes one MCAP file."""

import contextlib
import errno
import fcntl
import os
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from mcap.data_stream import RecordBuilder
from mcap.records import Metadata
from mcap.writer import CompressionType, Writer

from robot_io.recording.format.folders import sync_folder
from robot_io.recording.format.layout import RECORD, checksum
from robot_io.recording.format.metadata import QOS, Channel, Contents
from robot_io.recording.write.mcap_internals import keep_indexes_compact

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BLOCK = 4096


def _as_json(metadata: dict[str, Any]) -> dict[str, str]:
    record = {key: msgspec.json.encode(value).decode() for key, value in metadata.items()}
    return {**record, "crc32": checksum(record)}


class BagWriter:
    """The file is locked while it is open, so that nobody takes it for a torn one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("xb")
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(self._file, fcntl.LOCK_EX)
        self.mcap = Writer(self._file, compression=CompressionType.ZSTD)
        keep_indexes_compact(self.mcap)
        self.mcap.start("ros2", "robot_io")
        self.channels: dict[str, Channel] = {}
        self.contents = Contents(path.name)
        self._schemas: dict[tuple[str, str, bytes], int] = {}
        self._ids: dict[str, int] = {}
        self._flushes: deque[tuple[int, Counter[str]]] = deque(maxlen=16)

    def add_channel(self, channel: Channel) -> None:
        schema = channel.type, channel.schema_encoding, channel.definition
        if schema not in self._schemas:
            self._schemas[schema] = self.mcap.register_schema(*schema) if channel.type else 0
        self.channels[channel.topic] = channel
        self._ids[channel.topic] = self.mcap.register_channel(
            channel.topic, channel.encoding, self._schemas[schema], {QOS: channel.qos}
        )

    def write(self, topic: str, time: int, stamp: int, sequence: int, data: bytes) -> None:
        self.mcap.add_message(self._ids[topic], time, data, stamp, sequence % 2**32)
        self.contents.add(topic, time)

    def describe(self, **metadata: Any) -> None:
        self.mcap.add_metadata(RECORD, _as_json(metadata))

    def flush(self) -> None:
        self.mcap.flush()
        os.fsync(self._file.fileno())
        if not self._flushes:
            sync_folder(self._path.parent)
            sync_folder(self._path.parent.parent)
        self._flushes.append((self._file.tell(), self.contents.counts.copy()))

    def close(self) -> None:
        self.mcap.finish()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def abandon(self, exit_message: Callable[[Counter[str]], dict[str, Any]]) -> None:
        """After a failed write: cuts the file back to its last flush, and adds the metadata that
        `exit_message` makes of the counts that are left. It cuts further only for want of room."""
        with contextlib.suppress(OSError):
            self._file.close()
        for size, counts in reversed(self._flushes):
            record = RecordBuilder()
            Metadata(name=RECORD, metadata=_as_json(exit_message(counts))).write(record)
            data = record.end()
            try:
                os.truncate(self._path, size)
                with self._path.open("ab") as file:
                    file.write(data)
            except OSError as error:
                if error.errno in _NO_ROOM and self._flushes[-1][0] - size < len(data) + _BLOCK:
                    continue
            with contextlib.suppress(OSError), self._path.open("r+b") as file:
                os.fsync(file.fileno())
            return

"""Reads a ROS 2 SQLite file or a ROS 1 bag through `rosbags`, as `McapFile` reads MCAP."""

import contextlib
import itertools
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcap import records

from robot_io.errors import InputError
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.mcap_file import Loss, Message

SQLITE = ".db3"
ROS_1 = ".bag"
_SCHEMA_ENCODINGS = {"MSG": "ros2msg", "IDL": "ros2idl", "NONE": ""}


class RosbagsFile(contextlib.ExitStack):
    """`path` is the file, unpacked if it was compressed. `kind` is SQLITE or ROS_1."""

    finished = True

    def __init__(self, path: Path, name: str, kind: str) -> None:
        super().__init__()
        self.name = name
        self.size = path.stat().st_size
        self.metadata: list[records.Metadata] = []
        self.losses: dict[int, Loss] = {}
        self._kind = kind
        with self._explained(), contextlib.ExitStack() as stack:
            self._reader = stack.enter_context(self._reader_of(path, stack))
            self.channels = {c.id: self._channel_of(c) for c in self._reader.connections}
            self.push(stack.pop_all())

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of its first and last message."""
        return (self._reader.start_time, self._reader.end_time) if self.channels else None

    def attachments(self) -> Iterator[records.Attachment]:
        return iter(())

    def batches(self) -> Iterator[tuple[list[Message] | None, int]]:
        """Each message by itself, with its time, since they come in order."""
        sequences = {channel.topic: itertools.count(1) for channel in self.channels.values()}
        with self._explained():
            for connection, time, data in self._reader.messages(self._reader.connections):
                topic = connection.topic
                yield [Message(time, time, topic, next(sequences[topic]), data)], time

    def _reader_of(self, path: Path, stack: contextlib.ExitStack) -> Any:
        from rosbags import rosbag1, rosbag2  # most bags are MCAP, and need neither

        if self._kind == ROS_1:
            return rosbag1.Reader(path)
        # rosbags puts the path into a URI as it is, so it gets one with no # or ? in it.
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"bag{SQLITE}")
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            # A recorder that was killed left its newest messages there, where rosbags never looks.
            shutil.copyfile(path, plain)
            shutil.copyfile(log, f"{plain}-wal")
            with contextlib.closing(sqlite3.connect(plain)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            plain.symlink_to(path.resolve())
        return rosbag2.Reader(plain)

    def _channel_of(self, connection: Any) -> Channel:
        if self._kind == ROS_1:
            schema_encoding = "ros1msg"
            encoding = "ros1"
        else:
            schema_encoding = _SCHEMA_ENCODINGS[connection.msgdef.format.name]
            encoding = connection.ext.serialization_format
        definition = connection.msgdef.data.encode()
        return Channel(
            connection.topic, connection.msgtype, definition, "", schema_encoding, encoding
        )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (
            Exception
        ) as error:  # on a damaged file, rosbags passes on whatever its parsers raise
            cause = str(error.__cause__ or error).rstrip(".") or type(error).__name__
            if self._kind == ROS_1:
                problem = f"this ROS 1 bag can't be read: {cause}. `rosbag reindex` may mend it."
            else:
                problem = "this is not a ROS 2 SQLite bag, or it is damaged."
            raise InputError(f"{self.name}: {problem}") from error

"""Reads a ROS 1 bag through `rosbags`, as `McapFile` reads MCAP."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.ordered_file import OrderedFile

ROS_1 = ".bag"


class Ros1File(OrderedFile):
    """One `.bag` file."""

    def __init__(self, path: Path, name: str) -> None:
        from rosbags import rosbag1  # most bags are MCAP, and do not need it

        super().__init__(path, name)
        with self._explained(), contextlib.ExitStack() as stack:
            self._reader = stack.enter_context(rosbag1.Reader(path))
            self.channels = {c.id: _channel_of(c) for c in self._reader.connections}
            self.push(stack.pop_all())

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of its first and last message."""
        return (self._reader.start_time, self._reader.end_time) if self.channels else None

    def _messages(self) -> Iterator[tuple[str, int, bytes]]:
        with self._explained():
            for connection, time, data in self._reader.messages(self._reader.connections):
                yield connection.topic, time, data

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # on a damaged file, rosbags passes on what its parsers raise
            cause = str(error.__cause__ or error).rstrip(".") or type(error).__name__
            problem = f"this ROS 1 bag can't be read: {cause}. `rosbag reindex` may mend it."
            raise InputError(f"{self.name}: {problem}") from error


def _channel_of(connection: Any) -> Channel:
    definition = connection.msgdef.data.encode()
    return Channel(connection.topic, connection.msgtype, definition, "", "ros1msg", "ros1")

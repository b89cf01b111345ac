"""What the readers of SQLite and ROS 1 files share, so that they look like `McapFile`."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from mcap import records

from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.mcap_file import Loss, Message


class OrderedFile(contextlib.ExitStack, ABC):
    """A file with only messages, in the order of their times. `path` is it, unpacked."""

    finished = True
    channels: dict[int, Channel]

    def __init__(self, path: Path, name: str) -> None:
        super().__init__()
        self.name = name
        self.size = path.stat().st_size
        self.metadata: list[records.Metadata] = []
        self.losses: dict[int, Loss] = {}

    def attachments(self) -> Iterator[records.Attachment]:
        return iter(())

    def batches(self) -> Iterator[tuple[list[Message] | None, int]]:
        """Each message by itself, with its time."""
        sequences = {channel.topic: itertools.count(1) for channel in self.channels.values()}
        for topic, time, data in self._messages():
            yield [Message(time, time, topic, next(sequences[topic]), data)], time

    @abstractmethod
    def _messages(self) -> Iterator[tuple[str, int, bytes]]:
        """Each one's topic, time and bytes."""

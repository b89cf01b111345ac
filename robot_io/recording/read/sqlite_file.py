"""Reads a ROS 2 SQLite file, as `McapFile` reads MCAP.

`rosbags` refuses a whole file if its recorder did not find one topic's definition, as is usual for
an action's feedback. So the three tables are read here, and `rosbags` only deserializes.
"""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from robot_io.errors import InputError
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.ordered_file import OrderedFile

SQLITE = ".db3"


class SqliteFile(OrderedFile):
    """One `.db3` file."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name)
        with self._explained(), contextlib.ExitStack() as stack:
            self._database = stack.enter_context(contextlib.closing(_connect(path, stack)))
            self.channels = _read_channels(self._database)
            self.push(stack.pop_all())

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of its first and last message."""
        with self._explained():
            query = "SELECT MIN(timestamp), MAX(timestamp) FROM messages"
            first, last = self._database.execute(query).fetchone()
        return None if first is None else (first, last)

    def _messages(self) -> Iterator[tuple[str, int, bytes]]:
        query = "SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages ORDER BY timestamp"
        with self._explained():
            for number, time, data in self._database.execute(query):
                yield self.channels[number].topic, time, data

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, KeyError) as error:
            problem = "this is not a ROS 2 SQLite bag, or it is damaged."
            raise InputError(f"{self.name}: {problem}") from error


def _connect(path: Path, stack: contextlib.ExitStack) -> sqlite3.Connection:
    """It never writes to the bag or beside it."""
    log = path.with_name(f"{path.name}-wal")
    if not (log.is_file() and log.stat().st_size):
        address = f"{path.resolve().as_uri()}?immutable=1"
        return sqlite3.connect(address, uri=True, check_same_thread=False)
    # A recorder that was killed left its newest messages in the log. SQLite writes to read those.
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"bag{SQLITE}")
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    return sqlite3.connect(copy, check_same_thread=False)


def _read_channels(database: sqlite3.Connection) -> dict[int, Channel]:
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    if ("messages",) not in tables or ("topics",) not in tables:
        raise sqlite3.DatabaseError("a table is missing")
    definitions = {}
    if ("message_definitions",) in tables:  # Humble's bags have none
        query = (
            "SELECT topic_type, encoding, CAST(encoded_message_definition AS BLOB) "
            "FROM message_definitions WHERE length(encoded_message_definition) > 0"
        )
        definitions = {name: (encoding, text) for name, encoding, text in database.execute(query)}
    channels = {}
    query = "SELECT id, name, type, serialization_format FROM topics ORDER BY id"
    for number, topic, type_name, encoding in database.execute(query):
        schema_encoding, definition = definitions.get(type_name, ("", b""))
        channels[number] = Channel(topic, type_name, definition, "", schema_encoding, encoding)
    return channels

"""All that reaches past the public names of the mcap package. Its version is capped for this."""

from collections.abc import Iterator

from mcap.data_stream import RecordBuilder
from mcap.records import ChunkIndex
from mcap.writer import Writer

CHUNK_INDEXES = "_Writer__chunk_indices"


class _ChunkIndexes:
    """Stands in for the writer's list of them, and keeps them as the bytes that they will be."""

    def __init__(self) -> None:
        self._records = bytearray()

    def append(self, index: ChunkIndex) -> None:
        record = RecordBuilder()
        index.write(record)
        self._records += record.end()

    def __iter__(self) -> Iterator["_ChunkIndexes"]:
        yield self

    def write(self, summary: RecordBuilder) -> None:
        summary.write(bytes(self._records))


def keep_indexes_compact(writer: Writer) -> None:
    """The writer's own list of chunk indexes grows by 50 MB an hour under load."""
    vars(writer)[CHUNK_INDEXES] = _ChunkIndexes()

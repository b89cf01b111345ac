"""Reads an MCAP file from the front, believing no length until it has been checked.

The mcap package's readers need the index, or allocate whatever a length field asks for.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC as MAGIC

from robot_io.errors import InputError
from robot_io.recording.format.layout import RECORD, checksum
from robot_io.recording.format.metadata import QOS, Channel

LARGEST = 512 << 20
"""Of a record, also once it is decompressed."""

_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
# These state their length twice: their fixed bytes before, the widths of their inner lengths, and
# their fixed bytes after.
_LAYOUTS: dict[int, tuple[int, tuple[int, ...], int]] = {
    Opcode.CHUNK: (28, (4, 8), 0),
    Opcode.MESSAGE_INDEX: (2, (4,), 0),
    Opcode.METADATA: (0, (4, 4), 0),
    Opcode.ATTACHMENT: (16, (4, 4, 8), 4),
}
_BLOCK = 1 << 20
# Where reading can resume after damage.
_LANDMARK = re.compile(
    rb"\x06.{36}(?:\x04\0{3}zstd|\x03\0{3}lz4)"  # a compressed chunk
    rb"|\x06.{4}\0{4}.{16}(?!\0{4})(.{4}\0{4}).{4}\0{4}\1"  # a plain one, whose two sizes agree
    rb"|\x0c.{8}\x08\0{3}robot_io",  # one of our metadata records
    re.S,
)
_UNREADABLE = (ValueError, EOFError, RuntimeError, struct.error, McapError, zstandard.ZstdError)


class Message(NamedTuple):
    """One message, still serialized."""

    time: int
    """Its place in the bag's order."""
    stamp: int
    topic: str
    sequence: int
    data: bytes


class Loss(NamedTuple):
    """Bytes of a file that can't be read. A torn end has no `cause`."""

    offset: int
    size: int
    cause: str


class _Span(NamedTuple):
    """Where a record lies in the file."""

    opcode: int
    offset: int
    length: int
    earliest: int
    """Of a chunk's messages."""

    @property
    def end(self) -> int:
        return self.offset + _RECORD.size + self.length


def inflate(source: Any) -> bytes:
    """Reads a decompressing stream in blocks, so memory follows the data and not a claim."""
    result = io.BytesIO()
    while block := source.read(_BLOCK):
        result.write(block)
        if result.tell() > LARGEST:
            raise ValueError(f"it unpacks to over {LARGEST >> 20} MiB")
    return result.getvalue()


class McapFile:
    """A torn end is a `loss`. Damage before the end is refused, or with `salvage` skipped."""

    def __init__(self, file: IO[bytes], name: str, salvage: bool = False) -> None:
        self._file = file
        self.name = name
        self._salvage = salvage
        self.size = file.seek(0, io.SEEK_END)
        if not MAGIC.startswith(self._read(0, len(MAGIC))):
            raise InputError(f"{name}: this is not an MCAP file.")
        self._ends_well = self.size > len(MAGIC) and self._read(self.size - 8, 8) == MAGIC
        self._written = self._before_zeros()
        self.finished = False
        self.losses: dict[int, Loss] = {}
        self.channels: dict[int, Channel] = {}
        self.metadata: list[records.Metadata] = []
        self._schemas: dict[int, records.Schema] = {}
        self._chunks: list[_Span] = []
        self._attachments: list[_Span] = []
        self._loose = False
        for span in self._spans():
            self._survey(span)

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of its first and last message, if it has chunks to tell them."""
        heads = (self._read(chunk.offset + _RECORD.size, 16) for chunk in self._chunks)
        spans = [struct.unpack("<QQ", head) for head in heads if len(head) == 16 and any(head)]
        return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None

    def attachments(self) -> Iterator[records.Attachment]:
        for span in self._attachments:
            try:
                body = self._body(span)
                if int.from_bytes(body[-4:], "little") not in (0, zlib.crc32(body[:-4])):
                    raise ValueError
                yield _parse(records.Attachment, body)
            except _UNREADABLE:
                self._lose(span, "an attachment can't be read")

    def batches(self) -> Iterator[tuple[list[Message] | None, int]]:
        """A chunk's messages, or None for one that is lost; and the earliest time still to come."""
        horizons = [2**64]
        for span in reversed(self._chunks):
            horizons.append(min(horizons[-1], span.earliest))
        horizons.pop()
        expected = iter(sorted(self.losses))
        next_loss = next(expected, self.size)
        for span in self._spans() if self._loose else self._chunks:
            if span.opcode not in (Opcode.CHUNK, Opcode.MESSAGE):
                continue
            horizon = horizons.pop() if span.opcode == Opcode.CHUNK else 2**64
            while next_loss < span.offset:
                next_loss = next(expected, self.size)
                yield None, 0
            try:
                body = self._body(span)
                is_chunk = span.opcode == Opcode.CHUNK
                batch = self._unpack(_decompressed(body)) if is_chunk else [self._message(body)]
            except _UNREADABLE as error:
                batch = None
                self._lose(span, f"a chunk can't be read: {error}")
            yield batch, horizon

    def _survey(self, span: _Span) -> None:
        try:
            if span.opcode == Opcode.CHUNK:
                self._chunks.append(span)
            elif span.opcode == Opcode.ATTACHMENT:
                self._attachments.append(span)
            elif span.opcode == Opcode.METADATA:
                record = _parse(records.Metadata, self._body(span))
                entries = record.metadata
                if record.name == RECORD and entries.get("crc32") != checksum(entries):
                    raise ValueError
                self.metadata.append(record)
            elif span.opcode in (Opcode.SCHEMA, Opcode.CHANNEL) and span.end <= self._written:
                self._define(span.opcode, self._body(span))
            elif span.opcode == Opcode.MESSAGE:
                self._loose = True
        except _UNREADABLE:
            self._lose(span, "a record can't be read")

    def _spans(self) -> Iterator[_Span]:
        offset = len(MAGIC)
        while True:
            head = self._read(offset, _RECORD.size + 8)
            opcode, length = _RECORD.unpack_from(head.ljust(_RECORD.size, b"\0"))
            end = offset + _RECORD.size + length
            impossible = length > LARGEST or not self._is_consistent(opcode, end - length, end)
            if opcode and not impossible and end <= self.size:
                if opcode == Opcode.FOOTER and self._ends_well and end + 8 == self.size:
                    self.finished = True
                    return
                yield _Span(opcode, offset, length, int.from_bytes(head[9:17], "little"))
                offset = end
                continue
            rest = head[: max(self._written - offset, 0)]
            is_footer = MAGIC.startswith(rest[:8])  # what is left of the closing magic
            cut = is_footer or (opcode == Opcode.CHUNK and not impossible)
            resume = None if cut else self._landmark(offset + 1)
            if not self._ends_well and resume is None and (cut or not (opcode and impossible)):
                self.losses[offset] = Loss(offset, max(self.size - offset, 0), "")
                return
            cause = f"a record claims a length of {length} bytes" if opcode else "it holds zeros"
            self._damage(Loss(offset, (resume or self.size) - offset, cause))
            if resume is None:
                return
            offset = resume

    def _is_consistent(self, opcode: int, start: int, end: int) -> bool:
        """Whether a record's fields fill its length. True also where too little is left to tell."""
        if opcode not in _LAYOUTS or start >= self._written:
            return True
        before, widths, after = _LAYOUTS[opcode]
        position = start + before
        for width in widths:
            if position + width > end:
                return False
            if position + width > self._written:
                return True
            position += width + int.from_bytes(self._read(position, width), "little")
        return position + after == end

    def _before_zeros(self) -> int:
        """A power cut can leave zeros where the file's end was to be."""
        for end in range(self.size, 0, -_BLOCK):
            start = max(end - _BLOCK, 0)
            if data := self._read(start, end - start).rstrip(b"\0"):
                return start + len(data)
        return 0

    def _landmark(self, start: int) -> int | None:
        for offset in range(start, self.size, _BLOCK):
            if match := _LANDMARK.search(self._read(offset, _BLOCK + 64)):
                return offset + match.start()
        return None

    def _lose(self, span: _Span, cause: str) -> None:
        loss = Loss(span.offset, _RECORD.size + span.length, cause)
        is_last = self._chunks[-1:] == [span] or span.end > self._written
        if is_last and not self._ends_well:  # a power cut left it half written
            self.losses[span.offset] = loss._replace(cause="")
        else:
            self._damage(loss)

    def _damage(self, loss: Loss) -> None:
        if not self._salvage:
            raise InputError(
                f"{self.name} is damaged at byte {loss.offset}: {loss.cause}. "
                "`robot-io recover` saves what can still be read."
            )
        self.losses[loss.offset] = loss

    def _unpack(self, data: bytes) -> list[Message]:
        messages = []
        offset = 0
        while offset < len(data):
            opcode, length = _RECORD.unpack_from(data, offset)
            offset += _RECORD.size + length
            if offset > len(data):
                raise ValueError(f"a record in it claims a length of {length} bytes")
            if opcode == Opcode.MESSAGE:
                messages.append(self._message(data[offset - length : offset]))
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._define(opcode, data[offset - length : offset])
        return messages

    def _message(self, body: bytes) -> Message:
        channel, sequence, time, stamp = _MESSAGE.unpack_from(body)
        if channel not in self.channels:
            raise ValueError("its topics are not defined")
        return Message(time, stamp, self.channels[channel].topic, sequence, body[_MESSAGE.size :])

    def _define(self, opcode: int, body: bytes) -> None:
        if opcode == Opcode.SCHEMA:
            schema = _parse(records.Schema, body)
            self._schemas[schema.id] = schema
            return
        channel = _parse(records.Channel, body)
        schema = self._schemas.get(channel.schema_id)
        self.channels[channel.id] = Channel(
            channel.topic,
            schema.name if schema else "",
            schema.data if schema else b"",
            channel.metadata.get(QOS, ""),
            schema.encoding if schema else "",
            channel.message_encoding,
        )

    def _body(self, span: _Span) -> bytes:
        return self._read(span.offset + _RECORD.size, span.length)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


class _Exact(ReadDataStream):
    """Refuses a length that the data do not have."""

    def read(self, length: int) -> bytes:
        if length > LARGEST or len(data := super().read(length)) < length:
            raise ValueError(f"a field claims a length of {length} bytes")
        return data


def _parse(kind: Any, body: bytes) -> Any:
    return kind.read(_Exact(io.BytesIO(body)))


def _decompressed(body: bytes) -> bytes:
    chunk = _parse(records.Chunk, body)
    if chunk.uncompressed_size > LARGEST:
        raise ValueError(f"it claims a length of {chunk.uncompressed_size} bytes")
    if chunk.compression == "zstd":
        data = inflate(zstandard.ZstdDecompressor().stream_reader(chunk.data))
    elif chunk.compression == "lz4":
        data = inflate(lz4.frame.open(io.BytesIO(chunk.data)))
    elif chunk.compression:
        raise ValueError(f"the compression {chunk.compression!r} is not known")
    else:
        data = chunk.data
    if len(data) != chunk.uncompressed_size:
        raise ValueError(f"it holds {len(data)} bytes, and claims {chunk.uncompressed_size}")
    if chunk.uncompressed_crc not in (0, zlib.crc32(data)):
        raise ValueError("its checksum is wrong")
    return data

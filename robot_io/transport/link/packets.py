"""What the links of two hosts say to each other. Every time is by the sender's clock."""

from typing import Any, Literal, Protocol

import numpy as np
from msgspec import Struct, msgpack

from robot_io.transport.streams import Stream

Channel = Literal["pings", "calls", "samples", "images"]
"""A loss delays only its own channel. Pings are never sent again; the others are."""


class Event(Struct, array_like=True):
    """The time of an act or a stop. Nodes compare these exactly, so each keeps its identity."""

    session: int
    """Of the link where it first was."""
    there: int
    time: int


class Packet(Struct, kw_only=True, tag=True):
    """What every packet carries."""

    session: int = 0
    """Drawn as the link starts."""
    sent: int = 0


class Ping(Packet, kw_only=True):
    """Shows that a host is up, times the round trip, and says which streams it wants."""

    echo: tuple[int, int, int] | None
    """The last ping received: its session, when it was sent, and when it came."""
    terms: dict[str, str]
    """What the hosts must agree on."""
    started: int
    time_offset: int
    wants: list[int]
    """The routes that have a reader there."""
    untouched: bool
    """Never enabled, stopped by an operator, or restarted."""
    leaving: bool


class Samples(Packet, kw_only=True):
    """A batch of samples, of any streams but images."""

    items: list[tuple[int, bytes, Event | None]]
    """Each one's route, itself, and its `since`."""


class CompressedImage(Packet, kw_only=True):
    """One colour or depth image."""

    route: int
    stamp: int
    sequence: int
    data: bytes


class Call(Packet, kw_only=True):
    """A request for a node on the receiving host, as JSON."""

    number: int
    node: str
    request: str
    at: Event | None


class Reply(Packet, kw_only=True):
    """The answer to the call with this number, as JSON."""

    number: int
    reply: str


class Wire(Protocol):
    """Carries encoded packets to and from the other hosts."""

    def send(self, host: str, channel: Channel, data: bytes) -> bool:
        """From any thread. It never waits. False if this or an older packet had to be dropped."""

    def receive(self) -> list[tuple[str, int, bytes]]:
        """Each packet's host, when it came, and itself."""

    def reaches(self, host: str) -> bool: ...

    def refuses(self, host: str) -> bool:
        """Whether something at its address has failed a handshake since it was last heard."""

    def close(self) -> None: ...


def _plain(array: Any) -> object:
    return array.astype(np.float64, copy=False).tobytes() if array.ndim else array.item()


def encode(value: object) -> bytes:
    return msgpack.encode(value, enc_hook=_plain)


decode = msgpack.Decoder(Ping | Samples | CompressedImage | Call | Reply).decode


def decoder_of(stream: Stream) -> msgpack.Decoder:
    return msgpack.Decoder(stream.type, dec_hook=lambda _, data: np.frombuffer(data))

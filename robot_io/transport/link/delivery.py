"""Carries messages of any size in datagrams, which may be lost or overtake each other.

TCP would do this, but it waits 0.2 s or more before it sends a lone packet again, and twice as
long after each further loss. A command is worthless by then.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from robot_io.timing.clock import NEVER, SECOND

PIECE_SIZE = 1240
"""With all headers, it fits the largest datagram."""
PROBE_PERIOD = SECOND // 200
WINDOW = 128
"""The most pieces under way. They fit the socket buffer that Linux allows by default."""
_LONGEST_SPAN = 4096  # of the numbers under way, so that an ack fits a datagram


class Piece(Struct, array_like=True, tag=0):
    """A part of a message. Pieces are numbered on from one message to the next."""

    number: int
    is_first: bool
    is_last: bool
    data: bytes
    turn: int = 0
    """Counts all that is sent, also what is sent again."""


class Probe(Struct, array_like=True, tag=1):
    """Asks for an ack, so that the loss of the last piece is noticed too."""

    turn: int


class Ack(Struct, array_like=True, tag=2):
    """What has arrived. Any other piece that was sent before `turn` is lost."""

    turn: int
    awaited: int
    """The lowest number that is missing."""
    beyond: bytes
    """A bit for each number from that one on, the lowest first."""


Body = Piece | Probe | Ack


class Delivery(ABC):
    """One end of a channel. It has no socket, clock or thread."""

    def __init__(self, depth: int) -> None:
        self._waiting: deque[bytes] = deque(maxlen=depth)
        self._offset = 0
        self._message = b""
        self._number = 0

    def offer(self, message: bytes) -> bool:
        """False if the oldest one that was waiting has had to make room."""
        had_room = len(self._waiting) != self._waiting.maxlen
        self._waiting.append(message)
        return had_room

    @property
    def deadline(self) -> int:
        """When `outgoing` will have something, even if nothing is offered or taken."""
        return NEVER

    @abstractmethod
    def outgoing(self, now: int) -> Iterator[Body]:
        """What to send now."""

    @abstractmethod
    def take(self, body: Body) -> list[bytes]:
        """Returns the messages that this completes."""

    def _next_piece(self) -> Piece | None:
        if self._offset == 0:
            if not self._waiting:
                return None
            self._message = self._waiting.popleft()
        start = self._offset
        end = start + PIECE_SIZE
        is_last = end >= len(self._message)
        piece = Piece(self._number, start == 0, is_last, self._message[start:end])
        self._offset = 0 if is_last else end
        self._number += 1
        return piece


class BestEffort(Delivery):
    """Sends each message once. One that was overtaken, or has lost a piece, is dropped."""

    def __init__(self, depth: int) -> None:
        super().__init__(depth)
        self._awaited = 0
        self._parts: list[bytes] = []

    def outgoing(self, now: int) -> Iterator[Body]:
        return iter(self._next_piece, None)

    def take(self, body: Body) -> list[bytes]:
        if not isinstance(body, Piece) or body.number < self._awaited:
            return []
        if body.is_first:
            self._parts = [body.data]
        elif self._parts and body.number == self._awaited:
            self._parts.append(body.data)
        else:
            self._parts = []
        self._awaited = body.number + 1
        return [b"".join(self._parts)] if body.is_last and self._parts else []


class Reliable(Delivery):
    """Delivers each message once and in order. A piece is sent again as soon as an ack shows
    that something later has arrived without it, so a slow network gets no needless copies."""

    def __init__(self, depth: int) -> None:
        super().__init__(depth)
        self._turn = 0
        self._sent_at = 0
        self._under_way: dict[int, Piece] = {}
        self._lost: dict[int, Piece] = {}
        self._awaited = 0
        self._early: dict[int, Piece] = {}
        self._parts: list[bytes] = []
        self._received_turn = 0
        self._owes_ack = False

    @property
    def deadline(self) -> int:
        return self._sent_at + PROBE_PERIOD if self._under_way else NEVER

    def outgoing(self, now: int) -> Iterator[Body]:
        if self._owes_ack:
            self._owes_ack = False
            yield self._ack()
        while piece := self._piece_to_send():
            piece.turn = self._take_turn(now)
            self._under_way[piece.number] = piece
            yield piece
        if now >= self.deadline:
            yield Probe(self._take_turn(now))

    def take(self, body: Body) -> list[bytes]:
        if isinstance(body, Ack):
            self._settle(body)
            return []
        self._owes_ack = True
        self._received_turn = max(self._received_turn, body.turn)
        if isinstance(body, Piece) and body.number >= self._awaited:
            self._early[body.number] = body
        messages = []
        while piece := self._early.pop(self._awaited, None):
            self._awaited += 1
            self._parts.append(piece.data)
            if piece.is_last:
                messages.append(b"".join(self._parts))
                self._parts = []
        return messages

    def _take_turn(self, now: int) -> int:
        self._turn += 1
        self._sent_at = now
        return self._turn

    def _piece_to_send(self) -> Piece | None:
        if self._lost:
            return self._lost.pop(next(iter(self._lost)))
        oldest = next(iter(self._under_way), self._number)
        if len(self._under_way) >= WINDOW or self._number - oldest >= _LONGEST_SPAN:
            return None
        return self._next_piece()

    def _ack(self) -> Ack:
        bits = sum(1 << (number - self._awaited) for number in self._early)
        beyond = bits.to_bytes((bits.bit_length() + 7) // 8, "little")
        return Ack(self._received_turn, self._awaited, beyond)

    def _settle(self, ack: Ack) -> None:
        bits = int.from_bytes(ack.beyond, "little")
        for number, piece in list(self._under_way.items()):
            if number < ack.awaited or bits >> (number - ack.awaited) & 1:
                del self._under_way[number]
                self._lost.pop(number, None)
            elif piece.turn < ack.turn:
                self._lost[number] = piece

"""Keeps a DTLS session with another host, through losses, partitions and restarts."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable

from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport.link.dtls import Session, SessionError, is_handshake

SILENCE = SECOND // 2
"""After this the client tries a new session, since the server may have been restarted."""
_REPEAT = SECOND // 10
_ATTEMPT = 2 * SECOND
_MOST_CANDIDATES = 8
_TAG_SIZE = 8


class Tunnel(ABC):
    """A session stays in use until a newer one has proved itself. So a partition needs no new
    handshake, and a forged or replayed handshake ends nothing.

    Each datagram starts with a random tag, which only tells the sessions apart.
    """

    def __init__(self, transmit: Callable[[bytes], None], new_session: Callable[[], Session]):
        self.refused = False
        """Whether a handshake has failed since the other host was last heard."""
        self._transmit = transmit
        self._new_session = new_session
        self._tag = b""
        self._session: Session | None = None
        self._candidates: dict[bytes, Session] = {}
        self._received_at = -NEVER

    @property
    def deadline(self) -> int:
        """When to call `step`."""
        return NEVER

    def step(self, now: int) -> None:  # noqa: B027 - optional
        """Does what is due."""

    def send(self, data: bytes) -> None:
        """With no session, it is lost."""
        if self._session:
            self._transmit(self._tag + self._session.encrypt(data))

    def take(self, datagram: bytes, now: int) -> list[bytes]:
        """Takes anything at all, and returns only what the other host has sent, once."""
        tag = datagram[:_TAG_SIZE]
        body = datagram[_TAG_SIZE:]
        if not body:
            return []
        if self._session and tag == self._tag:
            try:
                records = self._session.decrypt(body)
            except SessionError:
                self._session = None
                return []
        else:
            records = self._take_for_candidate(tag, body, now)
        if records:
            self._received_at = now
            self.refused = False
        return records

    @abstractmethod
    def _take_for_candidate(self, tag: bytes, body: bytes, now: int) -> list[bytes]: ...

    def _advance(self, tag: bytes, body: bytes) -> list[bytes]:
        try:
            return self._candidates[tag].decrypt(body)
        except SessionError:
            self.refused = True
            del self._candidates[tag]
            return []

    def _adopt(self, tag: bytes) -> None:
        self._tag = tag
        self._session = self._candidates[tag]
        self._candidates.clear()


class ClientTunnel(Tunnel):
    """The end that starts each handshake, and repeats its part until the server has answered."""

    _attempt_at = -NEVER
    _repeat_at = -NEVER

    @property
    def deadline(self) -> int:
        if self._candidates:
            return self._repeat_at
        return max(self._received_at + SILENCE, self._attempt_at + _ATTEMPT)

    def step(self, now: int) -> None:
        if now < self.deadline:
            return
        if now >= self._attempt_at + _ATTEMPT:
            self._candidates.clear()
            if now >= self._received_at + SILENCE:
                self._candidates[secrets.token_bytes(_TAG_SIZE)] = self._new_session()
                self._attempt_at = now
        for tag, candidate in self._candidates.items():
            self._transmit(tag + candidate.flight)
        self._repeat_at = now + _REPEAT

    def _take_for_candidate(self, tag: bytes, body: bytes, now: int) -> list[bytes]:
        candidate = self._candidates.get(tag)
        if candidate is None:
            return []
        said = candidate.flight
        records = self._advance(tag, body)
        if candidate.established and tag in self._candidates:
            self._adopt(tag)
            self._received_at = now
        elif candidate.flight != said:
            self._transmit(tag + candidate.flight)
        return records


class ServerTunnel(Tunnel):
    """The end that answers. It takes up a session with the first data that comes through it."""

    def _take_for_candidate(self, tag: bytes, body: bytes, now: int) -> list[bytes]:
        if tag not in self._candidates:
            # While the client is heard, a new handshake is somebody else's, and gets no work.
            if now - self._received_at < SILENCE // 2 or not is_handshake(body):
                return []
            if len(self._candidates) >= _MOST_CANDIDATES:
                del self._candidates[next(iter(self._candidates))]
            self._candidates[tag] = self._new_session()
        candidate = self._candidates[tag]
        if records := self._advance(tag, body):
            self._adopt(tag)
        elif candidate.flight:
            self._transmit(tag + candidate.flight)
        return records

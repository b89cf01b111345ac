"""One channel to one other host: messages, in pieces, through a tunnel."""

import secrets
import threading
from collections.abc import Callable

from msgspec import DecodeError, Struct, msgpack

from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport.link.delivery import Body, Delivery
from robot_io.transport.link.tunnel import Tunnel

_KEEP_ALIVE = SECOND // 10


class Frame(Struct, array_like=True):
    """Each end draws a number as it starts. So a restarted host gets nothing that was meant for
    its predecessor, and the other one knows to count from zero again."""

    source: int
    target: int
    body: Body | None


_decode = msgpack.Decoder(Frame).decode


class Line:
    """One end of a channel to one host. Any thread may use it."""

    def __init__(self, tunnel: Tunnel, new_delivery: Callable[[], Delivery]) -> None:
        self.tunnel = tunnel
        self.is_open = False
        """Whether the two ends know each other. It stays so in a partition."""
        self._new_delivery = new_delivery
        self._delivery = new_delivery()
        self._own = secrets.randbits(62) + 1
        self._other = 0
        self._sent_at = -NEVER
        self._lock = threading.Lock()

    def send(self, message: bytes, now: int) -> bool:
        """False if this or an older message had to be dropped."""
        with self._lock:
            had_room = self.is_open and self._delivery.offer(message)
            self._flush(now)
            return had_room

    def take(self, datagram: bytes, now: int) -> list[bytes]:
        """Returns the messages that this completes. Call `step` after a batch of them."""
        with self._lock:
            records = self.tunnel.take(datagram, now)
            return [message for record in records for message in self._take_frame(record)]

    def step(self, now: int) -> None:
        with self._lock:
            self.tunnel.step(now)
            self._flush(now)
            if now >= self._sent_at + _KEEP_ALIVE:
                self._send_frame(None, now)

    @property
    def deadline(self) -> int:
        """When to call `step`."""
        return min(self.tunnel.deadline, self._delivery.deadline, self._sent_at + _KEEP_ALIVE)

    def _take_frame(self, record: bytes) -> list[bytes]:
        try:
            frame = _decode(record)
        except DecodeError:
            return []
        if frame.source != self._other:
            self._other = frame.source
            self._delivery = self._new_delivery()
            self._sent_at = -NEVER  # it is waiting to be sent its own number
            self.is_open = False
        if frame.target != self._own:
            return []
        self.is_open = True
        return self._delivery.take(frame.body) if frame.body else []

    def _flush(self, now: int) -> None:
        for body in self._delivery.outgoing(now):
            self._send_frame(body, now)

    def _send_frame(self, body: Body | None, now: int) -> None:
        self.tunnel.send(msgpack.encode(Frame(self._own, self._other, body)))
        self._sent_at = now

"""Requests and replies on a serial line, with no waiting while the device is away."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from robot_io.hal import DeviceError, clock
from robot_io_drivers.common.framing import Framer
from robot_io_drivers.serial_link import SerialLink

_ATTEMPTS = 2
_REPLY_TIMEOUT = 0.02  # seconds that a device, and the kernel, may take over a reply
_PROBE_PERIOD = clock.SECOND // 20
_OPEN_TIMEOUT = clock.SECOND


class Request(NamedTuple):
    """The bytes to send, and how to recognize the reply."""

    data: bytes
    reply_start: bytes
    reply_size: int
    is_valid: Callable[[bytes], bool]

    def framer(self) -> Framer:
        return Framer(self.reply_start, self.reply_size, self.is_valid)


class PolledLine:
    """A serial device that answers requests.

    A request that fails twice marks the device as absent. From then on every request fails at
    once, and `probe`, which must change nothing, is sent until it is answered.
    """

    def __init__(self, link: SerialLink, probe: Request, name: str, spacing: float = 0.0) -> None:
        """`name` is for errors. `spacing` is the fewest seconds from one request to the next."""
        self._link = link
        self._probe = probe
        self._name = name
        self._spacing = clock.nanoseconds(spacing)
        self._probing: Framer | None = probe.framer()
        self.lost: Counter[str] = Counter()
        self.absences = 0
        """How often it has gone absent. It may have forgotten its settings each time."""
        self.asked_at = 0
        deadline = clock.now() + _OPEN_TIMEOUT
        try:
            while not self._is_back(clock.now() + _PROBE_PERIOD):
                if clock.now() > deadline:
                    raise self._silence_error()
        except DeviceError:
            link.close()
            raise

    def ask(self, request: Request) -> bytes:
        try:
            if self._is_back():
                for _ in range(_ATTEMPTS):
                    reply = self._exchange(request)
                    if reply:
                        return reply
            raise self._silence_error()
        except DeviceError:
            if self._probing is None:
                self._probing = self._probe.framer()
                self.absences += 1
            raise

    def close(self) -> None:
        self._link.close()

    def _exchange(self, request: Request) -> bytes:
        link = self._link
        framer = request.framer()
        received_any = False
        clock.sleep((self.asked_at + self._spacing - clock.now()) / clock.SECOND)
        link.discard_input()  # a late reply to an earlier request
        self._send(request)
        wire = link.seconds_for(len(request.data) + request.reply_size)
        deadline = self.asked_at + clock.nanoseconds(wire + link.latency + _REPLY_TIMEOUT)
        while data := link.read(until=deadline):
            replies = framer.feed(data)
            if replies:
                return replies[0]
            received_any = True
            if clock.now() > deadline:
                break
        self.lost["bad_packets" if received_any else "lost_packets"] += 1
        return b""

    def _is_back(self, until: int = 0) -> bool:
        if self._probing and self._probing.feed(self._link.read(until=until)):
            self._probing = None
        elif self._probing and clock.now() - self.asked_at >= _PROBE_PERIOD:
            self._send(self._probe)
        return self._probing is None

    def _send(self, request: Request) -> None:
        self._link.write(request.data)
        self.asked_at = clock.now()

    def _silence_error(self) -> DeviceError:
        link = self._link
        return DeviceError(
            f"{self._name} on {link.port} does not answer at {link.baud} baud. "
            "Check its power, its RS-485 wires, and `id` and `baud`"
        )

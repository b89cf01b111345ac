"""Requests and replies on a serial line, with no waiting while the device is away."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from robot_io.hal import DeviceError, clock
from robot_io_drivers.common.framing import Framer
from robot_io_drivers.serial_link import SerialLink

_ATTEMPTS = 2
_THINKING = 0.02  # seconds that a device, and the kernel, may take over a reply
_PROBE_EVERY = clock.SECOND // 20
_OPENING = clock.SECOND


class Request(NamedTuple):
    data: bytes
    reply_start: bytes
    reply_size: int
    is_sound: Callable[[bytes], bool]

    def framer(self) -> Framer:
        return Framer(self.reply_start, self.reply_size, self.is_sound)


class PolledLine:
    """A request that fails twice marks the device as away. From then on every request fails at
    once, and `probe`, which must change nothing, is sent until it is answered."""

    def __init__(self, link: SerialLink, probe: Request, what: str, spacing: float = 0.0) -> None:
        """`what` names the device. `spacing` is the fewest seconds from one request to the next."""
        self._link = link
        self._probe = probe
        self._what = what
        self._spacing = clock.nanoseconds(spacing)
        self._probing: Framer | None = probe.framer()
        self.lost: Counter[str] = Counter()
        self.absences = 0
        """What the device was told before this last rose, it may have forgotten."""
        self.asked_at = 0
        deadline = clock.now() + _OPENING
        try:
            while not self._is_back(clock.now() + _PROBE_EVERY):
                if clock.now() > deadline:
                    raise self._silence()
        except DeviceError:
            link.close()
            raise

    def ask(self, request: Request) -> bytes:
        try:
            for _ in range(_ATTEMPTS if self._is_back() else 0):
                if reply := self._exchange(request):
                    return reply
            raise self._silence()
        except DeviceError:
            if self._probing is None:
                self._probing, self.absences = self._probe.framer(), self.absences + 1
            raise

    def close(self) -> None:
        self._link.close()

    def _exchange(self, request: Request) -> bytes:
        link = self._link
        framer = request.framer()
        heard = False
        clock.sleep((self.asked_at + self._spacing - clock.now()) / clock.SECOND)
        link.discard_input()  # a late reply to an earlier request
        self._send(request)
        wire = link.seconds_for(len(request.data) + request.reply_size)
        deadline = self.asked_at + clock.nanoseconds(wire + link.latency + _THINKING)
        while data := link.read(until=deadline):
            if replies := framer.feed(data):
                return replies[0]
            heard = True
            if clock.now() > deadline:
                break
        self.lost["bad_packets" if heard else "lost_packets"] += 1
        return b""

    def _is_back(self, until: int = 0) -> bool:
        if self._probing and self._probing.feed(self._link.read(until=until)):
            self._probing = None
        elif self._probing and clock.now() - self.asked_at >= _PROBE_EVERY:
            self._send(self._probe)
        return self._probing is None

    def _send(self, request: Request) -> None:
        self._link.write(request.data)
        self.asked_at = clock.now()

    def _silence(self) -> DeviceError:
        link = self._link
        return DeviceError(
            f"{self._what} on {link.port} does not answer at {link.baud} baud. "
            "Check its power, its RS-485 wires, and `id` and `baud`"
        )

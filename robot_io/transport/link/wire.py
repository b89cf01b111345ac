"""Packets between hosts, in DTLS on three UDP ports."""

import contextlib
import select
import socket
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from robot_io.errors import InputError
from robot_io.ipc.station_key import StationKey
from robot_io.station.spec.hosts import Host, Hosts
from robot_io.timing import clock
from robot_io.timing.alarm import Alarm
from robot_io.transport.bus import drain
from robot_io.transport.link.delivery import BestEffort, Delivery, Reliable
from robot_io.transport.link.dtls import LARGEST_DATAGRAM, Session, context_for
from robot_io.transport.link.line import Line
from robot_io.transport.link.packets import Channel
from robot_io.transport.link.tunnel import ClientTunnel, ServerTunnel

PORTS = 3
_SOCKET_BUFFER = 1 << 22
_BATCH = 32  # datagrams, after which their senders get acks


class _Layout(NamedTuple):
    """How a channel travels."""

    port: int
    """Counted from the host's own. Heartbeats never queue behind images, nor do commands."""
    mark: bytes
    """The first byte of its datagrams."""
    new_delivery: Callable[[], Delivery]


_CHANNELS: dict[Channel, _Layout] = {
    "pings": _Layout(0, b"\0", partial(BestEffort, depth=1)),
    "calls": _Layout(1, b"\1", partial(Reliable, depth=256)),
    "samples": _Layout(1, b"\2", partial(Reliable, depth=1024)),
    "images": _Layout(2, b"\3", partial(Reliable, depth=32)),
}


def listen(hosts: Hosts, here: str, port: int) -> socket.socket:
    """On the host's own address alone. `port` counts from its first."""
    host = hosts.computers[here]
    udp = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    try:
        udp.bind((host.address, host.port + port))
    except OSError as error:
        udp.close()
        raise InputError(
            f"host: can't listen on {host.address}:{host.port + port}: {error.strerror}. "
            f"Give {here} another `port` in the station file."
        ) from None
    for buffer in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        udp.setsockopt(socket.SOL_SOCKET, buffer, _SOCKET_BUFFER)
    return udp


class _Port:
    """A socket, and the thread that reads it and keeps its lines' deadlines."""

    def __init__(self, udp: socket.socket, deliver: Callable[[list[tuple[str, int, bytes]]], None]):
        self.lines: dict[tuple[str, bytes], tuple[str, Line]] = {}
        """Each one with its host's name, by that host's address and the channel's mark."""
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self._udp = udp
        self._deliver = deliver
        self._alarm = Alarm()
        self._alarm_lock = threading.Lock()
        self._due = 0
        self._closing = False

    def transmit(self, address: tuple[str, int], mark: bytes, datagram: bytes) -> None:
        with contextlib.suppress(OSError):  # a full buffer or a pulled cable is a loss like others
            self._udp.sendto(mark + datagram, address)

    def wake_by(self, deadline: int) -> None:
        with self._alarm_lock:
            if deadline < self._due and not self._closing:
                self._due = deadline
                self._alarm.set(deadline)

    def close(self) -> None:
        with self._alarm_lock:
            self._closing = True
        self._alarm.ring()
        self.thread.join()
        self._alarm.close()
        self._udp.close()

    def _serve(self) -> None:
        poller = select.poll()
        for descriptor in (self._udp.fileno(), self._alarm.timer, self._alarm.bell):
            poller.register(descriptor, select.POLLIN)
        while not self._closing:
            self._read_batch()
            with self._alarm_lock:
                self._due = clock.NEVER
            for _, line in self.lines.values():
                line.step(clock.now())
            self.wake_by(min(line.deadline for _, line in self.lines.values()))
            poller.poll()

    def _read_batch(self) -> None:
        arrived = []
        for _ in range(_BATCH):
            try:
                datagram, (address, _) = self._udp.recvfrom(2 * LARGEST_DATAGRAM)
            except OSError:  # there is no more
                break
            now = clock.now()
            # The address only picks the line. It proves nothing, but others get no answer at all.
            if known := self.lines.get((address, datagram[:1])):
                host, line = known
                arrived += [(host, now, message) for message in line.take(datagram[1:], now)]
        if arrived:
            self._deliver(arrived)


class DtlsWire:
    """Has a line of each channel to each other host. Of two, the one listed later is the client."""

    def __init__(self, hosts: Hosts, here: str, key: StationKey, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._context = context_for(key)
        self._arrived: deque[tuple[str, int, bytes]] = deque(maxlen=4096)
        self._ports = [_Port(listen(hosts, here, port), self._deliver) for port in range(PORTS)]
        self._lines: dict[str, dict[Channel, Line]] = {}
        order = list(hosts.computers)
        for name in order:
            if name != here:
                is_client = order.index(here) > order.index(name)
                self._lines[name] = {
                    channel: self._make_line(name, hosts, hosts.computers[here], layout, is_client)
                    for channel, layout in _CHANNELS.items()
                }
        for port in self._ports:
            port.thread.start()

    def send(self, host: str, channel: Channel, data: bytes) -> bool:
        line = self._lines[host][channel]
        had_room = line.send(data, clock.now())
        self._ports[_CHANNELS[channel].port].wake_by(line.deadline)
        return had_room

    def receive(self) -> list[tuple[str, int, bytes]]:
        return drain(self._arrived)

    def reaches(self, host: str) -> bool:
        return all(line.is_open for line in self._lines[host].values())

    def refuses(self, host: str) -> bool:
        return any(line.tunnel.refused for line in self._lines[host].values())

    def close(self) -> None:
        for port in self._ports:
            port.close()

    def _make_line(
        self, name: str, hosts: Hosts, own: Host, layout: _Layout, is_client: bool
    ) -> Line:
        other = hosts.computers[name]
        port = self._ports[layout.port]
        ends = (own, other) if is_client else (other, own)
        purpose = layout.mark + " ".join(f"{end.address}:{end.port}" for end in ends).encode()
        tunnel_class = ClientTunnel if is_client else ServerTunnel
        tunnel = tunnel_class(
            partial(port.transmit, (other.address, other.port + layout.port), layout.mark),
            partial(Session, self._context, purpose, is_client),
        )
        line = Line(tunnel, layout.new_delivery)
        port.lines[other.address, layout.mark] = name, line
        return line

    def _deliver(self, arrived: list[tuple[str, int, bytes]]) -> None:
        self._arrived += arrived
        self._wake()

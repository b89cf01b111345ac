"""Sends packets to the other hosts."""

import secrets
from collections.abc import Callable

from robot_io.nodes.link.peer import Events, Peer
from robot_io.transport.link.packets import Channel, Packet, Wire, encode


class PacketSender:
    """Marks each packet with this link's session and the time, and counts what is sent."""

    def __init__(self, wire: Wire, now: Callable[[], int]) -> None:
        self.wire = wire
        self.now = now
        self.session = secrets.randbits(62) + 1
        self.events = Events(self.session)

    def send(self, peer: Peer, channel: Channel, packet: Packet) -> bool:
        """A packet that has a `sent` time keeps it. False if the wire had to drop one."""
        packet.session = self.session
        packet.sent = packet.sent or self.now()
        data = encode(packet)
        peer.counts["bytes_sent"] += len(data)
        return self.wire.send(peer.name, channel, data)

"""Publishes the other hosts' streams on this one, in its own time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from robot_io.hal.commands import JointCommand, Trajectory
from robot_io.hal.samples import Joy
from robot_io.hal.status import SafetyStatus, SyncedFrame
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.images import Worker
from robot_io.nodes.link.peer import LONGEST_DELAY, Events, Peer
from robot_io.nodes.link.routes import Route, codec_for
from robot_io.transport.bus import Bus
from robot_io.transport.link.packets import CompressedImage, Samples, decoder_of


class Imports:
    """Publishes what other hosts send, with their times converted to this host's clock.

    A late measurement keeps its true stamp, which readers check. Commands, buttons and the
    station's state take effect on arrival, so they are dropped when late.
    """

    def __init__(
        self,
        plan: Plan,
        bus: Bus,
        routes: Sequence[Route],
        events: Events,
        before_exit: Callable[[Peer], None],
    ) -> None:
        self._routes = routes
        self._events = events
        self._before_exit = before_exit
        self._safety_nodes = plan.safety_nodes
        self._publishers = {
            index: bus.publisher(route.stream)
            for index, route in enumerate(routes)
            if (route.host == plan.host) == route.stream.is_input
        }
        self._decoders = {index: decoder_of(routes[index].stream) for index in self._publishers}
        self._images = {
            index: (codec_for(routes[index], plan), Worker())
            for index in self._publishers
            if routes[index].stream.is_image
        }
        self._heartbeats: dict[int, SafetyStatus] = {}

    def wanted_of(self, peer: Peer) -> list[int]:
        return [
            index
            for index, publisher in self._publishers.items()
            if self._routes[index].host == peer.name and publisher.readers
        ]

    def receive_samples(self, peer: Peer, packet: Samples, delay: int, now: int) -> None:
        for index, data, since in packet.items:
            route = self._routes[index]
            sample = self._decoders[index].decode(data)
            takes_effect = route.stream.is_input or isinstance(sample, Joy | SafetyStatus)
            if isinstance(sample, Trajectory) and not (sample.points or sample.takeover):
                takes_effect = False  # a cancel can only brake
            if takes_effect and delay > LONGEST_DELAY and not route.is_heartbeat:
                peer.counts["dropped_late"] += 1
                continue
            _retime(sample, peer.clock.to_local, now)
            if since:
                sample.since = self._events.arriving(since, peer.clock, now)
            if route.is_heartbeat:
                self._publish_heartbeat(peer, index, sample)
            else:
                self._publishers[index].send(sample)

    def receive_image(self, peer: Peer, packet: CompressedImage, now: int) -> None:
        stamp = min(peer.clock.to_local(packet.stamp), now)
        if not self._images[packet.route][1].offer(partial(self._restore, peer, packet, stamp)):
            peer.counts["dropped_pictures"] += 1

    def announce_exit(self, peer: Peer) -> None:
        """A node's own last heartbeat may be lost, and an idle one's does not say that it ends."""
        for index, heartbeat in self._heartbeats.items():
            if self._routes[index].host == peer.name and heartbeat.cause != "exit":
                self._publish_heartbeat(peer, index, heartbeat)

    def close(self) -> None:
        for _, worker in self._images.values():
            worker.close()

    def _publish_heartbeat(self, peer: Peer, index: int, heartbeat: SafetyStatus) -> None:
        if peer.ping and peer.ping.leaving and heartbeat.state in ("active", "idle"):
            heartbeat = replace(heartbeat, state="idle", cause="exit")
        if heartbeat.cause == "exit" and self._routes[index].node in self._safety_nodes:
            self._before_exit(peer)
        self._heartbeats[index] = heartbeat
        self._publishers[index].send(heartbeat)

    def _restore(self, peer: Peer, packet: CompressedImage, stamp: int) -> None:
        try:
            sample = self._images[packet.route][0].restore(packet.data, stamp, packet.sequence)
        except ValueError:
            peer.counts["dropped_malformed"] += 1
        else:
            self._publishers[packet.route].send(sample)


def _retime(sample: Any, to_local: Callable[[int], int], now: int) -> None:
    """Zero stays zero: it means now, or never. Only a target time may lie ahead."""
    if sample.stamp:
        sample.stamp = to_local(sample.stamp) or 1
        if not hasattr(sample, "source"):
            sample.stamp = min(sample.stamp, now)
    if isinstance(sample, JointCommand) and sample.received:
        sample.received = min(to_local(sample.received), now)
    if isinstance(sample, SyncedFrame):
        for part in sample.streams:
            if part.stamp:
                part.stamp = to_local(part.stamp)

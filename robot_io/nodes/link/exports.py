"""Sends this host's streams to the hosts that read them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.images import Codec, Worker
from robot_io.nodes.link.packet_sender import PacketSender
from robot_io.nodes.link.peer import LONGEST_DELAY, Peer
from robot_io.nodes.link.routes import OnDemandReader, Route, codec_for
from robot_io.transport.bus import Bus
from robot_io.transport.link.packets import Channel, CompressedImage, Samples, encode


class Exports:
    """Reads the streams that other hosts want, and sends their samples in batches."""

    def __init__(
        self,
        plan: Plan,
        bus: Bus,
        routes: Sequence[Route],
        peers: Mapping[str, Peer],
        sender: PacketSender,
    ) -> None:
        self._routes = routes
        self._peers = peers
        self._sender = sender
        self._sources = {
            index: OnDemandReader(bus, route.stream)
            for index, route in enumerate(routes)
            if (route.host == plan.host) != route.stream.is_input
        }
        self._images = {
            index: (codec_for(routes[index], plan), Worker())
            for index in self._sources
            if routes[index].stream.is_image
        }
        self._readers: dict[int, list[Peer]] = {}
        self._stepped_at = sender.now()
        self.follow_demand(self._stepped_at)

    def follow_demand(self, now: int) -> None:
        up = [peer for peer in self._peers.values() if peer.is_up(now)]
        self._readers = {}
        for index, source in self._sources.items():
            route = self._routes[index]
            if route.is_heartbeat:  # a stop must get through, also where nothing comes back
                readers = list(self._peers.values())
            elif route.stream.is_input:
                readers = [peer for peer in up if peer.name == route.host]
            else:
                readers = [peer for peer in up if peer.ping and index in peer.ping.wants]
            # A source is not ready until its commands have a reader.
            wanted = bool(readers) or route.stream.is_input
            source.want(wanted)
            if wanted:
                self._readers[index] = readers

    def step(self, now: int) -> None:
        # Whatever waited while this node stalled is as old as the stall.
        has_stalled = now - self._stepped_at > LONGEST_DELAY // 2
        sent = self._stepped_at if has_stalled else now
        self._stepped_at = now
        batches: dict[tuple[Peer, Channel], list] = defaultdict(list)
        for index, readers in self._readers.items():
            for sample in self._sources[index].receive():
                if index in self._images:
                    codec, worker = self._images[index]
                    if not worker.offer(partial(self._send_image, codec, index, sample, readers)):
                        for peer in readers:
                            peer.counts["dropped_pictures"] += 1
                    continue
                since = self._sender.events.leaving(getattr(sample, "since", 0))
                item = index, encode(sample), since
                for peer in readers:
                    if self._routes[index].is_heartbeat:  # alone, so that it fits one datagram
                        self._sender.send(peer, "pings", Samples(items=[item], sent=now))
                    else:
                        batches[peer, "samples"].append(item)
        for (peer, channel), items in batches.items():
            self._sender.send(peer, channel, Samples(items=items, sent=sent))

    def close(self) -> None:
        for _, worker in self._images.values():
            worker.close()

    def _send_image(self, codec: Codec, route: int, sample: Any, readers: list[Peer]) -> None:
        data = codec.compress(sample)
        for peer in readers:
            image = CompressedImage(
                route=route, stamp=sample.stamp, sequence=sample.sequence, data=data
            )
            if not self._sender.send(peer, "images", image):
                peer.counts["dropped_pictures"] += 1

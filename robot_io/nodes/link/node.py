"""A host's link: it stands in, on shared memory and sockets, for the nodes of the other hosts."""

from functools import partial
from typing import Any

from msgspec import MsgspecError

from robot_io.hal.status import Diagnostic, Diagnostics, SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.operator import ESTOP_TIMEOUT, Operator
from robot_io.ipc.sockets import Message, Server
from robot_io.nodes.base.plan import HOST_REPORTS, Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.nodes.link.calls import Calls
from robot_io.nodes.link.exports import Exports
from robot_io.nodes.link.imports import Imports
from robot_io.nodes.link.packet_sender import PacketSender
from robot_io.nodes.link.peer import Peer
from robot_io.nodes.link.routes import routes_of
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate
from robot_io.transport.bus import Bus
from robot_io.transport.link import packets

PING_RATE = 50.0
_EXIT_GRACE = SECOND // 3


class Link(SafetyNode):
    """A safety node, so that each host keeps the safety state and the e-stop latch.

    When the link, its peer or the network fails, the nodes here miss a heartbeat and fall back
    by themselves.
    """

    def __init__(
        self, plan: Plan, bus: Bus, operator: Operator, wire: packets.Wire, restarted: bool
    ) -> None:
        now = operator.now()
        super().__init__(plan.link, plan, bus, now)
        self._operator = operator
        self._started = now
        self._restarted = restarted
        sender = PacketSender(wire, operator.now)
        self._sender = sender
        self._order = list(plan.station.hosts.computers)
        peers = {
            name: Peer(name, plan, sender.session) for name in self._order if name != plan.host
        }
        self._others = peers
        routes = routes_of(plan)
        self._exports = Exports(plan, bus, routes, peers, sender)
        self._imports = Imports(plan, bus, routes, sender.events, self._stop_in_good_order)
        self._calls = Calls(plan, operator, peers, sender)
        self._ping = Rate(PING_RATE, early=0.4)
        self._reporting = Rate(HOST_REPORTS.rate)
        self._reports = bus.publisher(HOST_REPORTS)
        if run := operator.run:
            for node in plan.remote_nodes:
                Server(run.socket(node), partial(self._calls.forward, node))

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._ping.deadline)

    def step(self, now: int) -> None:
        for host, arrival, data in self._sender.wire.receive():
            peer = self._others[host]
            peer.counts["bytes_received"] += len(data)
            try:
                self._take(peer, packets.decode(data), arrival, max(now, arrival))
            except (MsgspecError, ValueError, LookupError, TypeError):
                peer.counts["dropped_malformed"] += 1
        self._exports.step(now)
        super().step(now)
        if self._ping.due(now):
            self._exports.follow_demand(now)
            for peer in self._others.values():
                peer.clock.advance(now)
                peer.refused = self._sender.wire.refuses(peer.name)
                self._send_ping(peer)
        if self._reporting.due(now):
            entries = [self._diagnose(peer, now) for peer in self._others.values()]
            self._reports.publish(Diagnostics(stamp=now, entries=entries))

    def status(self, now: int, **details: Any) -> SafetyStatus:
        warnings = [peer.absence(now) for peer in self._others.values()]
        for name in self._order[self._order.index(self.plan.host) + 1 :]:  # once for each pair
            warnings += self._others[name].clock_warnings(now)
        return super().status(now, warnings=tuple(filter(None, warnings)))

    def unready_to_move(self, now: int) -> str:
        return next(filter(None, (peer.absence(now) for peer in self._others.values())), "")

    def unready(self, now: int) -> str:
        return self.unready_to_move(now) or super().unready(now)

    def can_exit(self, now: int) -> bool:
        """It stays while a robot here comes to rest, and until the others have surely been told."""
        nodes = self.plan.device_nodes
        local = self.plan.local_nodes
        here = (d.name for d in self.station.actuated if nodes[d.name] in local)
        return now - (self.exiting_since or now) > _EXIT_GRACE and self.have_ended(here, now)

    def close(self, now: int) -> None:
        self._exports.close()
        self._imports.close()
        self._sender.wire.close()

    def on_reset(self, request: requests.Act, now: int) -> None:
        super().on_reset(request, now)
        if self._operator.run:  # the operator clears only its own host's
            self._operator.run.clear_latch()

    def on_status(self, request: requests.Request, now: int) -> Message:
        others = {name: peer.report(now) for name, peer in self._others.items()}
        return super().on_status(request, now) | {"host": self.plan.host, "hosts": others}

    def on_hosts(self, request: requests.Request, now: int) -> Message:
        """For the supervisor. Of two that disagree, the one that came later is `refused`."""
        pings = [(peer, peer.ping) for peer in self._others.values() if peer.is_alive(now)]
        refusals = (
            peer.mismatch
            for peer, ping in pings
            if ping and peer.mismatch and ping.sent - ping.started > now - self._started
        )
        return {
            "absent": self.unready_to_move(now),
            "refused": next(refusals, ""),
            "untouched": self._untouched and all(p and p.untouched for _, p in pings),
        }

    @property
    def _untouched(self) -> bool:
        machine = self.safety.machine
        return not (self._restarted or machine.cleared or machine.state == "estopped")

    def _take(self, peer: Peer, packet: packets.Packet, arrival: int, now: int) -> None:
        if isinstance(packet, packets.Ping):
            peer.receive_ping(packet, arrival)
            if peer.ping and peer.ping.leaving and peer.is_up(now):
                self._imports.announce_exit(peer)
            return
        delay = peer.delay_of(packet, now)
        if delay is None:
            return
        if isinstance(packet, packets.Samples):
            self._imports.receive_samples(peer, packet, delay, now)
        elif isinstance(packet, packets.CompressedImage):
            self._imports.receive_image(peer, packet, now)
        elif isinstance(packet, packets.Call):
            self._calls.receive_call(peer, packet, delay, now)
        elif isinstance(packet, packets.Reply):
            self._calls.receive_reply(packet)

    def _send_ping(self, peer: Peer) -> None:
        if self._sender.wire.reaches(peer.name):
            ping = packets.Ping(
                echo=peer.echo,
                terms=self.plan.terms,
                started=self._started,
                time_offset=self.plan.time_offset,
                wants=self._imports.wanted_of(peer),
                untouched=self._untouched,
                leaving=self.exiting_since is not None,
            )
            self._sender.send(peer, "pings", ping)

    def _stop_in_good_order(self, peer: Peer) -> None:
        """Before the nodes here learn that a host is leaving, or they would think that they are."""
        now = self._operator.now()
        reason = f"The host {peer.name} has shut down."
        if self.safety.lose_host(reason, now):
            local = set(self.plan.local_nodes) - {self.name}
            nodes = [node for node in self.plan.safety_nodes if node in local]
            request = {"action": "disable", "at": now, "reason": reason}
            self._operator.ask(nodes, request, ESTOP_TIMEOUT / 2)

    def _diagnose(self, peer: Peer, now: int) -> Diagnostic:
        absence = peer.absence(now)
        warnings = peer.clock_warnings(now)
        values = {key: str(value).lower() for key, value in peer.report(now).items()}
        level = 0
        if absence:
            level = 2
        elif warnings:
            level = 1
        message = absence or " ".join(warnings)
        return Diagnostic(f"robot_io: host {peer.name}", level, message or "OK", values)

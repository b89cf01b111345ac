"""Carries requests to the nodes of other hosts, each of which has a socket here too."""

import itertools
import json
import threading
from collections.abc import Mapping
from concurrent.futures import Future, TimeoutError

from robot_io.ipc.operator import ESTOP_TIMEOUT, Operator
from robot_io.ipc.sockets import Message, only_stops
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.packet_sender import PacketSender
from robot_io.nodes.link.peer import LONGEST_DELAY, Peer
from robot_io.timing.clock import SECOND
from robot_io.transport.link.packets import Call, Reply

_MOST_AT_ONCE = 64


class Calls:
    """Forwards requests for other hosts' nodes, and serves theirs for the nodes here."""

    def __init__(
        self, plan: Plan, operator: Operator, peers: Mapping[str, Peer], sender: PacketSender
    ):
        self._hosts = plan.station.hosts
        self._local = plan.local_nodes
        self._operator = operator
        self._peers = peers
        self._sender = sender
        self._numbers = itertools.count(sender.session)  # a predecessor's replies match none
        self._waiting: dict[int, Future[Message | None]] = {}
        self._room = threading.BoundedSemaphore(_MOST_AT_ONCE)

    def forward(self, node: str, request: Message) -> Message:
        """On the asker's thread. ConnectionError leaves it unanswered, as a dead node would."""
        peer = self._peers[self._hosts.of(node)]
        now = self._sender.now()
        if not peer.is_up(now):  # the heartbeats will carry an e-stop, as soon as they can
            raise ConnectionError
        number = next(self._numbers)
        at = self._sender.events.leaving(request.get("at", 0))
        call = Call(number=number, node=node, request=json.dumps(request), at=at)
        call.sent = min(request.get("asked", now), now)
        answer: Future[Message | None] = Future()
        self._waiting[number] = answer
        try:
            self._sender.send(peer, "calls", call)
            reply = answer.result(max(request["expires"] - now, 0) / SECOND)
        except TimeoutError:
            reply = None
        finally:
            del self._waiting[number]
        if reply is None:
            raise ConnectionError
        return reply

    def receive_reply(self, packet: Reply) -> None:
        if (answer := self._waiting.get(packet.number)) and not answer.done():
            answer.set_result(json.loads(packet.reply))

    def receive_call(self, peer: Peer, call: Call, delay: int, now: int) -> None:
        request = json.loads(call.request)
        is_stop = only_stops(request)
        if call.node not in self._local:
            raise ValueError(call.node)
        if delay > LONGEST_DELAY and not is_stop:
            peer.counts["dropped_late"] += 1
            late = f"The request took {delay // 1_000_000} ms to get here, and was dropped."
            self._reply(peer, call, {"error": late})
            return
        if call.at:
            request["at"] = self._sender.events.arriving(call.at, peer.clock, now)
        if (path := request.get("trajectory")) and path["stamp"]:
            path["stamp"] = peer.clock.to_local(path["stamp"])
        left = (peer.clock.to_local(request["expires"]) - now) / SECOND
        if is_stop:
            left = max(left, ESTOP_TIMEOUT)
        elif left <= 0 or not self._room.acquire(blocking=False):
            self._reply(peer, call, None)
            return

        def ask() -> None:
            reply = self._operator.ask([call.node], request, left)[call.node]
            if not is_stop:
                self._room.release()
            self._reply(peer, call, reply)

        threading.Thread(target=ask, daemon=True).start()

    def _reply(self, peer: Peer, call: Call, reply: Message | None) -> None:
        self._sender.send(peer, "calls", Reply(number=call.number, reply=json.dumps(reply)))

"""A component that has a safety state, obeys the operator, and watches its peers."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from robot_io.hal.status import Intervention, SafetyStatus, State
from robot_io.ipc import requests
from robot_io.ipc.operator import COORDINATOR, POLICY, STOP_BUTTON
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component, refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.safety.guard import Guard
from robot_io.safety.health import Health
from robot_io.safety.monitors import Monitor
from robot_io.safety.node_safety import NodeSafety
from robot_io.safety.overview import station_status
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import SOURCE_PRIORITY, STOP_PRIORITY
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Publisher, Subscriber

_BUSY_PERIOD = SECOND // 10
_QUIET_PERIOD = SECOND


class SafetyNode(Component):
    """The I/O around a `NodeSafety`: heartbeats, requests, and the station's status.

    The coordinator publishes safety/status. If it falls silent, the other safety nodes do.
    """

    def __init__(
        self,
        name: str,
        plan: Plan,
        bus: Bus,
        now: int,
        guards: Iterable[Guard] = (),
        needed: Iterable[Health] = (),
        monitors: Iterable[Monitor] = (),
    ) -> None:
        super().__init__(name, plan, bus)
        self._safety_nodes = plan.safety_nodes
        self._shares_state = name in self._safety_nodes
        """False for the node of sensors on which safety does not rest."""
        others = [node for node in plan.nodes if node != name] if self._shares_state else []
        peers: dict[str, State] = {
            node: "estopped" if node == STOP_BUTTON else "fallback"
            for node in others
            if node in self._safety_nodes
        }
        self.safety = NodeSafety(peers, now, guards, needed, monitors)
        self._urgent = {
            node: self.subscribe(streams.heartbeat(node), wakes=True)
            for node in others
            if node in peers or node == POLICY
        }
        """The heartbeats that can stop this node."""
        self._everyone = self._urgent | {
            node: self.subscribe(streams.heartbeat(node))
            for node in others
            if node not in self._urgent
        }
        self._status = bus.publisher(streams.SAFETY_STATUS) if self._shares_state else None
        self._published: SafetyStatus | None = None
        self._interventions: dict[tuple[str, str, str], Intervention] = {}
        self._has_news = False
        self.latch_warning = ""
        """Set by the runner, if it could not store this e-stop."""

    @property
    def priority(self) -> int:
        if not self.station.on_hardware:
            return 0
        return STOP_PRIORITY if self.name == STOP_BUTTON else SOURCE_PRIORITY

    def step(self, now: int) -> None:
        self._receive_from(self._everyone if now >= self.beat.deadline else self._urgent, now)
        self.act(now)
        self.announce(now)

    def receive_heartbeats(self, now: int) -> None:
        self._receive_from(self._everyone, now)

    def act(self, now: int) -> None:
        self.safety.check(now)

    def status(self, now: int, **details: Any) -> SafetyStatus:
        machine = self.safety.machine
        if self.latch_warning and machine.state == "estopped":
            details["warnings"] = (*details.get("warnings", ()), self.latch_warning)
        return SafetyStatus(
            stamp=now,
            state=machine.reported,
            reason=machine.reason,
            cause=machine.cause,
            since=machine.since,
            **details,
        )

    def announce(self, now: int) -> None:
        """Sends the heartbeat, and the station's status, if either is due or has changed."""
        machine = self.safety.machine
        if own := self.send_heartbeat(now, machine.state, machine.since):
            self._receive(self.name, own, now)
        if self._has_news and self._status:
            self._has_news = False
            self._publish_status(self._status, now)

    def overview(self, now: int) -> SafetyStatus:
        heartbeats = self.safety.peers.heartbeats
        if self.safety.peers.is_silent(self.name, now):  # it has stalled, or only just started
            heartbeats = {**heartbeats, self.name: SafetyNode.status(self, now)}
        interventions = list(self._interventions.values())
        return station_status(heartbeats, self._safety_nodes, now, interventions)

    def unready(self, now: int) -> str:
        return self.safety.unready(now) or super().unready(now)

    def unready_to_move(self, now: int) -> str:
        """Any reason of a subclass's own to refuse an enable."""
        return ""

    def resume(self, latch: str | None, restarted: bool, now: int) -> None:
        if self._shares_state:
            self.safety.resume(self.name, latch, restarted, now)

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self.safety.begin_exit(now)

    def have_ended(self, devices: Iterable[str], now: int, guarding: bool = True) -> bool:
        """Whether the nodes of these devices have."""
        nodes = self.plan.device_nodes
        return self.safety.peers.have_ended((nodes[name] for name in devices), now, guarding)

    def on_estop(self, request: requests.Stop, now: int) -> None:
        self.safety.estop(request.reason, now, request.at)
        self.announce(now)

    def on_may_enable(self, request: requests.Act, now: int) -> None:
        self.receive_heartbeats(now)
        refuse_if(self.safety.refuses_enable(request.at, now) or self.unready_to_move(now))

    def on_enable(self, request: requests.Act, now: int) -> None:
        self.on_may_enable(request, now)
        self.safety.enable(request.at, now)
        self.announce(now)

    def on_disable(self, request: requests.Stop, now: int) -> None:
        self.safety.disable(request.reason, request.at, now)
        self.announce(now)

    def on_may_reset(self, request: requests.Act, now: int) -> None:
        refuse_if(self.safety.refuses_reset(request.at))

    def on_reset(self, request: requests.Act, now: int) -> None:
        refuse_if(self.safety.reset(request.at, now))
        self.announce(now)

    def on_status(self, request: requests.Request, now: int) -> Message:
        self.receive_heartbeats(now)
        self.announce(now)
        status = self.overview(now)
        policy = None
        if heartbeat := self.safety.peers.heartbeats.get(POLICY):
            policy = {
                "running": heartbeat.state == "active",
                "reason": heartbeat.reason,
                "since": heartbeat.since / SECOND,
            }
        return {
            "station": self.station.name,
            "namespace": self.plan.namespace,
            "state": status.state,
            "reason": status.reason,
            "cause": status.cause,
            "since": status.since / SECOND,
            "warnings": list(status.warnings),
            "devices": {device.name: msgspec.to_builtins(device) for device in status.devices},
            "policy": policy,
        }

    def count(self, intervention: Intervention) -> None:
        key = (intervention.device, intervention.filter, intervention.joint)
        if earlier := self._interventions.get(key):
            intervention = msgspec.structs.replace(
                intervention, count=intervention.count + earlier.count
            )
        self._interventions[key] = intervention

    def _publish_status(self, publisher: Publisher, now: int) -> None:
        last = self._published
        on_duty = self.name == COORDINATOR or self.safety.peers.has_gone_silent(COORDINATOR, now)
        if last is None:
            is_due = on_duty
        else:
            period = _BUSY_PERIOD if self._interventions else _QUIET_PERIOD
            # One that has stood in keeps its latched message true, for subscribers that come later.
            has_changed = _headline(last) != _headline(self.overview(now))
            is_due = has_changed or (on_duty and now - last.stamp >= period)
        if is_due:
            self._published = self.overview(now)
            publisher.publish(self._published)
        if is_due or not on_duty:
            self._interventions.clear()

    def _receive_from(self, subscribers: Mapping[str, Subscriber], now: int) -> None:
        for node, subscriber in subscribers.items():
            for status in subscriber.receive():
                self._receive(node, status, now)

    def _receive(self, node: str, status: SafetyStatus, now: int) -> None:
        self.safety.receive(node, status, now)
        self._has_news = True
        if self._shares_state:
            for intervention in status.interventions:
                self.count(intervention)


def _headline(status: SafetyStatus) -> tuple:
    """A change in any of this is published at once."""
    return status.state, status.reason, status.since, status.warnings

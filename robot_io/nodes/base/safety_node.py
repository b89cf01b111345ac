"""A component that has a safety state, obeys the operator, and watches its peers."""

from collections.abc import Iterable
from typing import Any

import msgspec

from robot_io.hal.status import Intervention, SafetyStatus, State
from robot_io.ipc.operator import COORDINATOR, POLICY, STOP_BUTTON
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component, refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.safety.guard import Guard
from robot_io.safety.health import Health
from robot_io.safety.monitors import Monitor
from robot_io.safety.node_safety import PEER_TIMEOUT, NodeSafety
from robot_io.safety.overview import station_status
from robot_io.safety.state import MAY_GO_HOME, Fault
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import SOURCE_PRIORITY, STOP_PRIORITY
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_BUSY_PERIOD = SECOND // 10
_QUIET_PERIOD = SECOND
_SHORT_SILENCE = SECOND // 8


class SafetyNode(Component):
    """The coordinator publishes safety/status. If it falls silent, the other guards do."""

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
        self.guard_nodes = plan.guards
        self.is_guard = name in self.guard_nodes
        others = [node for node in plan.nodes if node != name] if self.is_guard else []
        peers: dict[str, State] = {
            node: "estopped" if node == STOP_BUTTON else "fallback"
            for node in others
            if node in self.guard_nodes
        }
        self.safety = NodeSafety(peers, now, guards, needed, monitors)
        self._peers = {
            node: self.listen(streams.heartbeat(node), wakes=node in peers or node == POLICY)
            for node in others
        }
        self._status = bus.publisher(streams.SAFETY_STATUS) if self.is_guard else None
        self._published: SafetyStatus | None = None
        self._interventions: dict[tuple[str, str, str], Intervention] = {}
        self._news = False
        self.latch_warning = ""
        """Set by the runner, if it could not store this e-stop."""

    @property
    def priority(self) -> int:
        priority = STOP_PRIORITY if self.name == STOP_BUTTON else SOURCE_PRIORITY
        return priority * self.station.on_hardware

    def step(self, now: int) -> None:
        self.hear(now)
        self.act(now)
        self.announce(now)

    def hear(self, now: int) -> None:
        for node, subscriber in self._peers.items():
            for status in subscriber.receive():
                self._hear(node, status, now)

    def act(self, now: int) -> None:
        self.safety.check(now)

    def status(self, now: int, **details: Any) -> SafetyStatus:
        machine = self.safety.machine
        if self.latch_warning and machine.state == "estopped":
            details["warnings"] = (*details.get("warnings", ()), self.latch_warning)
        return SafetyStatus(
            stamp=now,
            state=machine.state,
            reason=machine.reason,
            cause=machine.cause,
            since=machine.since,
            **details,
        )

    def announce(self, now: int) -> None:
        machine = self.safety.machine
        if own := self.send_heartbeat(now, machine.state, machine.since):
            self._hear(self.name, own, now)
        if not (self._news and self._status):
            return
        self._news = False
        last = self._published
        standing_in = COORDINATOR in self.safety.heard and self.safety.is_silent(COORDINATOR, now)
        on_duty = self.name == COORDINATOR or standing_in
        if last is None and not on_duty:
            return self._interventions.clear()
        status = self.overview(now)
        # One that has stood in keeps its latched message true, for subscribers that come later.
        changed = last is not None and _headline(last) != _headline(status)
        period = _BUSY_PERIOD if self._interventions else _QUIET_PERIOD
        if changed or (on_duty and (last is None or now - last.stamp >= period)):
            self._published = status
            self._status.publish(status)
            self._interventions.clear()
        elif not on_duty:
            self._interventions.clear()

    def overview(self, now: int) -> SafetyStatus:
        heard = self.safety.heard
        if self.safety.is_silent(self.name, now):  # it has stalled, or only just started
            heard = {**heard, self.name: SafetyNode.status(self, now)}
        return station_status(heard, self.guard_nodes, now, list(self._interventions.values()))

    def unready(self, now: int) -> str:
        return self.safety.unready(now) or super().unready(now)

    def resume(self, latch: str | None, restarted: bool, now: int) -> None:
        """A node never comes up active, nor forgets an e-stop."""
        if latch and self.is_guard:
            self.safety.stop(Fault("estop", latch), now, "estopped")
        elif restarted and self.is_guard:
            self.safety.stop(
                Fault("restart", f"The node {self.name} ended, and was restarted."), now
            )

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self.safety.exiting = True
        self.safety.disable("exit", "The station is shutting down.", now, now)

    def outlasted(self, devices: Iterable[str], now: int, guarding: bool = True) -> bool:
        """Whether the nodes of these devices have ended. One that is `guarding` them must not take
        a stall for that while they may be moving."""
        heard = self.safety.heard
        hosts = self.plan.device_nodes
        for last in (heard[hosts[name]] for name in devices if hosts[name] in heard):
            may_move = last.state == "active" or last.cause in MAY_GO_HOME
            if now - last.stamp <= (PEER_TIMEOUT if guarding and may_move else _SHORT_SILENCE):
                return False
        return True

    def on_estop(self, request: Message, now: int) -> None:
        self.safety.stop(Fault("estop", request["reason"]), now, "estopped", request["at"])
        self.announce(now)

    def on_may_enable(self, request: Message, now: int) -> None:
        self.hear(now)
        refuse_if("The station is shutting down." if self.exiting_since else "")
        refuse_if(self.safety.refuses_enable(request["at"], now) or self.unready_to_move(now))

    def unready_to_move(self, now: int) -> str:
        return ""

    def on_enable(self, request: Message, now: int) -> None:
        self.on_may_enable(request, now)
        self.safety.enable(request["at"], now)
        self.announce(now)

    def on_disable(self, request: Message, now: int) -> None:
        self.safety.disable("disable", request["reason"], request["at"], now)
        self.announce(now)

    def on_may_reset(self, request: Message, now: int) -> None:
        refuse_if(self.safety.refuses_reset(request["at"]))

    def on_reset(self, request: Message, now: int) -> None:
        refuse_if(self.safety.reset(request["at"], now))
        self.announce(now)

    def on_status(self, request: Message, now: int) -> Message:
        self.hear(now)
        self.announce(now)
        status = self.overview(now)
        policy = self.safety.heard.get(POLICY)
        return {
            "station": self.station.name,
            "namespace": self.plan.namespace,
            "state": status.state,
            "reason": status.reason,
            "cause": status.cause,
            "since": status.since / SECOND,
            "warnings": list(status.warnings),
            "devices": {device.name: msgspec.to_builtins(device) for device in status.devices},
            "policy": policy
            and {
                "running": policy.state == "active",
                "reason": policy.reason,
                "since": policy.since / SECOND,
            },
        }

    def count(self, intervention: Intervention) -> None:
        key = (intervention.device, intervention.filter, intervention.joint)
        if earlier := self._interventions.get(key):
            intervention = msgspec.structs.replace(
                intervention, count=intervention.count + earlier.count
            )
        self._interventions[key] = intervention

    def _hear(self, node: str, status: SafetyStatus, now: int) -> None:
        self.safety.hear(node, status, now)
        self._news = True
        for intervention in status.interventions if self.is_guard else ():
            self.count(intervention)


def _headline(status: SafetyStatus) -> tuple:
    return status.state, status.reason, status.since, status.warnings

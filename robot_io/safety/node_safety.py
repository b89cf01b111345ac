"""One node's safety: its state, its peers' heartbeats, its monitors and its guards."""

from collections.abc import Iterable, Mapping

from robot_io.hal.samples import JointState, Sample
from robot_io.hal.status import SafetyStatus, State
from robot_io.safety.guard import Guard
from robot_io.safety.health import Health
from robot_io.safety.monitors import Monitor
from robot_io.safety.resting import distance_from_rest, refuses_rest
from robot_io.safety.state import MAY_GO_HOME, SEVERITY, Fault, StateMachine
from robot_io.timing.clock import SECOND

PEER_TIMEOUT = SECOND // 2


class NodeSafety:
    def __init__(
        self,
        peers: Mapping[str, State],
        now: int,
        guards: Iterable[Guard] = (),
        needed: Iterable[Health] = (),
        monitors: Iterable[Monitor] = (),
    ) -> None:
        """`peers` gives the state that each one's silence causes. `needed` devices must work."""
        self.machine = StateMachine(now)
        self._peers = peers
        self._guards = list(guards)
        self._monitors = list(monitors)
        self._monitors_of: dict[str, list[Monitor]] = {}
        for monitor in self._monitors:
            self._monitors_of.setdefault(monitor.device.name, []).append(monitor)
        self._needed = {health.device.name: health for health in needed}
        self.heard: dict[str, SafetyStatus] = {}
        self.button_pressed = False
        self.exiting = False

    def stop(
        self, fault: Fault, now: int, state: State = "fallback", at: int | None = None
    ) -> None:
        # A device that fails while it is being held must not get that target when it is back.
        if self.machine.stop(state, fault, at or now) or fault.device:
            self.stop_guards(fault, now)

    def hear(self, node: str, status: SafetyStatus, now: int) -> None:
        self.heard[node] = status
        if SEVERITY[status.state] > SEVERITY["idle"] and status.since > self.machine.cleared:
            self.stop(Fault(status.cause, status.reason), now, status.state, status.since)
        elif status.cause == "exit" and node in self._peers:
            self.disable(status.cause, status.reason, now, now)

    @property
    def watching(self) -> bool:
        """While any device may be moving: another node's may be on its way home."""
        machine = self.machine
        may_move = machine.state == "active" or machine.cause in (*MAY_GO_HOME, "relax")
        return may_move or self.moving

    @property
    def moving(self) -> bool:
        return any(guard.moving for guard in self._guards)

    def observe(self, device: str, sample: Sample, now: int) -> None:
        for monitor in self._monitors_of.get(device, ()) if self.watching else ():
            if reason := monitor.check(sample):
                culprit = device if monitor.cause == "device_fault" else ""
                self.stop(Fault(monitor.cause, reason, culprit), now)

    def check(self, now: int) -> None:
        for node, outcome in self._peers.items():
            last = self.heard.get(node)
            if last is None or now - last.stamp <= PEER_TIMEOUT:
                continue
            # A peer may leave in good order, but the stop button not while anything moves.
            has_left = last.cause == "exit" or (self.exiting and not self.moving)
            if not has_left or (outcome == "estopped" and self.moving):
                self.stop(Fault("silent_node", f"The node {node} has gone silent."), now, outcome)
        for device, health in self._needed.items() if self.watching else ():
            if problem := health.problem(now):
                self.stop(Fault("stale_sensor", problem, device), now)
        for guard in self._guards:
            while guard.faults:
                self.stop(guard.faults.pop(0), now)

    def unready(self, now: int) -> str:
        """What this node is waiting for, if anything."""
        silent = (f"The node {n} is silent." for n in self._peers if self.is_silent(n, now))
        problems = (health.problem(now) for health in self._needed.values())
        return next(filter(None, [*silent, *problems]), "")

    def refuses_enable(self, at: int, now: int) -> str:
        return self.machine.refuses_enable(at) or self._refuses_motion(now)

    def enable(self, at: int, now: int) -> str:
        refusal = self.refuses_enable(at, now)
        if not refusal and self.machine.enable(at):
            self._arm_monitors()
            for guard in self._guards:
                guard.enable(self.state_of(guard), at)
        return refusal

    def refuses_rest(self, now: int) -> str:
        objections = (refuses_rest(g.device, g.rules, self.machine) for g in self._guards)
        return next(filter(None, objections), "") or self._refuses_motion(now)

    def go_to_rest(self, at: int, now: int) -> str:
        refusal = self.refuses_relax() or self.machine.refuses_enable(at) or self.refuses_rest(now)
        if not refusal:
            self.machine.begin_rest(now)
            self._arm_monitors()
            for guard in self._guards:
                guard.go_to_rest(self.state_of(guard), now)
        return refusal

    def distance_from_rest(self, now: int) -> str:
        distances = (distance_from_rest(g.device, g.rules, self.state_of(g)) for g in self._guards)
        return self.refuses_rest(now) or next(filter(None, distances), "")

    def refuses_relax(self) -> str:
        return "The station has been enabled since." if self.machine.state == "active" else ""

    def _refuses_motion(self, now: int) -> str:
        objections = (m.refuses_enable(self._needed[m.device.name].latest) for m in self._monitors)
        return self.unready(now) or next(filter(None, objections), "")

    def _arm_monitors(self) -> None:
        for monitor in self._monitors:
            monitor.arm(self._needed[monitor.device.name].latest)

    def refuses_reset(self, at: int) -> str:
        if self.button_pressed:
            return "The stop button is pressed, or its wire is cut. Release it first."
        return self.machine.refuses_reset(at) or ""

    def reset(self, at: int, now: int) -> str:
        refusal = self.refuses_reset(at)
        if not refusal:
            self.machine.reset(at)
            self.stop_guards(Fault("reset", ""), now)
        return refusal

    def disable(self, cause: str, reason: str, at: int, now: int) -> None:
        if self.machine.disable(cause, reason, at) or cause == "disable":  # it ends homing too
            self.stop_guards(Fault(cause, reason), now)

    def state_of(self, guard: Guard) -> JointState:
        return self._needed[guard.device.name].latest  # type: ignore[return-value]

    def stop_guards(self, fault: Fault, now: int) -> None:
        for guard in self._guards:
            guard.stop(fault, self.state_of(guard), now)

    def is_silent(self, node: str, now: int) -> bool:
        return node not in self.heard or now - self.heard[node].stamp > PEER_TIMEOUT

"""One node's safety: every stop and every operator's act passes through here."""

from collections.abc import Iterable, Mapping
from typing import cast

from robot_io.hal.samples import JointState, Sample
from robot_io.hal.status import SafetyStatus, State
from robot_io.safety.guard import Guard
from robot_io.safety.health import Health
from robot_io.safety.interlocks import NeighbourInterlock, StandbyInterlock
from robot_io.safety.monitors import Monitor
from robot_io.safety.peers import Peers
from robot_io.safety.resting import distance_from_rest, refuses_rest
from robot_io.safety.state import STOPPED, Fault, StateMachine
from robot_io.safety.stop_button import StopCircuit
from robot_io.timing.clock import SECOND

HOMING_TIME = 3 * SECOND
BRAKING_TIME = 8 * SECOND // 10
"""At exit. Together they leave time to close the bag within 5 s."""
_SHUTTING_DOWN = "The station is shutting down."


class NodeSafety:
    """A method named `refuses_...` returns why an act is refused, or nothing. So do the acts."""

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
        self.peers = Peers(peers)
        self._guards = list(guards)
        self._needed = {health.device.name: health for health in needed}
        self._monitors = list(monitors)
        self._monitors_of: dict[str, list[Monitor]] = {}
        for monitor in self._monitors:
            self._monitors_of.setdefault(monitor.device.name, []).append(monitor)
        self.button: StopCircuit | None = None
        self.standby: StandbyInterlock | None = None
        self.neighbours: NeighbourInterlock | None = None
        self._exiting_since: int | None = None
        self._must_interrupt = False

    @property
    def moving(self) -> bool:
        return any(guard.moving for guard in self._guards)

    @property
    def driving(self) -> bool:
        """Whether this node's devices are moving, or may be told to."""
        return self.machine.state == "active" or self.moving

    @property
    def watching(self) -> bool:
        """Whether sensors can stop the station. An idle arm may be pushed, or unplugged."""
        return self.machine.allows_motion or self.moving

    # What stops a node

    def stop(
        self, fault: Fault, now: int, state: State = "fallback", at: int | None = None
    ) -> None:
        """`at` is when it happened, if that was before `now`."""
        is_worse = self.machine.stop(state, fault, at or now)
        if is_worse and state == "estopped":
            self._must_interrupt = True
        # A device that fails while it is being held must not get that target when it is back.
        if is_worse or fault.device:
            self._stop_guards(fault, now)

    def estop(self, reason: str, now: int, at: int | None = None) -> None:
        self.stop(Fault("estop", reason), now, "estopped", at)

    def take_interrupt(self) -> bool:
        """True once after each e-stop: drivers must end any motion of their devices' own."""
        must_interrupt = self._must_interrupt
        self._must_interrupt = False
        return must_interrupt

    def resume(self, node: str, latch: str | None, restarted: bool, now: int) -> None:
        """A node never comes up active, nor forgets an e-stop."""
        if latch:
            self.estop(latch, now)
        elif restarted:
            self.stop(Fault("restart", f"The node {node} ended, and was restarted."), now)

    def receive(self, node: str, status: SafetyStatus, now: int) -> None:
        """Takes a heartbeat. The worst state wins."""
        self.peers.receive(node, status)
        if status.state in STOPPED and status.since > self.machine.cleared:
            self.stop(Fault(status.cause, status.reason), now, status.state, status.since)
        elif status.cause == "exit" and node in self.peers.watched:
            self._shut_down(status.reason, now)

    def lose_host(self, reason: str, now: int) -> bool:
        """Another host shuts down. Returns whether this host's other nodes must be disabled too."""
        was_active = self.machine.state == "active"
        if was_active:
            self.disable(reason, now, now)
        return was_active

    def observe(self, device: str, sample: Sample, now: int) -> None:
        """Shows a sample to its device's monitors."""
        if not self.watching:
            return
        for monitor in self._monitors_of.get(device, ()):
            if reason := monitor.check(sample):
                culprit = device if monitor.cause == "device_fault" else ""
                self.stop(Fault(monitor.cause, reason, culprit), now)

    def check(self, now: int) -> None:
        """Called at every step, before anything is written to a driver."""
        if self.button and self.button.is_open and self.machine.state != "estopped":
            self.estop(self.button.reason, now)
        if self._has_exited_for(HOMING_TIME, now):
            self._stop_guards(Fault("out_of_time", "There was no more time to go home."), now)
        if self.standby and self.driving and (problem := self.standby.problem(now)):
            self.stop(Fault("silent_node", problem), now)
        if self.watching and (problem := self._neighbours_problem(now)):
            self.stop(Fault("stale_peer", problem), now)
        if now > self.peers.first_timeout:
            exiting = self._exiting_since is not None
            for fault, state in self.peers.stops(now, exiting=exiting, moving=self.moving):
                self.stop(fault, now, state)
        if self.watching:
            for device, health in self._needed.items():
                if problem := health.problem(now):
                    self.stop(Fault("stale_sensor", problem, device), now)
        for guard in self._guards:
            while guard.faults:
                self.stop(guard.faults.pop(0), now)

    # What keeps it from moving

    def unready(self, now: int) -> str:
        """What this node is waiting for, if anything."""
        if self.button and not self.button.is_known:
            return "The stop button has not been read yet."
        return (
            self.peers.unready(now)
            or _first(health.problem(now) for health in self._needed.values())
            or (self.standby.problem(now) if self.standby else "")
            or self._neighbours_problem(now)
        )

    def _refuses_motion(self, now: int) -> str:
        if self._exiting_since is not None:
            return _SHUTTING_DOWN
        return self.unready(now) or _first(
            monitor.refuses_enable(self._latest(monitor.device.name)) for monitor in self._monitors
        )

    # The operator's acts

    def refuses_enable(self, at: int, now: int) -> str:
        return self.machine.refuses_enable(at) or self._refuses_motion(now)

    def enable(self, at: int, now: int) -> str:
        refusal = self.refuses_enable(at, now)
        if not refusal and self.machine.enable(at):
            self._arm_monitors()
            for guard in self._guards:
                guard.enable(self._joints_of(guard), at)
        return refusal

    def disable(self, reason: str, at: int, now: int) -> None:
        """In any state, so that it also ends the way home."""
        self.machine.disable("disable", reason, at)
        self._stop_guards(Fault("disable", reason), now)

    def refuses_reset(self, at: int) -> str:
        if self.button and self.button.is_open:
            return "The stop button is pressed, or its wire is cut. Release it first."
        return self.machine.refuses_reset(at)

    def reset(self, at: int, now: int) -> str:
        refusal = self.refuses_reset(at)
        if not refusal:
            self.machine.reset(at)
            self._stop_guards(Fault("reset", "The station was reset."), now)
        return refusal

    def refuses_rest(self, now: int) -> str:
        objections = (refuses_rest(g.device, g.rules, self.machine) for g in self._guards)
        return _first(objections) or self._refuses_motion(now)

    def go_to_rest(self, at: int, now: int) -> str:
        refusal = self.refuses_let_go() or self.machine.refuses_enable(at) or self.refuses_rest(now)
        if not refusal:
            self.machine.begin_relaxing(now)
            self._arm_monitors()
            for guard in self._guards:
                guard.go_to_rest(self._joints_of(guard), now)
        return refusal

    def refuses_let_go(self) -> str:
        return "The station has been enabled since." if self.machine.state == "active" else ""

    def refuses_let_go_at_rest(self, now: int) -> str:
        """For when the arms have stopped on their way there."""
        distances = (
            distance_from_rest(guard.device, guard.rules, self._joints_of(guard))
            for guard in self._guards
        )
        return self.refuses_rest(now) or _first(distances)

    # The end of a run

    def begin_exit(self, now: int) -> None:
        self._exiting_since = now
        self._shut_down(_SHUTTING_DOWN, now)

    def may_exit(self, now: int) -> bool:
        """Whether its devices are at rest, or have had their time."""
        return not self.moving or self._has_exited_for(HOMING_TIME + BRAKING_TIME, now)

    def _has_exited_for(self, duration: int, now: int) -> bool:
        return self._exiting_since is not None and now - self._exiting_since > duration

    def _shut_down(self, reason: str, now: int) -> None:
        if self.machine.disable("exit", reason, now):
            self._stop_guards(Fault("exit", reason), now)

    def _neighbours_problem(self, now: int) -> str:
        if self.neighbours is None:
            return ""
        return self.neighbours.problem(now, self.peers, self._exiting_since is not None)

    def _stop_guards(self, fault: Fault, now: int) -> None:
        for guard in self._guards:
            guard.stop(fault, self._joints_of(guard), now)

    def _arm_monitors(self) -> None:
        for monitor in self._monitors:
            monitor.arm(self._latest(monitor.device.name))

    def _latest(self, device: str) -> Sample | None:
        return self._needed[device].latest

    def _joints_of(self, guard: Guard) -> JointState:
        return cast(JointState, self._latest(guard.device.name))


def _first(reasons: Iterable[str]) -> str:
    return next(filter(None, reasons), "")

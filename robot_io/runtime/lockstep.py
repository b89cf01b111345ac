"""Runs a whole station in one process, on simulated time."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from robot_io.ipc.operator import Operator
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.assembly import make_component
from robot_io.runtime.countdown import EXIT_FAULT, Countdown
from robot_io.safety.state import STOPPED
from robot_io.timing.clock import SECOND
from robot_io.transport.local import LocalBus

START = SECOND  # not zero: a stamp of zero means "now"


@dataclass(slots=True)
class _Turn:
    """A component, its bus, and when it must next run."""

    component: Component
    bus: LocalBus
    deadline: int = 0


class Lockstep:
    """Between calls it rests just after reading, so a command counts from that same instant.

    As in real time, a component runs only at its deadline, or when a stream or request wakes it.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.bus = LocalBus()
        self.now = START
        self.exit_status: int | None = None
        self.countdown = Countdown(plan)
        self.components: dict[str, Component] = {}
        self.operator = Operator(
            self._ask, lambda: self.now, plan.nodes, plan.safety_nodes, plan.device_nodes
        )
        self._turns: list[_Turn] = []
        try:
            for name in plan.nodes:
                bus = LocalBus(beside=self.bus)
                self.components[name] = make_component(name, plan, bus, self.operator)
                self._turns.append(_Turn(self.components[name], bus))
        except BaseException:
            self._close()
            raise

    def start(self) -> None:
        self._sense()
        for component in self.components.values():  # so that each knows of the others
            component.send_heartbeat(self.now)
        if self.plan.enable:
            self.operator.enable()

    def run_until(self, time: int) -> None:
        """Or until the duration is over, which ends the run."""
        while self.exit_status is None and self.now < time:
            self._tick(time)
            if self.now >= self.countdown.end:
                self.stop()

    def stop(self) -> int:
        if self.exit_status is None:
            self.exit_status = EXIT_FAULT if self.operator.status()["state"] in STOPPED else 0
            hosts = self.plan.device_nodes
            devices = [self.components[hosts[d.name]] for d in self.plan.station.actuated]
            for component in self.components.values():
                component.begin_exit(self.now)
            try:
                self._step()
                while not all(device.can_exit(self.now) for device in devices):
                    self._tick(self.now + SECOND)
                self._step()
            finally:
                self._close()
        return self.exit_status

    def _tick(self, limit: int) -> None:
        self._step()
        if self.countdown.waiting:
            self.countdown.notice(self.operator.status())
        if self.now < self.countdown.end < limit:
            limit = self.countdown.end
        for turn in self._turns:
            if turn.deadline < limit:
                limit = turn.deadline
        self.now = max(limit, self.now + 1)
        self._sense()

    def _sense(self) -> None:
        for turn in self._turns:
            if turn.deadline <= self.now:
                turn.component.sense(self.now)

    def _step(self) -> None:
        for turn in self._turns:
            if turn.bus.woken or turn.deadline <= self.now or turn.component.exiting_since:
                turn.bus.woken = False
                turn.component.step(self.now)
                turn.deadline = turn.component.deadline

    def _close(self) -> None:
        with contextlib.ExitStack() as stack:  # each is closed, whatever the others raise
            for component in self.components.values():
                stack.callback(component.close, self.now)

    def _ask(
        self, nodes: Sequence[str], request: Message, timeout: float
    ) -> dict[str, Message | None]:
        if self.exit_status is not None and request["action"] != "status":
            return {node: {"error": "The run has ended."} for node in nodes}
        for node in nodes:
            self.components[node].bus.wake()
        return {node: self.components[node].handle(request, self.now) for node in nodes}

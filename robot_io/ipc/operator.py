"""An operator's acts on a whole station. The command line, Python and the ROS services share it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from robot_io.errors import StationError
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import Message, ask, storable_reason

COORDINATOR = "station"
SYNCHRONIZER = "synchronizer"
POLICY = "policy_runner"
STOP_BUTTON = "stop_button"
TELEOP = "teleop"
CONSOLE = "console"
OWN_NODES = (POLICY, SYNCHRONIZER, TELEOP, CONSOLE, COORDINATOR, STOP_BUTTON)
"""Those that a station file can name, besides its devices'."""

ESTOP_TIMEOUT = 0.25
TIMEOUT = 2.0


@dataclass
class Operator:
    """Each act returns a sentence, or raises StationError with the reason."""

    ask: Callable[[Sequence[str], Message, float], dict[str, Message | None]]
    now: Callable[[], int]
    nodes: Sequence[str]
    safety_nodes: Sequence[str]
    """The nodes that have a safety state."""
    devices: dict[str, str]
    """Each device's node."""
    run: RunFolder | None = None
    elsewhere: dict[str, str] = field(default_factory=dict)
    """The host of each node that runs on another."""
    link: str = ""
    """The node that knows the other hosts."""

    @classmethod
    def of(cls, run: RunFolder) -> "Operator":
        index = run.index
        return cls(
            ask=partial(ask, run),
            now=time.monotonic_ns,
            nodes=index["nodes"],
            safety_nodes=index["guards"],
            devices=index["devices"],
            run=run,
            elsewhere=index.get("elsewhere", {}),
            link=index.get("link", ""),
        )

    def estop(self, reason: str) -> str:
        reason = storable_reason(reason)
        if self.run:
            self.run.latch_this_run(reason)
        request = {"action": "estop", "reason": reason, "at": self.now()}
        replies = self.ask(self.safety_nodes, request, ESTOP_TIMEOUT)
        # Only now, so that the stop waits for no disk; and not if it has been reset meanwhile.
        unstored = self.run.set_latch(reason) if self.run and self.run.latch else ""
        silent = [node for node, reply in replies.items() if reply is None or "error" in reply]
        hosts = ", ".join(sorted({self.elsewhere[n] for n in silent if n in self.elsewhere}))
        later = ""
        if hosts:
            later += f" It may not have reached {hosts}, and will when the link is back."
        if unstored:
            later += f" {unstored}"
        vital = [n for n in silent if n not in self.elsewhere or n in self.devices.values()]
        if vital:
            raise StationError(
                "The e-stop is latched, but there was no answer from "
                f"{', '.join(map(self._describe, vital))}.{later} Use the robot's own stop."
            )
        return f"E-stopped: every device acknowledged.{later}"

    def enable(self) -> str:
        at = self.now()
        self._ask_safety_nodes("may_enable", at)
        try:
            self._ask_safety_nodes("enable", at)
        except StationError:
            self.ask(self.safety_nodes, {"action": "disable", "at": self.now()}, TIMEOUT)
            raise
        # The coordinator then publishes it, so that a policy can be started at once.
        self.ask([COORDINATOR], {"action": "status"}, TIMEOUT)
        return "Enabled."

    def disable(self) -> str:
        self._ask_safety_nodes("disable", self.now())
        return "Disabled."

    def reset(self) -> str:
        at = self.now()
        self._ask_safety_nodes("may_reset", at)
        latch = self.run.latch if self.run else None
        uncleared = self.run.clear_latch() if self.run else ""
        try:
            self._ask_safety_nodes("reset", at)
        except StationError:
            if self.run and latch:
                self.run.set_latch(latch)
            raise
        return f"Reset: the station is idle. {uncleared}".strip()

    def status(self, timeout: float = 0.5) -> Message:
        """The station's state, from the first node of this host that answers."""
        local = (node for node in self.safety_nodes if node not in self.elsewhere)
        for node in sorted(local, key=lambda name: name != (self.link or COORDINATOR)):
            reply = self.ask([node], {"action": "status"}, timeout)[node]
            if reply and "error" not in reply:
                return reply
        raise StationError("no node of the station answers.")

    def tare(self, device: str) -> str:
        self.request(self.devices[device], {"action": "tare", "device": device})
        return f"{device} reads zero now."

    def start_policy(self) -> str:
        self.request(POLICY, {"action": "start"})
        return "The policy is started."

    def stop_policy(self) -> str:
        self.request(POLICY, {"action": "stop"})
        return "The policy is stopped."

    def take_over(self) -> str:
        self.request(TELEOP, {"action": "take_over"})
        return "The operator has control."

    def hand_back(self) -> str:
        self.request(TELEOP, {"action": "hand_back"})
        return "The operator has let go."

    def request(self, node: str, request: Message, timeout: float = TIMEOUT) -> Message:
        if node not in self.nodes:
            raise StationError(f"this station runs no {node.replace('_', ' ')}.")
        return self._checked(node, self.ask([node], request, timeout)[node])

    def _ask_safety_nodes(self, action: str, at: int) -> None:
        for node, reply in self.ask(
            self.safety_nodes, {"action": action, "at": at}, TIMEOUT
        ).items():
            self._checked(node, reply)

    def _checked(self, node: str, reply: Message | None) -> Message:
        if reply is None:
            raise StationError(f"{self._describe(node)} did not answer.")
        if "error" in reply:
            raise StationError(reply["error"])
        return reply

    def _describe(self, node: str) -> str:
        served = [device for device, host in self.devices.items() if host == node]
        place = f" on {self.elsewhere[node]}" if node in self.elsewhere else ""
        return f"the node {node}" + (f" ({', '.join(served)})" if served else "") + place

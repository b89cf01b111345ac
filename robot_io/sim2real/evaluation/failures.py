"""What a trial's log says: when the policy began, what stopped it, and what safety changed."""

from collections import Counter

from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import POLICY
from robot_io.nodes.base.plan import Plan
from robot_io.safety.state import STOPPED
from robot_io.transport import streams
from robot_io.transport.bus import Bus

KINDS = ("perception", "policy", "execution", "safety-induced", "domain shift")
_BY_CAUSE = {
    "stale_sensor": "perception",
    **dict.fromkeys(("policy_error", "bad_command", "stale_command", "out_of_control"), "policy"),
    **dict.fromkeys(("tracking_error", "device_fault", "temperature", "tool_control"), "execution"),
    **dict.fromkeys(("missed_deadlines", "silent_node", "restart", "stale_peer"), "execution"),
    "force": "safety-induced",
}
"""A fall or an e-stop is a sign of something else, so neither is here."""
_FAR = 0.1  # between what was asked for and what was sent, in radians or radians a second
_OFTEN = 0.25


class TrialLog:
    """Follows the nodes' heartbeats through one trial."""

    def __init__(self, plan: Plan, bus: Bus) -> None:
        self._nodes = {
            n: bus.subscriber(streams.heartbeat(n)) for n in (*plan.safety_nodes, POLICY)
        }
        # A gait asks for more than its motors have all the time, and is none the worse for it.
        self._smoothed = {
            d.name for d in plan.station.actuated if plan.station.rules[d.name].smooth
        }
        self.clear(0)

    def clear(self, now: int) -> None:
        """A trial starts."""
        self._since = now
        self.ramping = False
        self.began: int | None = None
        self.stop: SafetyStatus | None = None
        self.interventions: Counter[str] = Counter()
        self._beats: Counter[str] = Counter()
        self._held_back: Counter[str] = Counter()

    def receive(self) -> None:
        for node, subscriber in self._nodes.items():
            for status in subscriber.receive():
                if status.stamp >= self._since:
                    self._note(node, status)

    def kind(self) -> str:
        """The kind of failure, or empty if the log can't tell."""
        if self.stop:
            return _BY_CAUSE.get(self.stop.cause, "")
        often = any(count > _OFTEN * self._beats[node] for node, count in self._held_back.items())
        return "safety-induced" if often else ""

    def _note(self, node: str, status: SafetyStatus) -> None:
        is_first = status.since >= self._since and not (
            self.stop and self.stop.since <= status.since
        )
        if status.state in STOPPED and is_first:
            self.stop = status
        if node == POLICY:
            self.ramping = status.cause == "ramp"
            if status.state == "active" and status.since >= self._since and self.began is None:
                self.began = status.since
        for each in status.interventions:
            self.interventions[each.filter] += each.count
        self._beats[node] += 1
        if any(
            each.device in self._smoothed and abs(each.requested - each.sent) > _FAR
            for each in status.interventions
        ):
            self._held_back[node] += 1

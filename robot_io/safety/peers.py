"""What a node knows of the others from their heartbeats. Silence means a stop."""

from collections.abc import Iterable, Mapping

from robot_io.hal.status import SafetyStatus, State
from robot_io.safety.state import MAY_GO_HOME, Fault
from robot_io.timing.clock import NEVER, SECOND

PEER_TIMEOUT = SECOND // 2
SHORT_SILENCE = SECOND // 8
"""After this, a node whose devices can't be moving counts as ended."""


class Peers:
    """The latest heartbeat of every node, and the nodes whose silence stops this one."""

    def __init__(self, watched: Mapping[str, State]) -> None:
        """`watched` gives the state that each one's silence causes."""
        self.watched = watched
        self.heartbeats: dict[str, SafetyStatus] = {}
        self.first_timeout = NEVER
        """Until after this time, no watched node has gone silent."""

    def receive(self, node: str, status: SafetyStatus) -> None:
        self.heartbeats[node] = status
        if node in self.watched:
            stamps = (last.stamp for name, last in self.heartbeats.items() if name in self.watched)
            self.first_timeout = min(stamps) + PEER_TIMEOUT

    def is_silent(self, node: str, now: int) -> bool:
        """Also if it has sent nothing yet."""
        last = self.heartbeats.get(node)
        return last is None or now - last.stamp > PEER_TIMEOUT

    def has_gone_silent(self, node: str, now: int) -> bool:
        return node in self.heartbeats and self.is_silent(node, now)

    def is_exiting(self, node: str) -> bool:
        last = self.heartbeats.get(node)
        return last is not None and last.cause == "exit"

    def unready(self, now: int) -> str:
        for node in self.watched:
            if self.is_silent(node, now):
                return f"The node {node} is silent."
        return ""

    def stops(self, now: int, *, exiting: bool, moving: bool) -> list[tuple[Fault, State]]:
        """Those that silence causes. `exiting` and `moving` are this node's."""
        stops = []
        for node, state in self.watched.items():
            if not self.has_gone_silent(node, now):
                continue
            if moving:
                # A peer may leave in good order, but the stop button not while anything moves.
                may_leave = self.is_exiting(node) and state != "estopped"
            else:
                may_leave = self.is_exiting(node) or exiting
            if not may_leave:
                stops.append((Fault("silent_node", f"The node {node} has gone silent."), state))
        return stops

    def have_ended(self, nodes: Iterable[str], now: int, guarding: bool) -> bool:
        """One that is `guarding` them must not take a stall for their end while they may move."""
        for node in nodes:
            last = self.heartbeats.get(node)
            if last is None:
                continue
            may_move = last.state == "active" or last.cause in MAY_GO_HOME
            timeout = PEER_TIMEOUT if guarding and may_move else SHORT_SILENCE
            if now - last.stamp <= timeout:
                return False
        return True

"""Conditions outside a device that must hold for it to move."""

from collections.abc import Iterable

from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.safety.health import stale_after
from robot_io.safety.peers import PEER_TIMEOUT, Peers
from robot_io.timing.clock import NEVER


class StandbyInterlock:
    """The node's standby must answer, or nothing would stop the devices if the node were lost."""

    def __init__(self, node: str) -> None:
        self._node = node
        self.answered_at = -NEVER

    def problem(self, now: int) -> str:
        if now - self.answered_at > PEER_TIMEOUT:
            return f"The standby of {self._node} is silent."
        return ""


class NeighbourInterlock:
    """The joints of other nodes' devices must be fresh, or they could not be avoided."""

    def __init__(self, nodes: Iterable[tuple[Device, str]]) -> None:
        """`nodes` has each device to avoid, with its node."""
        self._neighbours = [(d.name, node, stale_after(d)) for d, node in nodes]
        self.states: dict[str, JointState] = {}
        """The newest of each."""

    def problem(self, now: int, peers: Peers, exiting: bool) -> str:
        for name, node, timeout in self._neighbours:
            if exiting and peers.is_exiting(node):
                continue  # it has come to rest, and holds there
            state = self.states.get(name)
            if state is None or now - state.stamp > timeout:
                return f"{name}'s joints are not arriving, so it can't be avoided."
        return ""

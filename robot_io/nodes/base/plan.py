"""Everything that the nodes of one run are told."""

from pathlib import Path
from typing import Any

import msgspec

from robot_io.hal.imperfections import draw
from robot_io.hal.status import Diagnostics
from robot_io.ipc.operator import CONSOLE, COORDINATOR, POLICY, STOP_BUTTON, SYNCHRONIZER, TELEOP
from robot_io.launch_args.console_address import ConsoleAddress
from robot_io.station.spec.hosts import gateway_node, link_node
from robot_io.station.spec.station import ConnectionPlan, Station
from robot_io.transport.streams import Stream

HOST_REPORTS = Stream("nodes/hosts", Diagnostics, 2)
"""What this host's link knows of the other hosts."""


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    station: Station
    policy: str = ""
    """The manifest's path."""
    shadow: bool = False
    """The policy's commands are recorded, and not obeyed."""
    attended: bool = False
    """The policy waits for the operator on every backend, as it does on hardware."""
    cartesian: bool = False
    """Tool commands are expected, so the arms load their inverse kinematics as they start."""
    teleop: bool = False
    console: ConsoleAddress | None = None
    episodes: int = 0
    """How many good ones the operator is after."""
    pause: float | None = None
    """Seconds after which the next episode starts by itself."""
    record: str = ""
    namespace: str = ""
    lockstep: bool = False
    transport: str = "shm"
    enable: bool = True
    duration: float | None = None
    seed: int = 0
    time_offset: int = 0
    """From monotonic time to ROS time."""
    facts: dict[str, Any] = {}
    """What each bag says of the run."""
    host: str = ""
    """Which of the station's hosts this is. Empty if it has none."""
    key: str = ""
    """The path of the key that the hosts share. Only the link reads it."""
    terms: dict[str, str] = {}
    """What every host's launch must agree on."""
    shares_graph: bool = False
    """The user's own discovery settings join the hosts' ROS graphs."""

    @property
    def metadata(self) -> dict[str, Any]:
        return self.facts

    @property
    def guards(self) -> list[str]:
        return self.safety_nodes

    @property
    def safety_nodes(self) -> list[str]:
        """The nodes that safety rests on. They share a state, and watch each other."""
        nodes = [c.node for c in self.station.connections if self._is_guard(c)]
        nodes += map(link_node, self.station.hosts.computers)
        return [*dict.fromkeys(nodes), *[STOP_BUTTON] * bool(self.station.stop_button), COORDINATOR]

    @property
    def nodes(self) -> list[str]:
        """In the order in which lockstep runs them: align, infer, filter and write."""
        aligning = bool(self.record) or not self.lockstep  # else nobody could see the frames
        return [
            COORDINATOR,
            *[STOP_BUTTON] * bool(self.station.stop_button),
            *[SYNCHRONIZER] * aligning,
            *[POLICY] * bool(self.policy),
            *[TELEOP] * self.teleop,
            *dict.fromkeys(connection.node for connection in self.station.connections),
            *[CONSOLE] * bool(self.teleop or self.console),
            *(node(h) for h in self.station.hosts.computers for node in (link_node, gateway_node)),
        ]

    @property
    def link(self) -> str:
        return self.host and link_node(self.host)

    @property
    def gateway(self) -> str:
        return self.host and gateway_node(self.host)

    @property
    def local_nodes(self) -> list[str]:
        return [node for node in self.nodes if self.station.hosts.of(node) == self.host]

    @property
    def remote_nodes(self) -> list[str]:
        return [node for node in self.nodes if self.station.hosts.of(node) != self.host]

    def presented_by(self, node: str) -> list[str]:
        """The nodes whose ROS topics and services this one offers."""
        if node == self.gateway:
            return [] if self.shares_graph else self.remote_nodes
        return [] if node == self.link else [node]

    @property
    def remote(self) -> str:
        """The input that is a G1's own hand-held remote, if there is one."""
        served = (n for c in self.station.connections if c.driver == "unitree" for n in c.devices)
        return next((name for name in served if self.station.devices[name].kind == "input"), "")

    @property
    def device_nodes(self) -> dict[str, str]:
        return {device: c.node for c in self.station.connections for device in c.devices}

    def needs_dds_shared_memory(self, node: str, has_large_buffers: bool) -> bool:
        """Pictures overflow UDP's usual buffers. A node that controls the robot must bear that."""
        if self.host or node in self.guards:
            return False
        devices = self.station.devices
        cameras = [at for name, at in self.device_nodes.items() if devices[name].kind == "camera"]
        readers = (SYNCHRONIZER, CONSOLE) if cameras and self.transport == "ros" else ()
        records_others = node == SYNCHRONIZER and bool(self.station.recording.topics)
        return node in (*cameras, *readers) or (records_others and not has_large_buffers)

    def draw_for(self, episode: int) -> int:
        """Which draw of the imperfections this run's episode has. Emulators keep the first."""
        return episode if self.station.imperfections and not self.station.emulated else 0

    def drawn(self, episode: int) -> dict[str, Any]:
        """What its bag says of them."""
        values = draw(self.station.imperfections, self.seed, self.draw_for(episode))
        return {"imperfections": values} if values else {}

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.msgpack.encode(self))

    @classmethod
    def load(cls, path: Path) -> "Plan":
        return msgspec.msgpack.decode(path.read_bytes(), type=cls)

    def _is_guard(self, connection: ConnectionPlan) -> bool:
        devices = self.station.devices
        rules = self.station.rules
        return any(devices[name].actuated or rules[name].monitored for name in connection.devices)

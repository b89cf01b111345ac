"""Everything that the nodes of one run are told."""

from pathlib import Path
from typing import Any

import msgspec

from robot_io.hal.driver import Remote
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
    """The station, and what the launch arguments make of it."""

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
    xr: ConsoleAddress | None = None
    """Where the console serves the page for headsets."""
    remote: Remote | None = None
    """The robot's own remote, if its driver declares one."""
    episodes: int = 0
    """How many good ones the operator is after."""
    pause: float | None = None
    """Seconds after which the next episode starts by itself."""
    between: str = ""
    """What follows each episode: `home`, `reset`, or both with a comma."""
    record: str = ""
    namespace: str = ""
    lockstep: bool = False
    transport: str = "shm"
    enable: bool = True
    duration: float | None = None
    seed: int = 0
    time_offset: int = 0
    """From monotonic time to ROS time."""
    metadata: dict[str, Any] = {}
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
    def safety_nodes(self) -> list[str]:
        """The nodes that safety rests on. They share a state, and watch each other."""
        nodes = [c.node for c in self.station.connections if self._bears_on_safety(c)]
        nodes += map(link_node, self.station.hosts.computers)
        if self.station.stop_button:
            nodes.append(STOP_BUTTON)
        return [*dict.fromkeys(nodes), COORDINATOR]

    @property
    def nodes(self) -> list[str]:
        """In the order in which lockstep runs them: align, infer, filter and write."""
        nodes = [COORDINATOR]
        if self.station.stop_button:
            nodes.append(STOP_BUTTON)
        if self.record or not self.lockstep:  # else nobody could see the frames
            nodes.append(SYNCHRONIZER)
        if self.policy:
            nodes.append(POLICY)
        if self.teleop:
            nodes.append(TELEOP)
        nodes += dict.fromkeys(connection.node for connection in self.station.connections)
        if self.teleop or self.console:
            nodes.append(CONSOLE)
        for host in self.station.hosts.computers:
            nodes += [link_node(host), gateway_node(host)]
        return nodes

    @property
    def has_scene(self) -> bool:
        """Whether a device node runs the simulator, and so knows where the objects are."""
        return any(c.simulated for c in self.station.connections) and not self.station.emulated

    @property
    def link(self) -> str:
        return link_node(self.host) if self.host else ""

    @property
    def gateway(self) -> str:
        return gateway_node(self.host) if self.host else ""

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
    def device_nodes(self) -> dict[str, str]:
        return {device: c.node for c in self.station.connections for device in c.devices}

    def needs_dds_shared_memory(self, node: str, has_large_buffers: bool) -> bool:
        """Images overflow UDP's usual buffers. A node that controls the robot must bear that."""
        if self.host or node in self.safety_nodes:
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

    def _bears_on_safety(self, connection: ConnectionPlan) -> bool:
        devices = self.station.devices
        rules = self.station.rules
        return any(devices[name].actuated or rules[name].monitored for name in connection.devices)

"""A validated station: plain data, which every node is handed as it is."""

import math
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from robot_io.hal.device import Device
from robot_io.hal.driver import MODES, Mode
from robot_io.hal.imperfections import Imperfections
from robot_io.station.spec.description import Description
from robot_io.station.spec.force import WrenchRules
from robot_io.station.spec.hosts import Hosts
from robot_io.station.spec.recording import RecordingRules
from robot_io.station.spec.stage import Stage
from robot_io.station.spec.teleop import TeleopRules

if TYPE_CHECKING:
    import mujoco


class Rules(Struct, frozen=True, kw_only=True):
    """A device's safety settings besides its joint limits. Infinity turns a check off."""

    fallback: Literal["hold", "home", "damp", "limp"] = "hold"
    rest: tuple[float, ...] | None = None
    """The pose in which an arm lies still with its torque off."""
    timeout: float | None = None
    smooth: bool = False
    low_pass: float = math.inf
    avoid_collisions: bool = False
    tool_speed: float = math.inf
    workspace: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    allow_rate_modes: bool = True
    """Velocity and effort commands, which would outlive a crash but for a watchdog."""
    modes: tuple[Mode, ...] = MODES
    """The commands that its driver takes."""
    tracking_error: float = math.inf
    per_radian: tuple[float, ...] = (1.0,)
    """For each joint, what a threshold of one radian stands for: 0.1 m, if it slides."""
    temperature: float = math.inf
    force: float = math.inf
    torque: float = math.inf
    tilt: float = math.inf
    up: tuple[float, float, float] = (0.0, 0.0, 1.0)
    """The world's up in the sensor's frame, at home."""
    frozen_after: float = math.inf
    wrench: WrenchRules | None = None

    @property
    def steered(self) -> bool:
        """Whether any filter needs the model's geometry."""
        return bool(self.avoid_collisions or self.workspace or self.tool_speed < math.inf)

    @property
    def monitored(self) -> bool:
        """Whether safety depends on this sensor."""
        return min(self.force, self.torque, self.tilt) < math.inf


class CollisionRules(Struct, frozen=True):
    """The collision filter's settings."""

    margin: float
    allow: list[tuple[str, str]]
    tool_contact: bool
    press_depth: float
    """How far a tool may be sent into the table. Slowing for it bounds the speed of contact."""


class ConnectionPlan(Struct, frozen=True):
    """One driver. It has a node to itself, unless it serves sensors that name a `process`."""

    node: str
    driver: str
    devices: tuple[str, ...]
    options: dict[str, dict[str, Any]]
    simulated: bool
    emulated: bool = False
    alone: str = ""
    """The node that it would have had, if it shares one."""

    @property
    def name(self) -> str:
        return self.alone or self.node

    @property
    def is_real(self) -> bool:
        return not (self.simulated or self.emulated)


class Scheduling(Struct, frozen=True):
    """None leaves it to the node."""

    priority: int | None = None
    cpus: list[int] | None = None
    lock_memory: bool | None = None


class Station(Struct, frozen=True, kw_only=True):
    """Everything that a station file says, checked and with its defaults filled in."""

    name: str
    devices: dict[str, Device]
    rules: dict[str, Rules]
    connections: tuple[ConnectionPlan, ...]
    collisions: CollisionRules
    limit_sources: dict[str, dict[str, str]]
    """For each joint, where each of its limits came from."""
    stop_button: str | None
    publish_joint_states: bool
    publish_tf: bool
    recording: RecordingRules
    compiled_model: bytes
    files: tuple[str, ...]
    """The station file, then the others that it names."""
    notes: tuple[str, ...]
    """What the user should know of how it was read."""
    teleop: TeleopRules = TeleopRules()
    hosts: Hosts = Hosts()
    description: Description = Description()
    imperfections: Imperfections = {}
    stage: Stage = Stage()
    realtime: dict[str, Scheduling] = {}

    def scheduling(self, node: str) -> Scheduling:
        return self.realtime.get(node) or self.realtime.get(EVERY_NODE) or Scheduling()

    @property
    def actuated(self) -> list[Device]:
        return [device for device in self.devices.values() if device.actuated]

    @property
    def on_hardware(self) -> bool:
        return any(c.is_real for c in self.connections)

    @property
    def real_devices(self) -> set[str]:
        return {name for c in self.connections if c.is_real for name in c.devices}

    @property
    def emulated(self) -> bool:
        return any(connection.emulated for connection in self.connections)

    @property
    def emulated_joint_nodes(self) -> set[str]:
        """Those that need an emulator's answer within each tick, unless their priority is off."""
        nodes = {
            connection.node
            for connection in self.connections
            if connection.emulated and any(self.devices[d].joints for d in connection.devices)
        }
        return {node for node in nodes if self.scheduling(node).priority != 0}

    def model(self) -> "mujoco.MjModel":
        """A new copy. Keyframe 0 is home."""
        import mujoco

        return mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": self.compiled_model})


def tool_site(device: Device) -> str:
    return f"{device.name}_tool"


EVERY_NODE = "all"
KEEP_OUT = "keep_out/"
"""The start of a keep-out geom's name."""
OVERLAP = "overlap/"
"""The start of the name of an exclusion that is for the physics, and not for the filters."""

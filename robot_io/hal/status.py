"""What a station says of itself; the fields are those of the messages in msg/. Private."""

from typing import Literal

from msgspec import Struct

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Sample

State = Literal["idle", "active", "fallback", "estopped"]

FaultCause = Literal[
    "bad_command",
    "device_fault",
    "estop",
    "force",
    "missed_deadlines",
    "out_of_control",
    "policy_error",
    "restart",
    "silent_node",
    "stale_command",
    "stale_peer",
    "stale_sensor",
    "temperature",
    "tilt",
    "tool_control",
    "tracking_error",
]
"""Why a station is in `fallback` or `estopped`."""
ActCause = Literal["start", "enable", "disable", "reset", "relax", "exit", "out_of_time"]
"""What an operator or the launch did. `out_of_time` ends the way home at an exit."""
PolicyCause = Literal["waiting", "ramp", "stop", "station", "quota", "taken_over", "shadow_failed"]
"""Why a policy does not run."""
ControlCause = Literal["operator", "policy", "paused"]
"""Who drives, as the teleoperation node tells it."""
Cause = Literal[FaultCause, ActCause, PolicyCause, ControlCause, ""]
"""The word for programs beside a status's `reason`. A node with nothing to say leaves it empty."""

GoalState = Literal["underway", "reached", "grasping", "missed", "cancelled"]


class Intervention(Struct):
    """A safety filter's latest change to one joint's command, and how many it has made."""

    device: str
    filter: str
    joint: str
    requested: float
    sent: float
    count: int = 1


class GoalStatus(Struct, kw_only=True, frozen=True):
    """What became of a device's last goal."""

    source: str
    state: GoalState
    joint: str = ""
    """The one that ended furthest from the goal. Empty for a goal of the tool."""
    distance: float = 0.0
    """How far that joint (rad or m) or the tool (m) ended from the goal."""
    angle: float = 0.0
    """How far the tool ended from the goal's orientation, in radians."""
    reason: str = ""


class DeviceStatus(Struct, kw_only=True):
    """One device's owner, health and counts."""

    name: str
    owner: str = ""
    problem: str = ""
    rate: float = 0.0
    missed_ticks: int = 0
    dropped: dict[str, int] = {}
    last_drop: str = ""
    frozen: bool = False
    """It keeps repeating one sample. `problem` says so in words."""
    goal: GoalStatus | None = None


class SafetyStatus(Sample, kw_only=True):
    """A node's heartbeat, or the whole station's status."""

    state: State
    reason: str
    cause: Cause
    since: int
    warnings: tuple[str, ...] = ()
    devices: tuple[DeviceStatus, ...] = ()
    interventions: tuple[Intervention, ...] = ()


class AlignedStream(Struct, kw_only=True, eq=False):
    """One stream's part of a frame."""

    topic: str
    stamp: int = 0
    sequence: int = 0
    skew: float = 0.0
    stale: bool = True
    repeated: bool = False
    values: Vector | None = None


class SyncedFrame(Sample, kw_only=True):
    """Every stream, aligned to one instant."""

    index: int
    streams: list[AlignedStream]


class ToolPose(Sample, kw_only=True):
    """Of an arm's tool or an operator's hand, in the world."""

    position: Vector
    orientation: Vector


class Serialized(Sample, kw_only=True):
    """A message of another node's topic, as CDR. `stamp` is when it arrived."""

    data: bytes


class Transform(Struct, frozen=True):
    """A child frame's pose in its parent. The rotation is xyzw."""

    parent: str
    child: str
    translation: tuple[float, ...]
    rotation: tuple[float, ...]


class Transforms(Sample, kw_only=True):
    """One message of TF."""

    transforms: tuple[Transform, ...]


class Diagnostic(Struct):
    """One entry of the diagnostics."""

    name: str
    level: int
    """0 is well, 1 a warning, 2 an error."""
    message: str
    values: dict[str, str]


class Diagnostics(Sample, kw_only=True):
    """One message of the diagnostics."""

    entries: list[Diagnostic]

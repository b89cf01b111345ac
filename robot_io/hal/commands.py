"""What sources ask of devices. Private."""

from msgspec import Struct

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Sample

ARRAYS = ("position", "velocity", "effort", "kp", "kd")


class JointCommand(Sample, kw_only=True):
    """The fields of robot_io_msgs/JointCommand. `stamp` is the target time; zero means now."""

    name: tuple[str, ...] = ()
    position: Vector | None = None
    velocity: Vector | None = None
    effort: Vector | None = None
    kp: Vector | None = None
    kd: Vector | None = None
    source: str = ""
    period: float = 0.0
    takeover: bool = False
    release: bool = False
    mode: str = ""
    filters: tuple[str, ...] = ()
    received: int = 0
    issued: int = 0
    """When its source published it, by that source's clock. Zero if that is not known."""


class ToolCommand(Sample, kw_only=True):
    """The fields of robot_io_msgs/ToolCommand. `stamp` is the target time; zero means now."""

    position: Vector | None = None
    orientation: Vector | None = None
    relative_to: str = ""
    frame: str = ""
    compliant: bool = False
    force: Vector | None = None
    source: str = ""
    period: float = 0.0
    takeover: bool = False
    release: bool = False
    issued: int = 0

    @property
    def yields(self) -> bool:
        return self.compliant or self.force is not None

    @property
    def is_stream(self) -> bool:
        return self.period != 0 or self.yields


class Waypoint(Struct, eq=False):
    """A point of a trajectory. One with no position is integrated from the point before."""

    time: float
    """Seconds from the trajectory's start."""
    position: Vector | None
    velocity: Vector | None = None
    acceleration: Vector | None = None


class Trajectory(Sample, kw_only=True):
    """`stamp` is the start; zero means now. With no points, it cancels the source's motion."""

    name: tuple[str, ...]
    points: list[Waypoint]
    source: str = ""
    takeover: bool = False
    issued: int = 0


class Twist(Sample, kw_only=True):
    """A velocity command for a robot's base, in its own frame."""

    linear: Vector
    angular: Vector


Command = JointCommand | ToolCommand | Trajectory
TELEOP_SOURCE = "teleop"
POLICY_SOURCE = "policy"
ACTION_SOURCE = "follow_joint_trajectory"
STARTING_SOURCE = "policy_start"
"""The move to a policy's starting pose. A simulated floating base stays pinned through it."""

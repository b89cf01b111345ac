"""What a station says of itself; the fields are those of the messages in msg/. Private."""

from typing import Literal

from msgspec import Struct

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Sample

State = Literal["idle", "active", "fallback", "estopped"]


class Intervention(Struct):
    device: str
    filter: str
    joint: str
    requested: float
    sent: float
    count: int = 1


class DeviceStatus(Struct, kw_only=True):
    name: str
    owner: str = ""
    problem: str = ""
    rate: float = 0.0
    missed_ticks: int = 0
    dropped: dict[str, int] = {}
    last_drop: str = ""


class SafetyStatus(Sample, kw_only=True):
    state: State
    reason: str
    cause: str
    since: int
    warnings: tuple[str, ...] = ()
    devices: tuple[DeviceStatus, ...] = ()
    interventions: tuple[Intervention, ...] = ()


class AlignedStream(Struct, kw_only=True, eq=False):
    topic: str
    stamp: int = 0
    sequence: int = 0
    skew: float = 0.0
    stale: bool = True
    repeated: bool = False
    values: Vector | None = None


class SyncedFrame(Sample, kw_only=True):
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
    parent: str
    child: str
    translation: tuple[float, ...]
    rotation: tuple[float, ...]


class Transforms(Sample, kw_only=True):
    transforms: tuple[Transform, ...]


class Diagnostic(Struct):
    name: str
    level: int
    """0 is well, 1 a warning, 2 an error."""
    message: str
    values: dict[str, str]


class Diagnostics(Sample, kw_only=True):
    entries: list[Diagnostic]

"""How a station aligns and records, as plain data."""

from msgspec import Struct


class RecordingRules(Struct, frozen=True, kw_only=True):
    """What times the frames, and what an episode stores."""

    frame_rate: float
    frame_camera: str = ""
    """The camera whose images time the frames, if any."""
    tolerance: float | None = None
    formats: dict[str, str] = {}
    """How each camera is stored."""
    topics: dict[str, str] = {}
    """Other nodes' topics to record, and their types."""
    min_free: int = 0
    """The bytes that must be free for an episode to start."""
    calibrations: dict[str, str] = {}
    """Each device's file, where it has one."""

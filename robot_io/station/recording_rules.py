"""How a station aligns and records, as plain data."""

from msgspec import Struct


class RecordingRules(Struct, frozen=True, kw_only=True):
    frame_rate: float

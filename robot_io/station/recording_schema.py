"""The `sync` and `recording` keys of a station file."""

from collections.abc import Mapping

from robot_io.hal.device import Device
from robot_io.station.recording_rules import RecordingRules
from robot_io.station.validation import Hertz, Section
from robot_io.station.yaml_file import Document


class Sync(Section):
    rate: Hertz = 30


class Recording(Section):
    pass


def recording_rules(
    sync: Sync, recording: Recording, devices: Mapping[str, Device], document: Document
) -> RecordingRules:
    return RecordingRules(frame_rate=sync.rate)

"""The station that an episode was recorded on, as its metadata describes it."""

import math
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import zstandard

from robot_io.hal.device import Device, JointLimits
from robot_io.hal.registry import SIMULATOR
from robot_io.recording.read.bag import Bag
from robot_io.station.spec.recording import RecordingRules
from robot_io.station.spec.station import CollisionRules, Rules, Station


def devices_in(metadata: Mapping[str, Any]) -> dict[str, Device]:
    return msgspec.convert(_with_infinities(metadata["devices"]), dict[str, Device])


def is_real_in(metadata: Mapping[str, Any], device: str) -> bool | None:
    """Whether it was neither simulated nor emulated. None if the bag does not say."""
    if metadata.get("drivers", {}).get(device) == SIMULATOR:
        return False
    return device not in metadata["emulated"] if "emulated" in metadata else None


def recorded_station(bag: Bag, scratch: Path) -> Station:
    """As much of it as a policy needs. Its calibrations are written to `scratch`."""
    devices = devices_in(bag.metadata)
    model = b""
    calibrations = dict[str, str]()
    for item in bag.attachments():
        parts = PurePosixPath(item.name).parts
        if item.name == "model.mjb.zst":
            model = zstandard.decompress(item.data)
        elif len(parts) == 3 and parts[0] == "calibration":
            file = scratch / f"calibration_{len(calibrations)}.json"
            file.write_bytes(item.data)
            calibrations[parts[1]] = str(file)
    return Station(
        name=bag.metadata["station"],
        devices=devices,
        rules=dict.fromkeys(devices, Rules()),
        connections=(),
        collisions=CollisionRules(0, [], True, 0),
        limit_sources={},
        stop_button=None,
        publish_joint_states=False,
        publish_tf=False,
        recording=RecordingRules(
            frame_rate=30,
            frame_camera="",
            tolerance=None,
            formats={},
            topics={},
            min_free=0,
            calibrations=calibrations,
        ),
        compiled_model=model,
        files=(),
        notes=(),
    )


def _with_infinities(value: Any, key: str = "") -> Any:
    """A bag's JSON has null for a limit that there is not."""
    if isinstance(value, dict):
        return {name: _with_infinities(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_infinities(item, key) for item in value]
    if value is None and key in (*JointLimits.__struct_fields__, "speed"):
        return -math.inf if key == "lower" else math.inf
    return value

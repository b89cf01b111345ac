"""The `sync` and `recording` keys of a station file."""

import importlib
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from robot_io.errors import suggest
from robot_io.files.validation import EVERY, Hertz, NotNegative, Number, Section
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.device import Device
from robot_io.station.spec.recording import RecordingRules


def _for_every_camera(value: object) -> object:
    """Also takes one for every camera."""
    return value if isinstance(value, dict) else {EVERY: value}


class Sync(Section):
    """How streams are aligned into frames."""

    rate: Hertz | None = None
    """Frames a second. Default: 30."""
    camera: str | None = None
    """Instead of a rate, one frame for each of this camera's images."""
    tolerance: Annotated[Number, Field(ge=0.001, le=1)] | None = None
    """Seconds of skew past which a stream is stale. Default: 0.25 or three periods, plus the
    device's `latency`."""


class Recording(Section):
    """What an episode holds."""

    cameras: Annotated[
        dict[str, Literal["h264", "jpeg", "raw"]], BeforeValidator(_for_every_camera)
    ] = {}
    """How each camera's images are stored. Depth is always lossless. Default: `h264`."""
    topics: Annotated[dict[str, str], Field(max_length=256)] = {}
    """Other nodes' topics, with their types, which must be installed. They are stamped on arrival,
    and are not in frames. A launch waits up to 3.5 s for their publishers. In lockstep they stay
    empty."""
    min_free_mb: NotNegative = 200
    """The free space that an episode needs to start."""


def recording_rules(
    sync: Sync, recording: Recording, devices: Mapping[str, Device], document: Document
) -> RecordingRules:
    cameras = [name for name, device in devices.items() if device.kind == "camera"]

    def require_camera(name: str, key: Key) -> None:
        if name not in cameras:
            raise document.error(key, f'there is no camera "{name}". {suggest(name, cameras)}')

    for name in recording.cameras:
        if name != EVERY and document.data["devices"].get(name, "not removed") is not None:
            require_camera(name, ("recording", "cameras", name))
    if sync.camera:
        require_camera(sync.camera, ("sync", "camera"))
        if sync.rate:
            raise document.error(("sync", "rate"), "give a rate or a camera, not both.")
    default = recording.cameras.get(EVERY, "h264")
    return RecordingRules(
        frame_rate=devices[sync.camera].rate if sync.camera else sync.rate or 30,
        frame_camera=sync.camera or "",
        tolerance=sync.tolerance,
        formats={name: recording.cameras.get(name, default) for name in cameras},
        topics={
            topic: checked_type(topic, kind, document, ("recording", "topics", topic))
            for topic, kind in recording.topics.items()
        },
        min_free=round(recording.min_free_mb * 1e6),
        calibrations=_calibrations(devices, document),
    )


def checked_type(topic: str, name: str, document: Document, key: Key) -> str:
    if len(topic) > 200 or not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.A):
        raise document.error(key, "this is not a topic's name, such as /scale/weight.")
    if not (match := re.fullmatch(r"([a-z][a-z0-9_]*)/(?:msg/)?([A-Z][A-Za-z0-9]*)", name)):
        raise document.error(key, "give the topic's type, such as std_msgs/msg/Float64.")
    package, kind = match.groups()
    try:
        known = [n for n in dir(importlib.import_module(f"{package}.msg")) if n[0].isupper()]
    except ImportError:
        problem = f"the package {package} is not installed. Source the workspace that has it."
        raise document.error(key, problem) from None
    if kind not in known:
        raise document.error(key, f'{package} has no message "{kind}". {suggest(kind, known)}')
    return f"{package}/msg/{kind}"


def _calibrations(devices: Mapping[str, Device], document: Document) -> dict[str, str]:
    """A device on another's connection shares its file."""
    paths = {}
    for name in devices:
        block = document.data["devices"][name].get("hardware")
        owner = name
        if isinstance(block, str):
            block = {"connection": block}
        if block and "calibration" not in block and "connection" in block:
            owner = str(block["connection"])
            block = document.data["devices"][owner].get("hardware")
        if block and isinstance(file := block.get("calibration"), str):
            paths[name] = str(document.path_at(("devices", owner, "hardware", "calibration"), file))
    return paths

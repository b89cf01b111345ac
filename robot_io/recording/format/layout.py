"""What a station's bags hold, and under which names. docs/recording.md describes the format."""

import zlib
from collections.abc import Mapping

from msgspec import Struct

from robot_io.hal.device import Device
from robot_io.hal.samples import Joy
from robot_io.hal.status import ToolPose
from robot_io.safety.health import stale_after
from robot_io.station.spec.station import Station
from robot_io.station.spec.teleop import JOGS
from robot_io.timing.clock import nanoseconds
from robot_io.transport import headset_streams, streams
from robot_io.transport.streams import Stream

# The labels of the values that a policy records at each tick.
ELAPSED = "elapsed"
OUTPUT = "output"

FORMAT_VERSION = 2
RECORD = "robot_io"
"""The name of our metadata records. Their values are JSON, and later ones override earlier."""
FRAMES = f"/{streams.FRAMES.topic}"
SAFETY = f"/{streams.SAFETY_STATUS.topic}"


def checksum(record: Mapping[str, str]) -> str:
    """MCAP gives a metadata record none, so ours have one under `crc32`."""
    text = "".join(key + value for key, value in sorted(record.items()) if key != "crc32")
    return str(zlib.crc32(text.encode()))


class Role(Struct, frozen=True):
    """A topic's part in frames."""

    device: str
    held: bool
    tolerance: float
    """Seconds of skew past which it is stale."""


class Topic(Struct, frozen=True):
    """A stream as it is recorded."""

    stream: Stream
    role: Role | None = None
    image_format: str = "raw"
    size: tuple[int, int] = (0, 0)


def aligned_topics(station: Station) -> dict[str, Topic]:
    """By their names in a bag."""
    topics = {}
    for device in station.devices.values():
        measured = Role(device.name, False, _tolerance(station, device))
        for index, stream in enumerate(streams.measured_by(device)):
            stored = station.recording.formats.get(device.name, "raw") if index == 0 else "raw"
            if not stream.topic.endswith("/camera_info"):
                topics[f"/{stream.topic}"] = Topic(stream, measured, stored, device.size)
        if device.actuated:
            held = Role(device.name, True, 0.0)
            topics[f"/{device.name}/command"] = Topic(streams.requested(device), held)
            topics[f"/{device.name}/sent"] = Topic(streams.sent(device), held)
        if device.kind == "arm":
            topics[f"/{device.name}/tool_pose"] = Topic(streams.tool_pose(device), measured)
    return {**topics, SAFETY: Topic(streams.SAFETY_STATUS, Role("", True, 0.0))}


def recorded_topics(station: Station, namespace: str, teleop: bool = False) -> dict[str, Topic]:
    others = [s for device in station.devices.values() for s in streams.measured_by(device)]
    others += [streams.FRAMES, streams.DIAGNOSTICS, streams.TF_STATIC]
    if station.publish_joint_states:
        others.append(streams.JOINT_STATES)
    if station.publish_tf:
        others.append(streams.TF)
    if teleop:
        others += _input_streams(station)
    if teleop and any(c.simulated for c in station.connections) and not station.emulated:
        others.append(streams.OBJECTS)
    own = {f"/{stream.topic}": Topic(stream) for stream in others} | aligned_topics(station)
    for arm in (device for device in station.actuated if device.kind == "arm"):
        own[f"/{arm.name}/tool_command"] = Topic(streams.tool_requested(arm))
    inside = f"/{namespace}/" if namespace else "/"
    foreign = {
        "/" + name.removeprefix(inside).lstrip("/"): Topic(streams.foreign(name, kind))
        for name, kind in station.recording.topics.items()
    }
    # Another node's /tf or /joint_states is recorded when the station's own is turned off.
    if not station.publish_tf and f"/{streams.TF_STATIC.topic}" in foreign:
        del own[f"/{streams.TF_STATIC.topic}"]
    return foreign | own


def policy_topics(station: Station, shadow: bool) -> dict[str, Topic]:
    shadows = [streams.shadow(device) for device in station.actuated] if shadow else []
    return {f"/{stream.topic}": Topic(stream) for stream in (streams.POLICY_STEPS, *shadows)}


def frame_timeout(station: Station) -> int:
    """How long a frame waits for its samples."""
    tolerance = station.recording.tolerance
    if tolerance is None:
        return max(map(stale_after, station.devices.values()))
    return max(nanoseconds(tolerance + 1 / d.rate + d.latency) for d in station.devices.values())


def _input_streams(station: Station) -> list[Stream]:
    inputs = station.teleop.inputs.items()
    joys = [*JOGS, *(name for name, rules in inputs if rules.joy)]
    poses = [streams.teleop_input(name, ToolPose) for name, rules in inputs if rules.pose]
    for name in station.teleop.headsets:
        poses += [*headset_streams.tracked(name), headset_streams.clutch(name)]
    return [*(streams.teleop_input(name, Joy) for name in joys), *poses]


def _tolerance(station: Station, device: Device) -> float:
    return station.recording.tolerance or stale_after(device) / 1e9

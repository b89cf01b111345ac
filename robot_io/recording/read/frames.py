"""Aligned frames from a bag, by the aligner that made them live."""

import os
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.yaml_file import expand_path
from robot_io.hal.commands import ARRAYS
from robot_io.recording.format.layout import SAFETY
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding, is_depth
from robot_io.sync import frames
from robot_io.sync.aligner import Aligned, Track
from robot_io.sync.control import in_control
from robot_io.timing.clock import NEVER, SECOND, nanoseconds

_NOT_RECORDED = ("target", "temperature", "fault", "saturated")


class Frame(dict[str, SimpleNamespace]):
    """Each device at one instant, by name. A device that has not been heard yet is left out."""

    time: float
    """Seconds since the episode's start."""
    index: int
    state: str | None
    """The station's safety state."""
    control: str
    """Who had last commanded the devices that were read: teleop, policy, other or nobody."""


def read_frames(
    bag: str | os.PathLike, rate: float | None = None, devices: Iterable[str] | None = None
) -> Iterator[Frame]:
    """Yields an episode's frames, reading as it goes: at `rate`, or else as they were recorded.

    A device has the fields that `Robot.observe` gives, and of its nearest sample the `stamp`, the
    `skew`, and whether it is `stale` or `repeated`. An actuated one also has the `command` in
    force and what was `sent`, or None. `devices` spares the decoding of the others.
    """
    if rate is not None and not 0.01 <= rate <= 10_000:
        raise InputError(f"rate: {rate} is not from 0.01 to 10000 frames a second.")
    with Bag(path := expand_path(os.fspath(bag))) as opened:
        opened.require_ours()
        known = list(opened.metadata["devices"])
    names = known if devices is None else [devices] if isinstance(devices, str) else list(devices)
    for name in names:
        if name not in known:
            raise InputError(f'{path} has no device "{name}". {suggest(name, known)}')

    def generate() -> Iterator[Frame]:  # apart, so that bad input is refused by the call itself
        with Bag(path) as opened:
            yield from frames_of(opened, rate, names)

    return generate()


def frames_of(bag: Bag, rate: float | None, devices: list[str]) -> Iterator[Frame]:
    decoding = Decoding(bag)
    sync = bag.metadata["sync"]
    camera = sync["camera"] and rate is None and f"/{sync['camera']}/image_raw"
    roles = {
        t: r for t, r in sync["topics"].items() if r["device"] in (*devices, "") or t == camera
    }
    tracks = {
        topic: Track(nanoseconds(role["tolerance"]), role["held"], frames.HISTORY)
        for topic, role in roles.items()
    }
    start = bag.metadata["start"] - decoding.offset
    end = bag.metadata["end"] - decoding.offset if "end" in bag.metadata else NEVER
    patience = nanoseconds(sync["patience"])
    maker = frames.FrameMaker(tracks, rate or sync["rate"], patience, start, camera or "")
    wanted = {topic: role["device"] for topic, role in roles.items() if role["device"] in devices}
    now = 0
    changed = 0

    def present(made: Iterable[frames.Frame]) -> Iterator[Frame]:
        nonlocal changed
        for frame in made:
            if (safety := frame.parts[SAFETY]) and safety.value.since < frame.time:
                changed = safety.value.since
            yield _present(frame, wanted, start, changed)

    for message in bag.messages():
        if message.topic in tracks:
            if message.time - decoding.offset > now:  # so all of the last instant has been added
                now = message.time - decoding.offset
                yield from present(maker.make(now - 1, min(now - 1, end)))
            joints = (
                bag.metadata["devices"].get(roles[message.topic]["device"], {}).get("joints", ())
            )
            if (sample := decoding.sample(message)) and (sample := frames.in_force(sample, joints)):
                tracks[message.topic].add(sample)
            tracks[message.topic].forget(min(now, maker.needs_from))
    if bag.torn or "recovered" in bag.metadata:  # its streams were cut at different times
        ends = [t.samples[-1].stamp for t in tracks.values() if t.samples and not t.held]
        end = min(end, max(min(ends, default=now), now - patience))
    yield from present(maker.make(NEVER, min(end, now + patience)))


def _present(aligned: frames.Frame, devices: dict[str, str], start: int, changed: int) -> Frame:
    """`changed` is when the safety state last did, before this frame."""
    frame = Frame()
    safety = aligned.parts[SAFETY]
    frame.time = (aligned.time - start) / SECOND
    frame.index = aligned.number
    frame.state = safety.value.state if safety else None
    for topic, device in devices.items():  # a device's main stream comes first
        part = aligned.parts[topic]
        last = topic.rpartition("/")[2]
        if last in ("command", "sent"):
            if last == "command" and part and (part.value.received or part.value.stamp) < changed:
                part = None  # no command outlasts a change of state
            if device in frame:
                names = (*ARRAYS, "source", "mode", "filters")
                setattr(frame[device], last, part and _fields(part, names, start))
        elif last == "tool_pose":
            if part and device in frame:
                frame[device].tool_position = part.value.position.copy()
                frame[device].tool_orientation = part.value.orientation.copy()
        elif is_depth(topic):
            if device in frame:
                frame[device].depth = part and part.value.depth.copy()
                frame[device].stale |= not part or part.stale
        elif part:
            names = part.value.__struct_fields__
            frame[device] = fields = _fields(part, names, start)
            fields.skew = part.skew / SECOND
            fields.stale = part.stale
            fields.repeated = topic in aligned.repeated
    commands = (getattr(fields, "command", None) for fields in frame.values())
    frame.control = in_control((c.source, c.stamp) for c in commands if c)
    return frame


def _fields(part: Aligned, names: Iterable[str], start: int) -> SimpleNamespace:
    fields: dict[str, Any] = {}
    for name in names:
        if name == "image":
            fields[name] = np.array(part.value.image.to_ndarray(format="rgb24"))
        elif name not in _NOT_RECORDED:
            value = getattr(part.value, name)
            fields[name] = value.copy() if isinstance(value, np.ndarray) else value
    fields |= {"stamp": (part.nearest.stamp - start) / SECOND, "sequence": part.nearest.sequence}
    return SimpleNamespace(**fields)

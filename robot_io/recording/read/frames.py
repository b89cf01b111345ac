"""Aligned frames from an episode, by the aligner that made them live."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path
from robot_io.hal.commands import ARRAYS
from robot_io.hal.device import ACTUATED
from robot_io.hal.samples import CameraInfo, Wrench
from robot_io.recording.format.layout import SAFETY
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.camera_views import CameraViews
from robot_io.recording.read.decoding import is_depth
from robot_io.recording.read.episode import Episode, as_episode
from robot_io.recording.read.foreign.mapping import TopicOption
from robot_io.recording.read.opening import TopicMapping
from robot_io.sync import frames
from robot_io.sync.aligner import Aligned, Track
from robot_io.sync.control import in_control
from robot_io.timing.clock import NEVER, SECOND, nanoseconds

_NOT_RECORDED = ("target", "temperature", "fault", "saturated")
_OF_A_COMMAND = (*ARRAYS, "source", "mode", "filters")


class Frame(dict[str, SimpleNamespace]):
    """Each device at one instant, by name. A device that has sent nothing yet is left out."""

    time: float
    """Seconds since the episode's start."""
    index: int
    state: str | None
    """The station's safety state."""
    control: str
    """Who had last commanded the devices that were read: teleop, policy, other or nobody."""


def read_frames(
    bag: str | os.PathLike,
    rate: float | None = None,
    devices: Iterable[str] | None = None,
    *,
    station: str | os.PathLike | None = None,
    state: TopicOption = None,
    commands: TopicOption = None,
    camera: TopicOption = None,
    depth: TopicOption = None,
    wrench: TopicOption = None,
    imu: TopicOption = None,
    pose: TopicOption = None,
) -> Iterator[Frame]:
    """Yields an episode's frames, reading as it goes: at `rate`, or else as they were recorded.

    A device has the fields that `Robot.observe` gives, and of its nearest sample the `stamp`, the
    `skew`, and whether it is `stale` or `repeated`. An actuated one also has the `command` in
    force and what was `sent`, or None. A force sensor has `samples`: a row of time, force and
    torque for each since the last frame. `devices` spares the decoding of the others.

    For a bag that robot_io did not record, the keyword arguments name its topics, as the options
    of `robot-io export lerobot` do. Without them, the topics are found by their types and names.
    """
    if rate is not None and not 0.01 <= rate <= 10_000:
        raise InputError(f"rate: {rate} is not from 0.01 to 10000 frames a second.")
    mapping = TopicMapping.of(
        station,
        state=state,
        commands=commands,
        camera=camera,
        depth=depth,
        wrench=wrench,
        imu=imu,
        pose=pose,
    )
    with ExitStack() as stack:
        episode = stack.enter_context(mapping.open(expand_path(os.fspath(bag))))
        known = list(episode.metadata["devices"])
        if isinstance(devices, str):
            devices = [devices]
        names = known if devices is None else list(devices)
        for name in names:
            if name not in known:
                raise InputError(f'{episode.path} has no device "{name}". {suggest(name, known)}')
        opened = stack.pop_all()

    def generate() -> Iterator[Any]:  # apart, so that bad input is refused by the call itself
        with opened:
            yield None
            views = CameraViews(episode, names)
            for frame in frames_of(episode, rate, list({*names, *views.carriers})):
                views.complete(frame)
                for name in frame.keys() - set(names):
                    del frame[name]
                yield frame

    generator = generate()
    next(generator)  # from here on it closes the bag, even if it is dropped unread
    return generator


def frames_of(
    source: Bag | Episode, rate: float | None, devices: list[str], as_arrays: bool = True
) -> Iterator[Frame]:
    """Without `as_arrays`, an image stays an `av.VideoFrame`."""
    episode = as_episode(source)
    sync = episode.metadata["sync"]
    camera = f"/{sync['camera']}/image_raw" if sync["camera"] and rate is None else ""
    roles = {
        topic: role
        for topic, role in episode.roles.items()
        if role["device"] in (*devices, "") or topic == camera
    }
    tracks = {
        topic: Track(nanoseconds(role["tolerance"]), role["held"], frames.HISTORY)
        for topic, role in roles.items()
    }
    end = episode.end
    timeout = nanoseconds(sync["patience"])
    maker = frames.FrameMaker(tracks, rate or sync["rate"], timeout, episode.start, camera)
    presenter = _Presenter(episode, devices, as_arrays)
    described = episode.metadata["devices"]
    now = -NEVER
    for time, topic, sample in episode.samples({*tracks, *presenter.calibrations}):
        if time > now:  # so all of the last instant has been added
            now = time
            yield from map(presenter.present, maker.make(now - 1, min(now - 1, end)))
            if maker.needs_from > end:
                return
        presenter.note(topic, sample)
        if topic in tracks:
            joints = described.get(roles[topic]["device"], {}).get("joints", ())
            if in_force := frames.in_force(sample, joints):
                tracks[topic].add(in_force)
            tracks[topic].forget(min(now, maker.needs_from))
    if episode.is_cut:
        ends = [t.samples[-1].stamp for t in tracks.values() if t.samples and not t.held]
        end = min(end, max(min(ends, default=now), now - timeout))
    yield from map(presenter.present, maker.make(NEVER, min(end, now + timeout)))


class _Presenter:
    """Turns the aligner's frames, which are by topic, into the user's, which are by device."""

    def __init__(self, episode: Episode, devices: list[str], as_arrays: bool) -> None:
        self._start = episode.start
        self._as_arrays = as_arrays
        self._devices = {t: r["device"] for t, r in episode.roles.items() if r["device"] in devices}
        self._kinds = {name: episode.metadata["devices"][name]["kind"] for name in devices}
        cameras = [name for name, kind in self._kinds.items() if kind == "camera"]
        self.calibrations = {f"/{name}/camera_info": name for name in cameras if as_arrays}
        self._intrinsics: dict[str, np.ndarray] = {}
        self._wrenches: dict[str, deque[Wrench]] = defaultdict(deque)
        self._changed = -NEVER
        """When the safety state last did, before the latest frame."""

    def note(self, topic: str, sample: Any) -> None:
        """Keeps what a frame needs besides the aligned values."""
        if isinstance(sample, CameraInfo) and sample.intrinsics.any():
            self._intrinsics[self.calibrations[topic]] = sample.intrinsics
        elif isinstance(sample, Wrench) and sample.stamp >= self._start:
            self._wrenches[self._devices[topic]].append(sample)

    def present(self, aligned: frames.Frame) -> Frame:
        safety = aligned.parts.get(SAFETY)
        if safety and safety.value.since < aligned.time:
            self._changed = safety.value.since
        frame = Frame()
        frame.time = self._seconds(aligned.time)
        frame.index = aligned.number
        frame.state = safety.value.state if safety else None
        for topic, device in self._devices.items():  # a device's main stream comes first
            part = aligned.parts[topic]
            stream = topic.rpartition("/")[2]
            if stream in ("command", "sent", "tool_pose") or is_depth(topic):
                if device in frame:
                    self._add(frame[device], "depth" if is_depth(topic) else stream, part)
            elif part:
                frame[device] = self._measured(device, part, aligned.time)
                frame[device].repeated = topic in aligned.repeated
        commands = (getattr(fields, "command", None) for fields in frame.values())
        frame.control = in_control((c.source, c.stamp) for c in commands if c)
        return frame

    def _measured(self, device: str, part: Aligned, time: int) -> SimpleNamespace:
        fields = self._fields(part, part.value.__struct_fields__)
        fields.skew = part.skew / SECOND
        fields.stale = part.stale
        kind = self._kinds[device]
        if kind in ACTUATED:
            fields.command = None
            fields.sent = None
        elif kind == "camera":
            intrinsics = self._intrinsics.get(device)
            fields.intrinsics = None if intrinsics is None else intrinsics.copy()
        elif kind == "force_torque":
            waiting = self._wrenches[device]
            rows = []
            while waiting and waiting[0].stamp <= time:
                wrench = waiting.popleft()
                rows.append([self._seconds(wrench.stamp), *wrench.force, *wrench.torque])
            fields.samples = np.reshape(rows, (-1, 7))
        return fields

    def _add(self, fields: SimpleNamespace, stream: str, part: Aligned | None) -> None:
        if stream == "depth":
            fields.depth = part.value.depth.copy() if part else None
            fields.stale = fields.stale or not part or part.stale
        elif part is None:
            return
        elif stream == "tool_pose":
            fields.tool_position = part.value.position.copy()
            fields.tool_orientation = part.value.orientation.copy()
        # No command outlasts a change of state.
        elif stream == "sent" or (part.value.received or part.value.stamp) >= self._changed:
            setattr(fields, stream, self._fields(part, _OF_A_COMMAND))

    def _fields(self, part: Aligned, names: Iterable[str]) -> SimpleNamespace:
        fields = SimpleNamespace()
        for name in names:
            value = getattr(part.value, name)
            if name == "image" and self._as_arrays:
                value = value.to_ndarray(format="rgb24")
            if name not in _NOT_RECORDED:
                setattr(fields, name, value.copy() if isinstance(value, np.ndarray) else value)
        fields.stamp = self._seconds(part.nearest.stamp)
        fields.sequence = part.nearest.sequence
        return fields

    def _seconds(self, time: int) -> float:
        return (time - self._start) / SECOND

"""Picks a few images of each camera from a recording, each with the joints at its time."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_io.datasets.episodes import open_episode
from robot_io.errors import InputError
from robot_io.hal.samples import CameraInfo, Depth, Image
from robot_io.recording.read.episode import Episode, main_topic
from robot_io.recording.read.opening import TopicMapping, notes_on
from robot_io.recording.read.station import devices_in, is_real_in
from robot_io.sim2real.align.image_edges import ImageEdges
from robot_io.sim2real.align.lens import Correction, Lens
from robot_io.sim2real.logs.delay import Signal
from robot_io.station.spec.station import Station

VIEWS = 15
_SPEED_OVER = 0.1  # seconds
_LONGEST_GAP = 0.25  # seconds from an image to the joints' nearest sample


@dataclass
class View:
    """One image, resampled to its lens's pinhole."""

    camera: str
    time: float
    lens: Lens
    image: np.ndarray
    depth: np.ndarray | None
    positions: dict[str, float]
    velocities: dict[str, float]

    @cached_property
    def edges(self) -> ImageEdges:
        return ImageEdges(self.image, self.lens.covered)

    def corrected(self, correction: Correction) -> "View":
        lens = self.lens.corrected(correction)
        depth = None if self.depth is None else lens.depth(self.depth)
        return replace(self, lens=lens, image=lens.colour(self.image), depth=depth)


class Footage(NamedTuple):
    """What is used of a recording."""

    views: dict[str, list[View]]
    """Of each camera, in order of time."""
    joints: tuple[str, ...]
    """Those that were measured."""
    is_rendered: bool
    """Its images are the simulator's."""
    notes: list[str]


def split(views: list[View]) -> tuple[list[View], list[View]]:
    """Those to fit, and every third, which is held out."""
    return [view for index, view in enumerate(views) if index % 3 != 1], views[1::3]


def read_footage(
    path: Path, station: Station, cameras: Collection[str], units: str | None
) -> Footage:
    mapping = TopicMapping(station=station)
    with open_episode(path, mapping, units) as episode:
        recorded = [name for name, d in devices_in(episode.metadata).items() if d.kind == "camera"]
        names = [name for name in cameras if name in recorded]
        if not names:
            raise InputError(
                f"{path} has no images of {' or '.join(cameras)}. "
                f"Its cameras are: {', '.join(recorded) or 'none'}."
            )
        notes = notes_on(episode)
        notes += [
            f"{name} is ignored, since the station has no such camera."
            for name in recorded
            if name not in station.devices
        ]
        joints = _read_joints(episode, station)
        is_rendered = _is_rendered(episode, names)
        shots = _read_images(episode, names, _chosen_times(joints))
    model = station.model()
    views: dict[str, list[View]] = {name: [] for name in cameras}
    for name, own in shots.items():
        fovy = np.radians(model.camera(station.devices[name].frame).fovy[0])
        views[name] = own.views(name, joints, fovy)
    return Footage(views, tuple(joints), is_rendered, notes)


def _is_rendered(episode: Episode, cameras: list[str]) -> bool:
    return all(is_real_in(episode.metadata, name) is False for name in cameras)


def _read_joints(episode: Episode, station: Station) -> dict[str, Signal]:
    topics = {main_topic(d): d for d in devices_in(episode.metadata).values() if d.actuated}
    states = defaultdict(list)
    for time, topic, sample in episode.samples(topics):
        if episode.keeps(time):
            states[topic].append([(sample.stamp - episode.start) / 1e9, *sample.position])
    known = {joint for device in station.actuated for joint in device.joints}
    joints = {}
    for topic, rows in states.items():
        times, *columns = np.transpose(rows)
        for joint, values in zip(topics[topic].joints, columns, strict=True):
            if joint not in known:
                problem = f'has the joint "{joint}", and the station does not. Give its station.'
                raise InputError(f"{episode.path} {problem}")
            if (finite := np.isfinite(values)).any():
                joints[joint] = Signal(times[finite], values[finite])
    if not joints:
        raise InputError(f"{episode.path} holds no joint states.")
    return joints


def _at(joints: Mapping[str, Signal], times: Any) -> np.ndarray:
    return np.array([np.interp(times, signal.times, signal.values) for signal in joints.values()])


def _velocities(joints: Mapping[str, Signal], times: Any) -> np.ndarray:
    return (
        _at(joints, times + _SPEED_OVER / 2) - _at(joints, times - _SPEED_OVER / 2)
    ) / _SPEED_OVER


def _chosen_times(joints: Mapping[str, Signal]) -> np.ndarray:
    """The slowest moment in each equal part of the robot's path, since motion blurs an image."""
    times = max((signal.times for signal in joints.values()), key=len)
    speed = np.linalg.norm(_velocities(joints, times), axis=0)
    progress = np.cumsum(speed + 0.2 * speed.mean() + 1e-6)
    parts = np.minimum(progress / progress[-1] * VIEWS, VIEWS - 1).astype(int)
    chosen = []
    for part in np.unique(parts):
        within = np.flatnonzero(parts == part)
        off_centre = np.abs(np.linspace(-1, 1, len(within)))
        cost = speed[within] + (0.5 * speed.mean() + 1e-6) * off_centre
        chosen.append(times[within[cost.argmin()]])
    return np.array([times[0], *chosen[1:]])  # the first shows the objects before they are touched


class _Shots:
    """Keeps one camera's images and depths that are nearest to the chosen times."""

    def __init__(self, times: np.ndarray, start: int) -> None:
        self._times = times
        self._start = start
        self._info: CameraInfo | None = None
        self._gaps = {kind: np.full(len(times), np.inf) for kind in (Image, Depth)}
        self._kept: dict[type, dict[int, Any]] = {Image: {}, Depth: {}}

    def add(self, sample: Any) -> None:
        if isinstance(sample, CameraInfo):
            self._info = sample
            return
        gaps = np.abs(self._times - (sample.stamp - self._start) / 1e9)
        for index in np.flatnonzero(gaps < self._gaps[type(sample)]).tolist():
            self._gaps[type(sample)][index] = gaps[index]
            self._kept[type(sample)][index] = sample

    def views(self, camera: str, joints: Mapping[str, Signal], fovy: float) -> list[View]:
        views: dict[int, View] = {}
        lenses: dict[tuple[int, int], Lens] = {}
        for index, sample in sorted(self._kept[Image].items()):
            time = (sample.stamp - self._start) / 1e9
            gap = max(np.abs(signal.times - time).min() for signal in joints.values())
            if sample.stamp in views or gap > _LONGEST_GAP:
                continue
            size = (sample.image.width, sample.image.height)
            if size not in lenses:
                lenses[size] = Lens(size, self._info, fovy)
            lens = lenses[size]
            depth = self._kept[Depth].get(index)
            has_depth = depth and abs(depth.stamp - sample.stamp) < 0.02e9
            views[sample.stamp] = View(
                camera,
                time,
                lens,
                lens.colour(sample.image.to_ndarray(format="rgb24")),
                lens.depth(depth.depth) if depth and has_depth else None,
                dict(zip(joints, _at(joints, time).tolist(), strict=True)),
                dict(zip(joints, _velocities(joints, time).tolist(), strict=True)),
            )
        return list(views.values())


def _read_images(episode: Episode, cameras: list[str], times: np.ndarray) -> dict[str, _Shots]:
    shots = {name: _Shots(times, episode.start) for name in cameras}
    topics = {
        f"/{name}/{stream}": shots[name]
        for name in cameras
        for stream in ("image_raw", "depth/image_raw", "camera_info")
    }
    for time, topic, sample in episode.samples(topics):
        if episode.keeps(time) or isinstance(sample, CameraInfo):
            topics[topic].add(sample)
    return shots

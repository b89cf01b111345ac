"""Makes a recording of a bag or of a dataset's episode, with each stream at its own rate."""

import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from robot_io.datasets.episodes import open_episode
from robot_io.errors import InputError
from robot_io.hal.commands import STARTING_SOURCE, JointCommand
from robot_io.hal.device import Device
from robot_io.hal.registry import load_driver
from robot_io.hal.samples import Imu, JointState, Pose, Wrench
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.episode import main_topic
from robot_io.recording.read.opening import TopicMapping
from robot_io.recording.read.station import devices_in, is_real_in, recorded_station
from robot_io.sim.tuning import STOP_DAMPING
from robot_io.sim2real.logs.delay import MOST_IMAGES, Signal
from robot_io.sim2real.logs.recordings import EXCITATION_TASK, SETPOINT, Recording, Track
from robot_io.station.spec.force import WrenchRules
from robot_io.station.spec.station import Station

FIELDS: dict[type, dict[str, str]] = {
    JointState: {"velocity": "rad/s or m/s", "effort": "N m or N"},
    Wrench: {"force": "N", "torque": "N m"},
    Imu: {"orientation": "rad", "angular_velocity": "rad/s", "linear_acceleration": "m/s²"},
    Pose: {"position": "m", "orientation": "rad", "linear_velocity": "m/s"},
}
"""What is compared besides the joints' positions, and in which unit."""
IMAGE = "picture"
BLUR = "blur"
_BLUR = (24, 18)
_STILL_HEIGHT = 72
_MOST_STILLS = 16


def station_in(bag: Bag) -> Station:
    bag.require_ours()
    with tempfile.TemporaryDirectory() as scratch:
        return recorded_station(bag, Path(scratch))


def still_size(device: Device) -> tuple[int, int]:
    return max(round(_STILL_HEIGHT * device.size[0] / device.size[1]), 8), _STILL_HEIGHT


class _Camera:
    """Keeps a blur of each image, and a few small images."""

    def __init__(self, device: Device) -> None:
        self._size = still_size(device)
        self._stamps: list[int] = []
        self._blurs: list[np.ndarray] = []
        self._stills: list[np.ndarray] = []
        self._stride = 1

    @property
    def count(self) -> int:
        return len(self._stamps)

    def add(self, image: Any) -> None:
        small = image.image.reformat(*self._size, "rgb24", interpolation="AREA").to_image()
        if len(self._blurs) < MOST_IMAGES:
            channels = (
                band.convert("F").resize(_BLUR, Image.Resampling.BILINEAR) for band in small.split()
            )
            self._blurs.append(np.ravel([np.asarray(channel) for channel in channels]))
        if len(self._stamps) % self._stride == 0:
            self._stills.append(np.asarray(small))
            if len(self._stills) > _MOST_STILLS:
                self._stills = self._stills[::2]
                self._stride = 2 * self._stride
        self._stamps.append(image.stamp)

    def signals(self, start: int) -> dict[str, Signal]:
        times = (np.array(self._stamps) - start) / 1e9
        return {
            BLUR: Signal(times[:MOST_IMAGES], np.array(self._blurs)),
            IMAGE: Signal(times[:: self._stride], np.array(self._stills)),
        }


def read_episode(
    path: Path, images: bool = False, station: Station | None = None, units: str | None = None
) -> Recording:
    """`station` tells the devices of what robot_io did not record, and `units` are a dataset's."""
    with open_episode(path, TopicMapping(station=station), units) as episode:
        devices = devices_in(episode.metadata)
        topics = {
            main_topic(d): name for name, d in devices.items() if images or d.kind != "camera"
        }
        commands = {name: f"/{name}/sent" for name, device in devices.items() if device.actuated}
        is_ours = all(topic in episode.roles for topic in commands.values())
        if not is_ours:
            commands = {name: f"/{name}/command" for name in commands}
        streams: dict[str, list] = defaultdict(list)
        cameras = {name: _Camera(d) for name, d in devices.items() if d.kind == "camera"}
        for time, topic, sample in episode.samples({*topics, *commands.values()}):
            if not episode.keeps(time):
                continue
            if topics.get(topic) in cameras:
                cameras[topics[topic]].add(sample)
            else:
                streams[topic].append(sample)
    start = episode.start
    recording = Recording(episode.path, {}, devices=devices)
    recording.is_excitation = episode.metadata.get("task") == EXCITATION_TASK
    recording.was_stopped = recording.is_excitation and episode.metadata.get("outcome") != "success"
    reality = {is_real_in(episode.metadata, name) for name in commands}
    if reality and None not in reality:
        recording.is_real = True in reality
    recording.wrenches = {
        name: msgspec.convert(rules | {"carriers": ()}, WrenchRules)
        for name, rules in episode.metadata.get("wrenches", {}).items()
    }
    for name, device in devices.items():
        samples = streams[main_topic(device)]
        if len(samples) > 1 and type(samples[0]) in FIELDS:
            recording.sensors[name] = fields_of(samples, _seconds(samples, start))
            if device.actuated:
                track = _track(device, samples, streams[commands[name]], start)
                if not is_ours:
                    _as_a_log(track, device, episode.metadata["uncommanded"].get(name, ()))
                elif device.kind == "legs" and device.kp is None:
                    _add_gains(track, device, episode.metadata.get("drivers", {}).get(name, ""))
                recording.tracks[name] = track
        elif name in cameras and cameras[name].count:
            recording.sensors[name] = cameras[name].signals(start)
    driving = [
        command
        for name in recording.tracks
        for command in streams[commands[name]]
        if command.source not in ("", STARTING_SOURCE)
    ]
    recording.set_free = _seconds(driving, start).min(initial=np.inf)
    if not recording.tracks:
        raise InputError(f"{path} holds no joint states.")
    return recording


def _as_a_log(track: Track, device: Device, uncommanded: Collection[str]) -> None:
    """Another tool tells what was asked for, and perhaps not of every joint."""
    targets = track.sent[:, 0]
    track.sent[:, 0] = np.where(np.isnan(targets), track.position[0], targets)
    track.position[:, np.isin(device.joints, list(uncommanded))] = np.nan
    track.add_goal_speeds(device)


def _add_gains(track: Track, device: Device, driver: str) -> None:
    """Where no gains were sent, the driver used its own, which may be far from the model's."""
    try:
        gains = load_driver(driver).default_gains(device)
    except InputError:  # it is not installed here
        return
    if gains:
        track.sent[:, 3:] = np.where(np.isnan(track.sent[:, 3:]), gains, track.sent[:, 3:])


def fields_of(samples: list, times: np.ndarray) -> dict[str, Signal]:
    return {
        field: Signal(times, np.array([getattr(sample, field) for sample in samples]))
        for field in FIELDS[type(samples[0])]
        if all(getattr(sample, field) is not None for sample in samples)
        and np.isfinite(getattr(samples[0], field)).all()
    }


def _seconds(samples: list, start: int) -> np.ndarray:
    return (np.array([sample.stamp for sample in samples]) - start) / 1e9


def _track(device: Device, states: list, sent: list, start: int) -> Track:
    times = _seconds(states, start)
    position = np.array([state.position for state in states])
    # A device that was never commanded stays where it is.
    sent = sent or [JointCommand(stamp=states[0].stamp, mode="hold")]
    sent_times = _seconds(sent, start)
    rows = np.zeros((len(sent), len(SETPOINT), len(device.joints)))
    held = None
    for row, time, command in zip(rows, sent_times, sent, strict=True):
        row[0] = position[min(np.searchsorted(times, time), len(times) - 1)]
        row[3:] = 0 if command.mode in ("effort", "limp", "damp") else np.nan
        if command.mode == "damp":
            row[4] = np.maximum(device.kd or 0, STOP_DAMPING)
        if command.mode == "hold" and held is not None:
            row[0] = held
        for index, name in enumerate(SETPOINT):
            if (values := getattr(command, name)) is not None:
                row[index] = values
        held = row[0] if command.mode == "hold" else command.position
    return Track(device.joints, times, position, sent_times, rows)

"""Makes a recording of one of our own bags, with each stream at its own rate."""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from robot_io.errors import InputError
from robot_io.hal.commands import STARTING_SOURCE, JointCommand
from robot_io.hal.device import Device
from robot_io.hal.samples import Imu, JointState, Pose, Wrench
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.replay.policy_playback import recorded_station
from robot_io.sim.tuning import STOP_DAMPING
from robot_io.sim2real.logs.delay import MOST_IMAGES, Signal
from robot_io.sim2real.logs.recordings import SETPOINT, Recording, Track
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


def read_bag(path: Path, images: bool = False) -> Recording:
    streams: dict[str, list] = defaultdict(list)
    cameras: dict[str, _Camera] = {}
    with Bag(path) as bag:
        decoding = Decoding(bag)
        devices = station_in(bag).devices
        roles = bag.metadata["sync"]["topics"]
        start = bag.metadata["start"] - decoding.offset
        recording = Recording(path, {}, devices=devices)
        recording.wrenches = {
            name: msgspec.convert(rules | {"carriers": ()}, WrenchRules)
            for name, rules in bag.metadata.get("wrenches", {}).items()
        }
        for message in bag.messages():
            name = roles.get(message.topic, {}).get("device")
            kind = message.topic.split("/", 2)[-1]
            if name and kind in ("sent", "joint_states", "wrench", "imu", "odom"):
                streams[name + "/sent" * (kind == "sent")].append(decoding.sample(message))
            elif name and images and kind == "image_raw" and (image := decoding.sample(message)):
                cameras.setdefault(name, _Camera(devices[name])).add(image)
    for name, device in devices.items():
        if len(samples := streams[name]) > 1:
            recording.sensors[name] = fields_of(samples, _seconds(samples, start))
            if device.actuated:
                recording.tracks[name] = _track(device, samples, streams[f"{name}/sent"], start)
        elif name in cameras:
            recording.sensors[name] = cameras[name].signals(start)
    driving = [
        command
        for name in recording.tracks
        for command in streams[f"{name}/sent"]
        if command.source not in ("", STARTING_SOURCE)
    ]
    recording.set_free = _seconds(driving, start).min(initial=np.inf)
    if not recording.tracks:
        raise InputError(f"{path} holds no joint states.")
    return recording


def fields_of(samples: list, times: np.ndarray) -> dict[str, Signal]:
    return {
        field: Signal(times, np.array([getattr(sample, field) for sample in samples]))
        for field in FIELDS[type(samples[0])]
        if all(getattr(sample, field) is not None for sample in samples)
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

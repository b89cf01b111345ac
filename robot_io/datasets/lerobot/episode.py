"""One episode of a LeRobot dataset, as samples of devices."""

import contextlib
import heapq
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from robot_io.datasets.lerobot.features import ACTION, BOOKKEEPING, SENSORS, STATE
from robot_io.datasets.lerobot.reading import StoredDataset
from robot_io.datasets.lerobot.units import station_scaling
from robot_io.datasets.locating import episode_path
from robot_io.errors import InputError
from robot_io.hal.commands import JointCommand
from robot_io.hal.device import Device
from robot_io.hal.samples import Image, Imu, JointState, Pose, Wrench
from robot_io.recording.read.episode import Episode, TimedSample, describe_devices, main_topic
from robot_io.recording.read.regrouped import Counterpart, RegroupedEpisode, joint_key
from robot_io.station.spec.station import Station
from robot_io.timing.clock import SECOND

ROBOT = "robot"
"""The device that has the state's joints."""
_SAMPLE_TYPES = {"force_torque": Wrench, "imu": Imu, "pose": Pose}


class DatasetEpisode(Episode):
    """Joints are in the dataset's units. Actions count as commands where they name its joints."""

    def __init__(self, dataset: StoredDataset, index: int) -> None:
        if index not in dataset.episodes:
            known = (
                f"{min(dataset.episodes)} to {max(dataset.episodes)}"
                if dataset.episodes
                else "none"
            )
            raise InputError(f"{dataset.root} has no episode {index}. It has {known}.")
        self.dataset = dataset
        self.index = index
        self.path = episode_path(dataset.root, index)
        self._row = dataset.episodes[index]
        self._joints = self._positions_in(STATE)
        self._targets = self._commanded_joints()
        self._devices: dict[str, Device] = {}
        """By the key of their feature."""
        for key in (*dataset.numeric, *dataset.cameras):
            if device := self._device_of(key):
                self._devices[key] = device
        if not self._devices:
            raise InputError(f"{dataset.root} has no features but the frames' numbers.")
        tasks = self._row.get("tasks") or []
        self.metadata = describe_devices(self._devices.values(), dataset.fps) | {
            "station": dataset.robot,
            "task": tasks if isinstance(tasks, str) else "; ".join(map(str, tasks)),
            "start": 0,
            "end": int(self.stamps.max(initial=0)),
            "time_offset": 0,
            "uncommanded": {ROBOT: [joint for joint in self._joints if joint not in self._targets]},
        }

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        numbers = self.dataset.numbers(self._row)
        for key in self.dataset.numeric:
            if key not in numbers and key not in BOOKKEEPING:
                raise InputError(f"{self.dataset.data_file(self._row)} has no column {key}.")
        return numbers

    @cached_property
    def stamps(self) -> np.ndarray:
        """Of its rows. Timestamps are float32, so those near a frame's time are put on it."""
        frames = np.arange(len(self.numbers["episode_index"]), dtype=float)
        if (
            "timestamp" in self.numbers
            and len(frames)
            and np.isfinite(self.numbers["timestamp"]).all()
        ):
            stored = (
                self.numbers["timestamp"][:, 0] - self.numbers["timestamp"][0, 0]
            ) * self.dataset.fps
            frames = np.where(np.abs(stored - stored.round()) < 0.01, stored.round(), stored)
        return np.ceil(frames * SECOND / self.dataset.fps).astype(np.int64)

    def samples(self, topics: Collection[str]) -> Iterator[TimedSample]:
        streams = [
            self._images(key, device) if device.kind == "camera" else self._values(key, device)
            for key, device in self._devices.items()
            if main_topic(device) in topics
        ]
        if self._targets and f"/{ROBOT}/command" in topics:
            streams.append(self._commands())
        return heapq.merge(*streams, key=lambda item: item.time)

    def on(self, station: Station, units: str | None) -> RegroupedEpisode:
        """Its joints as the station's, in SI units. `units` are the dataset's, if given."""
        exported = self._exported_scaling() if units is None else {}
        counterparts = {}
        for device in station.actuated:
            if not any(map(self._counterpart_of, device.joints)):
                continue
            scaling = station_scaling(station, device, units or "si")
            for joint, assumed in zip(device.joints, scaling, strict=True):
                name = self._counterpart_of(joint) or joint
                offset, scale = exported.get(name, assumed)
                counterparts[joint] = Counterpart(name, scale, -offset * scale)
        regrouped = RegroupedEpisode(self, station, counterparts)
        self._require_in_range(station, counterparts, units)
        return regrouped

    def _counterpart_of(self, joint: str) -> str | None:
        if joint in self._joints:
            return joint
        return next((name for name in self._joints if joint_key(name) == joint_key(joint)), None)

    def _exported_scaling(self) -> dict[str, tuple[float, float]]:
        """Of our own export, unless another tool has since added or dropped episodes."""
        episodes = self.dataset.provenance.get("episodes", ())
        with contextlib.suppress(TypeError, LookupError, ValueError):
            pairs = np.array(episodes[self.index]["scaling"], float)
            if len(episodes) == len(self.dataset.episodes) and pairs[:, 1].all():
                return dict(zip(self._joints, map(tuple, pairs), strict=True))
        return {}

    def _require_in_range(
        self, station: Station, counterparts: dict[str, Counterpart], units: str | None
    ) -> None:
        """Wrong units, or actions of another kind, would send a robot anywhere."""
        if not len(self.stamps):
            raise InputError(f"{self.path} has no rows.")
        misfits = []
        for device in station.actuated:
            for joint, model in zip(device.joints, device.model_joints, strict=True):
                if joint not in counterparts:
                    continue
                name, scale, offset, _ = counterparts[joint]
                stored = self.numbers[STATE][:, self._joints[name]]
                if name in self._targets:
                    stored = np.append(stored, self.numbers[ACTION][:, self._targets[name]])
                values = (stored - offset) / scale
                rows = len(self.stamps)
                if (
                    name in self._targets
                    and np.nanmedian(np.abs(values[:rows] - values[rows:])) > 1
                ):
                    problem = f"{name} does not follow its actions, so they are no positions"
                    misfits.append(f"{self.path}: {problem}.")
                slack = (model.upper - model.lower) / 2
                if (values < model.lower - slack).any() or (values > model.upper + slack).any():
                    raise InputError(
                        f"{self.path}: {name} goes from {np.nanmin(stored):g} to "
                        f"{np.nanmax(stored):g}, which in {units or 'SI'} units is far outside its "
                        "range. Give the dataset's --units: lerobot for degrees, lerobot_percent "
                        "for -100 to 100, or si."
                    )
        if misfits:
            raise InputError(misfits[0])

    def _positions_in(self, key: str) -> dict[str, int]:
        """Each joint's place in a feature. If some names end in .pos, only those are positions."""
        names = self.dataset.names_in(key) if key in self.dataset.numeric else []
        marked = {n.removesuffix(".pos"): at for at, n in enumerate(names) if n.endswith(".pos")}
        return marked or {name: at for at, name in enumerate(names)}

    def _commanded_joints(self) -> dict[str, int]:
        targets = self._positions_in(ACTION)
        return {joint: targets[joint] for joint in self._joints if joint in targets}

    def _device_of(self, key: str) -> Device | None:
        dataset = self.dataset
        name = key.rpartition(".")[2]
        if name in (ROBOT, *(device.name for device in self._devices.values())) or "/" in name:
            name = key.replace("/", "_")
        if key in dataset.cameras:
            camera = Device(name=name, kind="camera", rate=dataset.fps, size=dataset.size_of(key))
            return None if dataset.is_depth(key) else camera
        names = dataset.names_in(key)
        if key == STATE:
            return Device(name=ROBOT, kind="arm", rate=dataset.fps, joints=tuple(self._joints))
        for kind, (word, fields) in SENSORS.items():
            size = sum(4 if field == "orientation" else 3 for field in fields)
            if key == f"observation.{word}.{name}" and len(names) == size:
                return Device(name=name, kind=kind, rate=dataset.fps)  # type: ignore[arg-type]
        is_followed = key == ACTION and len(self._targets) == len(names)
        if is_followed or key in BOOKKEEPING or key.startswith("capture_time.") or len(names) > 64:
            return None
        # Any other numbers are named values that nothing commands, as a leader's are.
        return Device(
            name=key.replace("/", "_"), kind="leader", rate=dataset.fps, joints=tuple(names)
        )

    def _values(self, key: str, device: Device) -> Iterator[TimedSample]:
        rows = self.numbers[key]
        if key == STATE and len(rows):
            rows = rows[:, list(self._joints.values())]
        topic = main_topic(device)
        for sequence, (stamp, row) in enumerate(zip(self.stamps.tolist(), rows, strict=True), 1):
            if np.isfinite(row).all():
                sample = _sample_of(device, row, stamp)
                sample.sequence = sequence
                yield TimedSample(stamp, topic, sample)

    def _commands(self) -> Iterator[TimedSample]:
        for stamp, action in zip(self.stamps.tolist(), self.numbers[ACTION], strict=True):
            position = [
                action[self._targets[j]] if j in self._targets else np.nan for j in self._joints
            ]
            command = JointCommand(
                stamp=stamp,
                name=tuple(self._joints),
                position=np.array(position),
                source="dataset",
                period=1 / self.dataset.fps,
            )
            yield TimedSample(stamp, f"/{ROBOT}/command", command)

    def _images(self, key: str, device: Device) -> Iterator[TimedSample]:
        frame: Any
        for sequence, (time, frame) in enumerate(self.dataset.images(self._row, key), 1):
            stamp = max(round(time * SECOND), 0)
            yield TimedSample(
                stamp, main_topic(device), Image(stamp=stamp, sequence=sequence, image=frame)
            )


def _sample_of(device: Device, row: np.ndarray, stamp: int) -> Any:
    if device.kind not in SENSORS:
        return JointState(stamp=stamp, name=device.joints, position=row)
    fields = SENSORS[device.kind][1]
    ends = np.cumsum([4 if field == "orientation" else 3 for field in fields])
    values = dict(zip(fields, np.split(row, ends[:-1]), strict=True))
    return _SAMPLE_TYPES[device.kind](stamp=stamp, **values)

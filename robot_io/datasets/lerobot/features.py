"""The features that an episode gives a dataset, and the manifest of a policy that uses them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any

import numpy as np

from robot_io.datasets.lerobot import columns
from robot_io.datasets.lerobot.columns import POSE_NAMES, ROTATION, Column, Joints, Row
from robot_io.datasets.lerobot.options import Options
from robot_io.datasets.lerobot.units import lerobot_scaling
from robot_io.datasets.lerobot.videos import Video
from robot_io.errors import InputError, suggest
from robot_io.hal.device import Device
from robot_io.hal.registry import SIMULATOR
from robot_io.recording.read.episode import Episode
from robot_io.recording.read.station import devices_in
from robot_io.sync.control import CONTROL

STATE = "observation.state"
ACTION = "action"
SENSORS = {
    "force_torque": ("wrench", ("force", "torque")),
    "imu": ("imu", ("orientation", "angular_velocity", "linear_acceleration")),
    "pose": ("pose", ("position", "orientation", "linear_velocity", "angular_velocity")),
}
"""By a device's kind: the word in its feature's key, and its fields."""
BOOKKEEPING = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}
_MOST_FORCE_SAMPLES = 1000


@dataclass(frozen=True)
class Layout:
    """What the first episode settles for all, since bags list their joints in any order."""

    fps: int
    joints: dict[str, list[str]]
    force_samples: dict[str, int]

    @classmethod
    def of(cls, metadata: Mapping[str, Any], fps: int | None) -> "Layout":
        fps = fps or max(round(metadata["sync"]["rate"]), 1)
        devices = devices_in(metadata).values()
        return cls(
            fps,
            {device.name: list(device.joints) for device in devices if device.actuated},
            # One more than a frame's share, since samples come a little unevenly.
            {
                d.name: math.ceil(d.sample_rate / fps) + 1
                for d in devices
                if d.kind == "force_torque"
            },
        )


class Features:
    """`columns` and `videos` are by their keys. `devices` are those that a frame must have."""

    def __init__(self, episode: Episode, layout: Layout, options: Options) -> None:
        self._episode = episode
        self._layout = layout
        self._options = options
        self._omitted: set[str] = set()
        self._omittable: list[str] = []
        self._devices = devices_in(episode.metadata)
        self.columns: dict[str, Column] = {}
        self.videos: dict[str, Video] = {}
        self._joints = [joints for name in layout.joints if (joints := self._joints_of(name))]
        if not self._joints:
            raise InputError("It has no joint left, so it has no actions.")
        self._add_action_and_state()
        for joints in self._joints:
            self._add_extras(joints)
        for device in self._devices.values():
            if device.kind in SENSORS and self._keeps(device.name):
                self._add_sensor(device)
            elif device.kind == "camera" and self._keeps(device.name):
                self._add_camera(device)
        used = [name for column in self.columns.values() for name in column.devices]
        self.devices = list(
            dict.fromkeys([*used, *(video.device for video in self.videos.values())])
        )
        for name in self.devices:
            self._add(
                f"capture_time.{name}", Column(None, partial(_capture_time, name), (), "float64")
            )
        self._add(
            "control", Column(None, lambda row: CONTROL.index(row.frame.control), (), "int64")
        )
        if options.cartesian or "tool_pose" in options.add:  # any device may carry an arm
            self.devices = list(dict.fromkeys([*self.devices, *layout.joints]))
        self._require_that_options_count()

    @property
    def declared(self) -> dict[str, dict[str, Any]]:
        """As `meta/info.json` has them."""
        declared = {key: column.declaration for key, column in self.columns.items()}
        declared |= {key: video.declaration(self._layout.fps) for key, video in self.videos.items()}
        for key, dtype in BOOKKEEPING.items():
            declared[key] = {"dtype": dtype, "shape": [1], "names": None}
        return declared

    @property
    def scaling(self) -> list[tuple[float, float]]:
        """Of each joint of the state."""
        return [pair for joints in self._joints for pair in joints.scaling]

    @property
    def simulator_truth(self) -> list[str]:
        """The features that the simulator knew without a sensor: its objects' and bodies' poses."""
        drivers = self._episode.metadata.get("drivers", {})
        known = {
            n for n, d in self._devices.items() if d.kind == "pose" and drivers.get(n) == SIMULATOR
        }
        return [key for key, column in self.columns.items() if known.intersection(column.devices)]

    def manifest(self) -> dict[str, Any]:
        inputs: dict[str, list[dict[str, Any]]] = {}
        if STATE in self.columns:
            inputs[STATE] = [
                {"term": "joint_position", **_entry(joints)} for joints in self._joints
            ]
        inputs |= {key: [column.term] for key, column in self.columns.items() if column.term}
        inputs |= {key: [video.term] for key, video in self.videos.items()}
        outputs = [
            {"device": joints.device.name, "mode": "pose", "rotation": ROTATION}
            if self._is_cartesian(joints)
            else {**_entry(joints), "mode": "position"}
            for joints in self._joints
        ]
        manifest = {"model": "policy.onnx", "rate": self._layout.fps, "units": self._options.units}
        if any(scale < 0 for _, scale in self.scaling):
            manifest["gripper_ends"] = "fingers"
        return manifest | {"inputs": inputs, "outputs": {ACTION: outputs}}

    def _keeps(self, name: str) -> bool:
        self._omittable.append(name)
        patterns = {p for p in self._options.omit if p == name or fnmatchcase(name, p)}
        self._omitted |= patterns
        return not patterns

    def _add(self, key: str, column: Column) -> None:
        if self._keeps(key):
            self.columns[key] = column

    def _joints_of(self, name: str) -> Joints | None:
        device = self._devices[name]
        names = [joint for joint in self._layout.joints[name] if self._keeps(joint)]
        if not (self._keeps(name) and names):
            return None
        scaling = [(0.0, 1.0)] * len(device.joints)
        if self._options.units == "lerobot":
            scaling = lerobot_scaling(self._episode, name)
        uncommanded = self._episode.metadata.get("uncommanded", {}).get(name, ())
        return Joints(device, names, scaling, uncommanded)

    def _is_cartesian(self, joints: Joints) -> bool:
        return self._options.cartesian and joints.device.kind == "arm"

    @cached_property
    def _tools(self) -> columns.Tools:
        return columns.Tools(self._episode, [self._devices[name] for name in self._layout.joints])

    def _names(self, joints: Joints, suffix: str) -> list[str]:
        """Two arms of another tool's bag may have joints of the same name."""
        everyones = [name for other in self._joints for name in other.names]
        is_shared = any(everyones.count(name) > 1 for name in joints.names)
        prefix = f"{joints.device.name}_" if is_shared else ""
        return [f"{prefix}{name}.{suffix}" for name in joints.names]

    def _add_action_and_state(self) -> None:
        devices = [joints.device.name for joints in self._joints]
        names = []
        for joints in self._joints:
            if self._is_cartesian(joints):
                names += [f"{joints.device.name}.{name}" for name in POSE_NAMES]
            else:
                names += self._names(joints, "pos")
        self._add(ACTION, Column(names, self._of_all_joints(self._action), devices))
        names = [name for joints in self._joints for name in self._names(joints, "pos")]
        self._add(STATE, Column(names, self._of_all_joints(Joints.state), devices))

    def _of_all_joints(self, read: Callable[[Joints, Row], Any]) -> Callable[[Row], Any]:
        return lambda row: np.concatenate([read(joints, row) for joints in self._joints])

    def _action(self, joints: Joints, row: Row) -> np.ndarray:
        target = joints.target(self._options.action, row)
        if self._is_cartesian(joints):
            return self._tools.pose(joints.device, target, row.frame)
        return joints.scaled(target)

    def _add_extras(self, joints: Joints) -> None:
        name = joints.device.name
        for field, suffix in (("velocity", "vel"), ("effort", "effort")):
            if field in self._options.add:
                term = {"term": f"joint_{field}", **_entry(joints)}
                read = partial(joints.measured, field)
                column = Column(self._names(joints, suffix), read, [name], term=term)
                self._add(f"observation.{field}.{name}", column)
        if "tool_pose" in self._options.add and joints.device.kind == "arm":
            term = {"term": "tool_pose", "device": name, "rotation": ROTATION}
            column = Column(POSE_NAMES, partial(self._tool_pose, joints.device), [name], term=term)
            self._add(f"observation.tool_pose.{name}", column)

    def _tool_pose(self, arm: Device, row: Row) -> np.ndarray:
        if f"/{arm.name}/tool_pose" in self._episode.roles:
            return columns.recorded_tool_pose(arm.name, row)
        return self._tools.pose(arm, row.frame[arm.name].position, row.frame)

    def _add_sensor(self, device: Device) -> None:
        name = device.name
        word, fields = SENSORS[device.kind]
        if name in self._episode.metadata.get("without_velocity", ()):
            fields = fields[:2]
        axes = [f"{f}.{a}" for f in fields for a in ("xyzw" if f == "orientation" else "xyz")]
        self._add(
            f"observation.{word}.{name}", Column(axes, partial(_fields, name, fields), [name])
        )
        if device.kind == "force_torque" and "force_samples" in self._options.add:
            count = self._layout.force_samples[name]
            if count > _MOST_FORCE_SAMPLES:
                raise InputError(
                    f"{name} has over {_MOST_FORCE_SAMPLES} samples a frame. Raise --fps."
                )
            samples = columns.ForceSamples(name, count)
            names = [f"{index}.{axis}" for index in range(count) for axis in axes]
            self._add(f"observation.force_samples.{name}", Column(names, samples.wrenches, [name]))
            times = Column([str(index) for index in range(count)], samples.times, [name], "float64")
            self._add(f"capture_time.force_samples.{name}", times)

    def _add_camera(self, device: Device) -> None:
        videos = {f"observation.images.{device.name}": Video(device.name, device.size)}
        if device.depth and "depth" in self._options.add:
            videos[f"observation.depth.{device.name}"] = Video(device.name, device.size, True)
        self.videos |= {key: video for key, video in videos.items() if self._keeps(key)}

    def _require_that_options_count(self) -> None:
        for pattern in self._options.omit:
            if pattern not in self._omitted:
                hint = suggest(pattern, dict.fromkeys(self._omittable))
                raise InputError(f'--omit: it has no feature, device or joint "{pattern}". {hint}')
        for extra in self._options.add:
            if not any(name.startswith(f"observation.{extra}.") for name in self._omittable):
                raise InputError(f"--add {extra}: it has no device that gives this.")


def _entry(joints: Joints) -> dict[str, Any]:
    return {"device": joints.device.name, "joints": list(joints.names)}


def _fields(device: str, fields: tuple[str, ...], row: Row) -> np.ndarray:
    return np.concatenate([getattr(row.frame[device], field) for field in fields])


def _capture_time(device: str, row: Row) -> float:
    return row.frame[device].stamp - row.first

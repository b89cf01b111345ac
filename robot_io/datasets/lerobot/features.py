"""A station's columns in a dataset, their values in a frame, and their manifest."""

from typing import Any

import numpy as np

from robot_io.datasets.lerobot.units import lerobot_scaling
from robot_io.errors import InputError
from robot_io.hal.device import ACTUATED
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.frames import Frame
from robot_io.sync.control import CONTROL

STATE = "observation.state"
ACTION = "action"
_SENSORS = {
    "force_torque": ("wrench", ("force", "torque")),
    "imu": ("imu", ("orientation", "angular_velocity", "linear_acceleration")),
    "pose": ("pose", ("position", "orientation", "linear_velocity", "angular_velocity")),
}
_BOOKKEEPING = ("frame_index", "episode_index", "index", "task_index")


def _feature(dtype: str, names: list[str] | None = None) -> dict[str, Any]:
    return {"dtype": dtype, "shape": [len(names or "1")], "names": names}


class Features:
    def __init__(self, bag: Bag, fps: int, units: str, action: str) -> None:
        self._fps = fps
        self._units = units
        self._action = action
        devices = bag.metadata["devices"]
        self._actuated = [name for name, d in devices.items() if d["kind"] in ACTUATED]
        self._joints = {name: devices[name]["joints"] for name in self._actuated}
        self.cameras = {
            f"observation.images.{name}": name
            for name, d in devices.items()
            if d["kind"] == "camera"
        }
        self._sensors = {
            f"observation.{sensor[0]}.{name}": (name, sensor[1])
            for name, d in devices.items()
            if (sensor := _SENSORS.get(d["kind"]))
        }
        self.devices = [*self._actuated, *self.cameras.values()]
        self.devices += [name for name, _ in self._sensors.values()]
        if not self._actuated:
            raise InputError("Its station has no actuated device, so it has no actions.")
        names = [f"{joint}.pos" for joints in self._joints.values() for joint in joints]
        self.scaling = [(0.0, 1.0)] * len(names)
        if units == "lerobot":
            self.scaling = [pair for name in self._actuated for pair in lerobot_scaling(bag, name)]
        self._offset, self._scale = np.array(self.scaling).T
        self.reversed = [scale < 0 for _, scale in self.scaling]
        """Which joints are a gripper's that is closed at its upper limit."""
        self.declared = {ACTION: _feature("float32", names), STATE: _feature("float32", names)}
        for key, (_, fields) in self._sensors.items():
            axes = [f"{f}.{a}" for f in fields for a in ("xyzw" if f == "orientation" else "xyz")]
            self.declared[key] = _feature("float32", axes)
        for key, name in self.cameras.items():
            self.declared[key] = self._video(*devices[name]["size"])
        self.declared |= {f"capture_time.{name}": _feature("float64") for name in self.devices}
        self.declared["control"] = _feature("int64")
        self.declared["timestamp"] = _feature("float32")
        self.declared |= {key: _feature("int64") for key in _BOOKKEEPING}

    def values(self, frame: Frame, first: float) -> dict[str, Any]:
        """All but the videos and the bookkeeping. `first` is the time of the first row."""
        state = np.concatenate([frame[name].position for name in self._actuated])
        action = np.concatenate([self._target(frame, name) for name in self._actuated])
        row = {
            ACTION: (action - self._offset) * self._scale,
            STATE: (state - self._offset) * self._scale,
            "control": CONTROL.index(frame.control),
        }
        for key, (name, fields) in self._sensors.items():
            row[key] = np.concatenate([getattr(frame[name], field) for field in fields])
        return row | {f"capture_time.{name}": frame[name].stamp - first for name in self.devices}

    def manifest(self) -> dict[str, Any]:
        joints = [{"device": name, "joints": list(names)} for name, names in self._joints.items()]
        inputs = {STATE: [{"term": "joint_position", **entry} for entry in joints]}
        inputs |= {key: [{"term": "image", "device": name}] for key, name in self.cameras.items()}
        outputs = [
            {**entry, "joints": list(entry["joints"]), "mode": "position"} for entry in joints
        ]
        return {
            "model": "policy.onnx",
            "rate": self._fps,
            "units": self._units,
            **({"gripper_ends": "fingers"} if any(self.reversed) else {}),
            "inputs": inputs,
            "outputs": {ACTION: outputs},
        }

    def _target(self, frame: Frame, name: str) -> np.ndarray:
        """Before the first command, and under velocity commands, it is what was sent."""
        device = frame[name]
        if device.sent and device.sent.mode == "effort":
            raise InputError(f"{name} was commanded by effort, and actions are positions.")
        for command in (getattr(device, self._action), device.sent):
            if command and command.position is not None:
                return command.position
        return device.position

    def _video(self, width: int, height: int) -> dict[str, Any]:
        info = {
            "video.height": height,
            "video.width": width,
            "video.codec": "h264",
            "video.pix_fmt": "yuv444p" if width % 2 or height % 2 else "yuv420p",
            "video.is_depth_map": False,
            "video.fps": self._fps,
            "video.channels": 3,
            "has_audio": False,
        }
        names = ["height", "width", "channels"]
        return {"dtype": "video", "shape": [height, width, 3], "names": names, "info": info}

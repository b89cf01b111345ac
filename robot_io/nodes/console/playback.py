"""An episode opened for review: its series and marks, its model, and its images at any time."""

import bisect
import hashlib
import io
import math
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import mujoco
import numpy as np
import zstandard

from robot_io.errors import InputError
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Imu, JointState, Pose, Wrench
from robot_io.hal.status import SafetyStatus, Transforms
from robot_io.nodes.console.previews import Previews
from robot_io.nodes.console.scene import encode_scene
from robot_io.recording.format import images
from robot_io.recording.format.layout import SAFETY
from robot_io.recording.inspect.verdict import LONGEST_GAP
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.read.mcap_file import Message, inflate
from robot_io.safety.state import STOPPED
from robot_io.station.model.robot import quiet_mujoco
from robot_io.sync.control import kind_of
from robot_io.timing.clock import SECOND
from robot_io.transport.streams import OBJECTS

SERIES_RATE = 30.0
MOST_POINTS = 20_000
"""Of one series. A longer episode gets a lower rate."""
MOST_MARKS = 500
_MODEL = "model.mjb.zst"
_PLOTTED = ("joint_states", "command", "wrench", "odom", "imu")
_HANDOVERS = {
    ("policy", "teleop"): "The operator took over.",
    ("teleop", "policy"): "The operator handed back.",
}


class Playback:
    """It reads the whole episode once, whatever its trim. Times are seconds from its start."""

    def __init__(self, path: Path) -> None:
        with Bag(path, trimmed=False) as bag:
            self._decoding = Decoding(bag)
            self._devices = bag.metadata["devices"]
            self._roles = bag.metadata["sync"]["topics"]
            self._start, end = bag.recorded_span()
            self._duration = (end - self._start) / SECOND
            self._period = max(1 / SERIES_RATE, self._duration / MOST_POINTS)
            self._rows: dict[str, list[list[float]]] = defaultdict(list)
            self._previous: dict[str, Message] = {}
            self._marks: list[dict[str, Any]] = []
            self._state = ""
            self._control = dict.fromkeys(self._devices, "")
            self._videos: dict[str, _Video] = {}
            self._previews = Previews()
            for message in bag.messages():
                self._add(message, bag)
            self._model = next((a.data for a in bag.attachments() if a.name == _MODEL), b"")
        self.series = self._encode_series()
        self._rows.clear()

    def image(self, camera: str, time: float) -> bytes:
        """The JPEG of what the camera had last shown by then."""
        video = self._videos.get(camera)
        frame = video.frame_at(time) if video else None
        if frame is None:
            raise InputError(f"{camera} has no image at {time:.2f} s.")
        return self._previews.encode(frame)

    def scene(self) -> bytes:
        try:
            compiled = inflate(zstandard.ZstdDecompressor().stream_reader(self._model))
            with quiet_mujoco():
                model = mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": compiled})
        except (ValueError, zstandard.ZstdError, mujoco.FatalError):
            raise InputError(
                "The model in this episode can't be loaded by this version of MuJoCo."
            ) from None
        return encode_scene(model, self._devices)

    def _add(self, message: Message, bag: Bag) -> None:
        topic = message.topic
        time = (message.stamp - self._start) / SECOND
        role = self._roles.get(topic, {})
        device = role.get("device", "")
        if device and not role["held"] and not topic.endswith("/tool_pose"):
            self._look_for_gap(message, device)
        if topic == SAFETY:
            self._add_status(self._decoding.sample(message))
        elif topic == f"/{OBJECTS.topic}":
            self._add_objects(self._decoding.sample(message), time)
        elif topic == f"/{device}/image_raw":
            if device not in self._videos:
                self._videos[device] = _Video(bag.channels[topic].type, self._previews)
            self._videos[device].add(message.data, time)
        elif device and topic.rpartition("/")[2] in _PLOTTED:
            self._add_sample(message, device, time)

    def _add_sample(self, message: Message, device: str, time: float) -> None:
        rows = self._rows[message.topic]
        is_due = not rows or time // self._period > rows[-1][0] // self._period
        if not is_due and not message.topic.endswith("/wrench"):
            return
        sample = self._decoding.sample(message)
        if isinstance(sample, JointCommand) and sample.mode != "dropped":
            self._look_for_handover(device, kind_of(sample.source), time)
        values = _values(sample, self._devices[device]["joints"])
        if values is None:
            return
        if is_due:
            rows.append([time, *values])
        elif math.hypot(*values[:3]) > math.hypot(*rows[-1][1:4]):  # a knock must not be missed
            rows[-1][1:] = values

    def _add_objects(self, sample: Transforms, time: float) -> None:
        for item in sample.transforms:
            rows = self._rows[f"/{OBJECTS.topic}/{item.child}"]
            if not rows or time - rows[-1][0] >= self._period:
                rows.append([time, *item.translation, *item.rotation])

    def _add_status(self, status: SafetyStatus) -> None:
        if status.state != self._state and status.state in STOPPED:
            since = (status.since + self._decoding.offset - self._start) / SECOND
            self._mark("stop", since, status.reason)
        self._state = status.state

    def _look_for_gap(self, message: Message, device: str) -> None:
        before = self._previous.get(message.topic)
        self._previous[message.topic] = message._replace(data=b"")
        if before is None or message.stamp < self._start:
            return
        time = (before.stamp - self._start) / SECOND
        gap = (message.stamp - before.stamp) / SECOND
        lost = message.sequence - before.sequence - 1
        if lost > 0:
            self._mark("drop", time, f"{device} lost {lost} of its samples.")
        elif gap > max(LONGEST_GAP, 3 / self._devices[device]["rate"]):
            self._mark("drop", time, f"{device} has a gap of {gap * 1000:.0f} ms.")

    def _look_for_handover(self, device: str, control: str, time: float) -> None:
        text = _HANDOVERS.get((self._control[device], control))
        self._control[device] = control
        is_repeat = any(m["text"] == text and time - m["time"] < 1 for m in self._marks[-3:])
        if text and not is_repeat:  # each device tells of the same one
            self._mark("take_over", time, text)

    def _mark(self, kind: str, time: float, text: str) -> None:
        if len(self._marks) < MOST_MARKS and time <= self._duration:
            self._marks.append({"kind": kind, "time": max(time, 0), "text": text})

    def _encode_series(self) -> bytes:
        """Each series is rows of a time and its values."""
        devices = [
            {
                "name": name,
                "kind": device["kind"],
                "joints": device["joints"],
                "slides": [joint.get("slides", False) for joint in device.get("model_joints", ())],
                "size": device["size"],
            }
            for name, device in self._devices.items()
        ]
        fingerprint = hashlib.sha256(self._model + msgspec.json.encode(devices)).hexdigest()
        return msgspec.json.encode(
            {
                "duration": self._duration,
                "devices": devices,
                "scene": fingerprint,
                "marks": self._marks,
                "series": {k: np.round(rows, 4).tolist() for k, rows in self._rows.items() if rows},
                "images": {name: video.times for name, video in self._videos.items()},
            }
        )


def _values(sample: Any, joints: list[str]) -> list[float] | None:
    if isinstance(sample, Wrench):
        return [*sample.force, *sample.torque]
    if isinstance(sample, Pose):
        return [*sample.position, *sample.orientation]
    if isinstance(sample, Imu):
        return list(sample.orientation)
    if isinstance(sample, JointState):
        return list(sample.position)
    if sample.mode == "dropped" or sample.position is None or set(sample.name) != set(joints):
        return None
    return [sample.position[sample.name.index(joint)] for joint in joints]


class _Video:
    """One camera's messages, in a temporary file, so that memory stays flat."""

    def __init__(self, type_name: str, previews: Previews) -> None:
        self._type = type_name
        self._previews = previews
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with this object
        self._spans: list[tuple[int, int]] = []
        self._keyframes: list[int] = []
        self._decoder = images.Decoder(images.JPEG if type_name == images.RAW else type_name)
        self._decoded = -1
        self._frame: Any = None
        self.times: list[float] = []

    def add(self, data: bytes, time: float) -> None:
        if self._type == images.RAW:  # as they are, they would fill the disk
            frame = images.Decoder(images.RAW).decode(data)
            if frame is None:
                return
            data = images.pack(images.JPEG, 0, "", self._previews.encode(frame))
        if self._type != images.VIDEO or images.is_keyframe(data):
            self._keyframes.append(len(self.times))
        if self._keyframes:
            self._spans.append((self._file.seek(0, io.SEEK_END), len(data)))
            self._file.write(data)
            self.times.append(round(time, 4))

    def frame_at(self, time: float) -> Any:
        """An `av.VideoFrame`, or None. Playing forward decodes each message once."""
        if not self.times:
            return None
        wanted = max(bisect.bisect_right(self.times, time) - 1, 0)
        keyframe = self._keyframes[bisect.bisect_right(self._keyframes, wanted) - 1]
        first = self._decoded + 1 if keyframe <= self._decoded <= wanted else keyframe
        for offset, length in self._spans[first : wanted + 1]:
            self._file.seek(offset)
            self._frame = self._decoder.decode(self._file.read(length))
        self._decoded = wanted
        return self._frame

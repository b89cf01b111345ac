"""A dataset's columns of numbers: each one's names, and how it is read from a frame."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.geometry.rotation_forms import from_form, to_form
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.recording.read.episode import Episode
from robot_io.recording.read.frames import Frame
from robot_io.station.spec.station import tool_site

ROTATION = "6d"
"""The form of tools' rotations. Unlike the shorter ones, it has no jumps for a policy to learn."""
POSE_NAMES = (*(f"position.{a}" for a in "xyz"), *(f"{c}_axis.{a}" for c in "xy" for a in "xyz"))


@dataclass(frozen=True)
class Row:
    """What a column is read from."""

    frame: Frame
    following: Frame
    """The next frame, or at the end the same."""
    first: float
    """The time of the episode's first row."""


@dataclass(frozen=True)
class Column:
    """One feature that is no video. Without `names`, it is a scalar."""

    names: Sequence[str] | None
    read: Callable[[Row], Any]
    devices: Sequence[str] = ()
    dtype: str = "float32"
    term: dict[str, Any] | None = None
    """What gives a policy the same values, if a manifest is to list it."""

    @property
    def declaration(self) -> dict[str, Any]:
        names = list(self.names) if self.names else None
        return {"dtype": self.dtype, "shape": [len(names) if names else 1], "names": names}


class Joints:
    """Some joints of a device, in the dataset's order and units: (value - offset) * scale."""

    def __init__(
        self,
        device: Device,
        names: Sequence[str],
        scaling: Sequence[tuple[float, float]],
        uncommanded: Sequence[str],
    ) -> None:
        self.device = device
        self.names = list(names)
        self._indexes = [device.joints.index(name) for name in names]
        self.scaling = [scaling[index] for index in self._indexes]
        self._offset, self._scale = np.array(self.scaling).T
        self._uncommanded = np.isin(device.joints, list(uncommanded))

    def scaled(self, position: Vector) -> Vector:
        return (position[self._indexes] - self._offset) * self._scale

    def state(self, row: Row) -> Vector:
        return self.scaled(row.frame[self.device.name].position)

    def measured(self, field: str, row: Row) -> Vector:
        """Its `velocity`, in the positions' units a second, or its `effort`, in SI units."""
        values = getattr(row.frame[self.device.name], field)
        if values is None:
            raise InputError(
                f"{self.device.name} has no {field} at {row.frame.time:.2f} s. "
                f"--omit observation.{field}.{self.device.name} leaves that feature out."
            )
        return values[self._indexes] * (self._scale if field == "velocity" else 1)

    def target(self, action: str, row: Row) -> Vector:
        """Of all the device's joints, in SI units.

        With no position commanded, it is what was sent, or else where the joint is. A joint that
        another tool's bag has no commands for gets the position that it reaches next.
        """
        device = row.frame[self.device.name]
        if device.sent and device.sent.mode == "effort":
            raise InputError(
                f"{self.device.name} was commanded by effort, and actions are positions."
            )
        following = row.following[self.device.name].position
        if action == "next":
            return following
        target = np.where(self._uncommanded, following, device.position)
        for command in (getattr(device, action), device.sent):
            if command and command.position is not None:
                return np.where(np.isfinite(command.position), command.position, target)
        return target


class Tools:
    """Where arms' tools are, for given joint positions."""

    def __init__(self, episode: Episode, devices: Sequence[Device]) -> None:
        import mujoco

        model = episode.model()
        if model is None:
            raise InputError(
                "A tool's pose needs the robot's model, and the bag has none for this MuJoCo. "
                "For another tool's bag, give --station."
            )
        self._model = model
        self._kinematics = mujoco.mj_kinematics
        self._data = mujoco.MjData(self._model)
        self._data.qpos = self._model.key_qpos[0]
        self._places = {
            device.name: [self._model.joint(joint).qposadr[0] for joint in device.joints]
            for device in devices
        }

    def pose(self, arm: Device, position: Vector, frame: Frame) -> Vector:
        """With the other devices, such as a lift under the arm, as the frame has them."""
        for name, places in self._places.items():
            self._data.qpos[places] = position if name == arm.name else frame[name].position
        self._kinematics(self._model, self._data)
        site = self._data.site(tool_site(arm))
        return np.concatenate([site.xpos, to_form(site.xmat.reshape(3, 3), ROTATION)])


def recorded_tool_pose(arm: str, row: Row) -> Vector:
    fields = row.frame[arm]
    if not hasattr(fields, "tool_position"):
        raise InputError(f"{arm} has no tool pose at {row.frame.time:.2f} s.")
    rotation = from_form(fields.tool_orientation, "quaternion")
    return np.concatenate([fields.tool_position, to_form(rotation, ROTATION)])


class ForceSamples:
    """A sensor's newest `count` samples at each frame, oldest first, with their times."""

    def __init__(self, device: str, count: int) -> None:
        self._device = device
        self._rows: deque[Vector] = deque(maxlen=count)
        self._count = count
        self._index = -1

    def wrenches(self, row: Row) -> Vector:
        return self._newest(row.frame)[:, 1:].ravel()

    def times(self, row: Row) -> Vector:
        return self._newest(row.frame)[:, 0] - row.first

    def _newest(self, frame: Frame) -> np.ndarray:
        sensor = frame[self._device]
        if not self._rows:  # until there are enough, the first is repeated
            at_frame = np.concatenate([[frame.time], sensor.force, sensor.torque])
            self._rows.extend(
                [sensor.samples[0] if len(sensor.samples) else at_frame] * self._count
            )
        if frame.index != self._index:
            self._index = frame.index
            self._rows.extend(sensor.samples)
        return np.array(self._rows)

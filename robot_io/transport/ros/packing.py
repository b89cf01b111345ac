"""The frequent samples straight to CDR, at a tenth of the cost of building ROS messages first.

Each gives the message that robot_io.transport.ros.messages would, and a test holds them to that.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import CameraInfo, Imu, JointState, Wrench
from robot_io.hal.status import SyncedFrame, ToolPose, Transforms
from robot_io.timing.clock import SECOND

_LITTLE_ENDIAN = b"\0\1\0\0"
_COUNT = struct.Struct("<I").pack
_TIME = struct.Struct("<iI").pack
_PADDING = [bytes(size) for size in range(8)]
_UNKNOWN_COVARIANCE = np.zeros(9)


@lru_cache(maxsize=1024)
def _text(text: str) -> bytes:
    data = text.encode()
    return _COUNT(len(data) + 1) + data + b"\0"


@lru_cache(maxsize=256)
def _texts(texts: tuple[str, ...]) -> bytes:
    data = _COUNT(len(texts))
    for text in texts:
        data += _PADDING[-len(data) % 4] + _text(text)
    return data


class Packer:
    """For one stream. `offset` turns monotonic time into ROS time, but zero stays zero."""

    def __init__(self, frame: str, offset: int) -> None:
        self._frame = _text(frame)
        self._offset = offset
        self._data = bytearray()

    def pack(self, sample: Any) -> bytes:
        self._data.clear()
        PACKED[type(sample)](self, sample)
        return _LITTLE_ENDIAN + self._data

    def _joint_state(self, state: JointState) -> None:
        self._add(4, self._time(state.stamp) + self._frame)
        self._add(4, _texts(tuple(state.name)))
        self._sequences(state.position, state.velocity, state.effort)

    def _joint_command(self, command: JointCommand) -> None:
        self._add(4, self._time(command.stamp) + self._frame)
        self._add(4, _texts(tuple(command.name)))
        self._sequences(command.position, command.velocity, command.effort, command.kp, command.kd)
        self._add(4, _text(command.source))
        values = command.period, command.takeover, command.release, command.sequence
        self._add(8, struct.pack("<d??6xQ", *values) + _text(command.mode))
        self._add(4, _texts(tuple(command.filters)))
        self._add(4, self._time(command.received))

    def _wrench(self, wrench: Wrench) -> None:
        self._stamped(wrench.stamp, wrench.force, wrench.torque)

    def _tool_pose(self, pose: ToolPose) -> None:
        self._stamped(pose.stamp, pose.position, pose.orientation)

    def _imu(self, imu: Imu) -> None:
        measured = imu.orientation, imu.angular_velocity, imu.linear_acceleration
        self._stamped(imu.stamp, *(a for values in measured for a in (values, _UNKNOWN_COVARIANCE)))

    def _camera_info(self, info: CameraInfo) -> None:
        self._add(4, self._time(info.stamp) + self._frame)
        self._add(4, _COUNT(info.height) + _COUNT(info.width) + _text("plumb_bob"))
        self._sequences(np.zeros(5) if info.distortion is None else info.distortion)
        fx, fy, cx, cy = info.intrinsics.tolist()
        k = (fx, 0, cx, 0, fy, cy, 0, 0, 1)
        r = (1, 0, 0, 0, 1, 0, 0, 0, 1)
        p = (fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0)
        self._add(8, struct.pack("<30d25x", *k, *r, *p))  # no binning, no region of interest

    def _synced_frame(self, frame: SyncedFrame) -> None:
        self._add(4, self._time(frame.stamp) + self._frame)
        self._add(8, struct.pack("<QI", frame.index, len(frame.streams)))
        for part in frame.streams:
            self._add(4, _text(part.topic))
            self._add(4, self._time(part.stamp))
            self._add(8, struct.pack("<Qd??", part.sequence, part.skew, part.stale, part.repeated))
            self._sequences(part.values)

    def _transforms(self, tree: Transforms) -> None:
        self._add(4, _COUNT(len(tree.transforms)))
        for transform in tree.transforms:
            self._add(4, self._time(tree.stamp) + _text(transform.parent))
            self._add(4, _text(transform.child))
            self._add(8, struct.pack("<7d", *transform.translation, *transform.rotation))

    def _stamped(self, stamp: int, *arrays: Vector) -> None:
        self._add(4, self._time(stamp) + self._frame)
        self._add(8, np.concatenate(arrays, dtype="<f8").tobytes())

    def _sequences(self, *arrays: Vector | None) -> None:
        for values in arrays:
            self._add(4, _COUNT(count := 0 if values is None else len(values)))
            if count:
                self._add(8, np.asarray(values, "<f8").tobytes())

    def _time(self, stamp: int) -> bytes:
        return _TIME(*divmod(stamp + self._offset if stamp else 0, SECOND))

    def _add(self, alignment: int, part: bytes) -> None:
        data = self._data
        data += _PADDING[-len(data) % alignment]
        data += part


PACKED: dict[type, Callable[[Packer, Any], None]] = {
    JointState: Packer._joint_state,
    JointCommand: Packer._joint_command,
    Wrench: Packer._wrench,
    ToolPose: Packer._tool_pose,
    Imu: Packer._imu,
    CameraInfo: Packer._camera_info,
    SyncedFrame: Packer._synced_frame,
    Transforms: Packer._transforms,
}

"""The frequent samples straight to CDR, at a tenth of the cost of building ROS messages first.

Each gives the message that robot_io.transport.ros.messages would, and a test holds them to that.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import CameraInfo, Imu, JointState, Wrench
from robot_io.hal.status import SyncedFrame, ToolPose, Transforms
from robot_io.transport.ros.cdr_writer import CdrWriter

_UNKNOWN_COVARIANCE = np.zeros(9)


class Packer(CdrWriter):
    """For one stream. `offset` turns monotonic time into ROS time, but zero stays zero."""

    def __init__(self, frame: str, offset: int) -> None:
        super().__init__()
        self._frame = frame
        self._offset = offset

    def pack(self, sample: Any) -> bytes:
        self._data.clear()  # the last may have raised half way
        PACKED[type(sample)](self, sample)
        return self.finish()

    def _joint_state(self, state: JointState) -> None:
        self.header(self._ros_time(state.stamp), self._frame)
        self.texts(tuple(state.name))
        self.doubles(state.position, state.velocity, state.effort)

    def _joint_command(self, command: JointCommand) -> None:
        self.header(self._ros_time(command.stamp), self._frame)
        self.texts(tuple(command.name))
        self.doubles(command.position, command.velocity, command.effort, command.kp, command.kd)
        self.text(command.source)
        values = command.period, command.takeover, command.release, command.sequence
        self.add(8, struct.pack("<d??6xQ", *values))
        self.text(command.mode)
        self.texts(tuple(command.filters))
        self.time(self._ros_time(command.received))

    def _wrench(self, wrench: Wrench) -> None:
        self._stamped(wrench.stamp, wrench.force, wrench.torque)

    def _tool_pose(self, pose: ToolPose) -> None:
        self._stamped(pose.stamp, pose.position, pose.orientation)

    def _imu(self, imu: Imu) -> None:
        self._stamped(
            imu.stamp,
            imu.orientation,
            _UNKNOWN_COVARIANCE,
            imu.angular_velocity,
            _UNKNOWN_COVARIANCE,
            imu.linear_acceleration,
            _UNKNOWN_COVARIANCE,
        )

    def _camera_info(self, info: CameraInfo) -> None:
        self.header(self._ros_time(info.stamp), self._frame)
        self.add(4, struct.pack("<II", info.height, info.width))
        self.text(info.distortion_model)
        self.doubles(np.zeros(5) if info.distortion is None else info.distortion)
        fx, fy, cx, cy = info.intrinsics.tolist()
        k = (fx, 0, cx, 0, fy, cy, 0, 0, 1)
        r = (1, 0, 0, 0, 1, 0, 0, 0, 1)
        p = (fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0)
        self.add(8, struct.pack("<30d25x", *k, *r, *p))  # no binning, no region of interest

    def _synced_frame(self, frame: SyncedFrame) -> None:
        self.header(self._ros_time(frame.stamp), self._frame)
        self.add(8, struct.pack("<QI", frame.index, len(frame.streams)))
        for part in frame.streams:
            self.text(part.topic)
            self.time(self._ros_time(part.stamp))
            self.add(8, struct.pack("<Qd??", part.sequence, part.skew, part.stale, part.repeated))
            self.doubles(part.values)

    def _transforms(self, tree: Transforms) -> None:
        time = self._ros_time(tree.stamp)
        self.count(len(tree.transforms))
        for transform in tree.transforms:
            self.header(time, transform.parent)
            self.text(transform.child)
            self.add(8, struct.pack("<7d", *transform.translation, *transform.rotation))

    def _stamped(self, stamp: int, *arrays: Vector) -> None:
        self.header(self._ros_time(stamp), self._frame)
        self.add(8, np.concatenate(arrays, dtype="<f8").tobytes())

    def _ros_time(self, stamp: int) -> int:
        return stamp + self._offset if stamp else 0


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

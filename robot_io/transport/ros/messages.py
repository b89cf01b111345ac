"""Samples to ROS messages and back. Each type has one class, with both directions side by side."""

import array
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar

import msgspec
import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs import msg as diagnostic
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from robot_io_msgs import msg as ours
from sensor_msgs import msg as sensor
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robot_io.hal import commands, samples, status
from robot_io.timing.clock import SECOND
from robot_io.transport.ros import cdr
from robot_io.transport.streams import Stream

Fields = dict[str, Any]
_OF_ANY_COMMAND = ("source", "period", "takeover", "release", "sequence")


def _doubles(values: np.ndarray | None) -> array.array:
    # rclpy checks anything but an array.array element by element.
    return array.array("d", b"" if values is None else values.astype(np.float64).tobytes())


def _vector(values: Sequence[float]) -> np.ndarray | None:
    return np.array(values, np.float64) if len(values) else None


def _set_axes(target: Any, values: Sequence[float]) -> None:
    for axis, value in zip("xyzw", values, strict=False):
        setattr(target, axis, float(value))


def _axes(source: Any) -> tuple[float, ...]:
    return tuple(getattr(source, axis) for axis in source.get_fields_and_field_types())


class Converter:
    """`offset` turns monotonic time into ROS time. A stamp of zero stays zero: it means now."""

    message_type: ClassVar[Any]
    arrays: ClassVar[tuple[str, ...]] = ()
    """Fields that are float64[] of the same name."""
    axes: ClassVar[dict[str, str]] = {}
    """Fields that are the x, y, z and perhaps w at a path in the message."""
    same: ClassVar[tuple[str, ...]] = ()
    """Fields that need no conversion."""

    def __init__(self, stream: Stream, offset: int) -> None:
        self.stream = stream
        self._offset = offset

    def to_message(self, sample: Any) -> Any:
        message = self.message_type()
        if hasattr(message, "header"):
            message.header.stamp = self.time(sample.stamp)
            message.header.frame_id = self.stream.frame
        for name in self.arrays:
            setattr(message, name, _doubles(getattr(sample, name)))
        for name, path in self.axes.items():
            _set_axes(attrgetter(path)(message), getattr(sample, name))
        for name in self.same:
            setattr(message, name, getattr(sample, name))
        self.write(sample, message)
        return message

    def from_message(self, message: Any) -> Any:
        fields: Fields = {name: _vector(getattr(message, name)) for name in self.arrays}
        fields |= {
            name: np.array(_axes(attrgetter(path)(message))) for name, path in self.axes.items()
        }
        for name in self.same:
            value = getattr(message, name)
            fields[name] = tuple(value) if isinstance(value, list | array.array) else value
        fields["stamp"] = self.stamp(message.header.stamp) if hasattr(message, "header") else 0
        return self.stream.type(**fields | self.read(message))

    def write(self, sample: Any, message: Any) -> None:
        """Sets the message's other fields."""

    def read(self, message: Any) -> Fields:
        """The sample's other fields."""
        return {}

    def time(self, stamp: int) -> Time:
        seconds, nanoseconds = divmod(stamp + self._offset if stamp else 0, SECOND)
        return Time(sec=seconds, nanosec=nanoseconds)

    def stamp(self, time: Time) -> int:
        total = time.sec * SECOND + time.nanosec
        return total - self._offset if total else 0


class _JointState(Converter):
    """sensor_msgs/JointState."""

    message_type = sensor.JointState
    arrays = ("position", "velocity", "effort")
    same = ("name",)


class _Image(Converter):
    """sensor_msgs/Image, in RGB."""

    message_type = sensor.Image
    field = "image"
    encoding = "rgb8"
    dtype = "u1"
    channels: tuple[int, ...] = (3,)

    def write(self, sample: Any, message: Any) -> None:
        pixels = getattr(sample, self.field)
        message.height, message.width = pixels.shape[:2]
        message.encoding = self.encoding
        message.step = pixels.nbytes // len(pixels)
        message.data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))

    def read(self, message: Any) -> Fields:
        pixels = np.frombuffer(message.data, self.dtype)
        return {self.field: pixels.reshape(message.height, message.width, *self.channels)}


class _Depth(_Image):
    """sensor_msgs/Image, in metres."""

    field = "depth"
    encoding = "32FC1"
    dtype = "<f4"
    channels = ()


class _CameraInfo(Converter):
    """sensor_msgs/CameraInfo, with no binning and no region of interest."""

    message_type = sensor.CameraInfo
    same = ("width", "height", "distortion_model")

    def write(self, sample: samples.CameraInfo, message: Any) -> None:
        fx, fy, cx, cy = sample.intrinsics
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
        message.d = _doubles(np.zeros(5) if sample.distortion is None else sample.distortion)
        message.k = matrix.ravel()
        message.r = np.eye(3).ravel()
        message.p = np.hstack([matrix, np.zeros((3, 1))]).ravel()

    def read(self, message: Any) -> Fields:
        is_pinhole = message.distortion_model == "plumb_bob" and not any(message.d)
        distortion = None if is_pinhole else _vector(message.d)
        return {"intrinsics": np.array(message.k)[[0, 4, 2, 5]], "distortion": distortion}


class _Wrench(Converter):
    """geometry_msgs/WrenchStamped."""

    message_type = geometry.WrenchStamped
    axes: ClassVar = {"force": "wrench.force", "torque": "wrench.torque"}


class _Imu(Converter):
    """sensor_msgs/Imu."""

    message_type = sensor.Imu
    axes: ClassVar = {n: n for n in ("orientation", "angular_velocity", "linear_acceleration")}


class _Pose(Converter):
    """nav_msgs/Odometry."""

    message_type = Odometry
    axes: ClassVar = {
        "position": "pose.pose.position",
        "orientation": "pose.pose.orientation",
        "linear_velocity": "twist.twist.linear",
        "angular_velocity": "twist.twist.angular",
    }

    def write(self, sample: samples.Pose, message: Any) -> None:
        message.header.frame_id = "world"
        message.child_frame_id = self.stream.frame


class _Joy(Converter):
    """sensor_msgs/Joy."""

    message_type = sensor.Joy
    same = ("buttons",)

    def write(self, sample: samples.Joy, message: Any) -> None:
        message.axes = sample.axes.tolist()

    def read(self, message: Any) -> Fields:
        return {"axes": np.array(message.axes, np.float64)}


class _Twist(Converter):
    """geometry_msgs/Twist."""

    message_type = geometry.Twist
    axes: ClassVar = {"linear": "linear", "angular": "angular"}


class _JointCommand(Converter):
    """robot_io_msgs/JointCommand."""

    message_type = ours.JointCommand
    arrays = commands.ARRAYS
    same = ("name", "mode", "filters", *_OF_ANY_COMMAND)

    def write(self, sample: commands.JointCommand, message: Any) -> None:
        if sample.received:
            message.received = self.time(sample.received)

    def read(self, message: Any) -> Fields:
        source = message.source[:60]
        if not source and self.stream.is_input:
            source = "ros"
        return {"source": source, "received": self.stamp(message.received)}


class _ToolCommand(Converter):
    """robot_io_msgs/ToolCommand."""

    message_type = ours.ToolCommand
    arrays = ("position", "orientation", "force")
    same = ("relative_to", "frame", "compliant", *_OF_ANY_COMMAND)

    def read(self, message: Any) -> Fields:
        return {"source": message.source[:60] or "ros"}


class _ToolPose(Converter):
    """geometry_msgs/PoseStamped."""

    message_type = geometry.PoseStamped
    axes: ClassVar = {"position": "pose.position", "orientation": "pose.orientation"}


class _Trajectory(Converter):
    """trajectory_msgs/JointTrajectory, which has no field for the source."""

    message_type = JointTrajectory

    def write(self, sample: commands.Trajectory, message: Any) -> None:
        message.joint_names = list(sample.name)
        for waypoint in sample.points:
            point = JointTrajectoryPoint(
                positions=_doubles(waypoint.position),
                velocities=_doubles(waypoint.velocity),
                accelerations=_doubles(waypoint.acceleration),
            )
            seconds, nanoseconds = divmod(round(waypoint.time * SECOND), SECOND)
            point.time_from_start.sec = seconds
            point.time_from_start.nanosec = nanoseconds
            message.points.append(point)

    def read(self, message: Any) -> Fields:
        points = [
            commands.Waypoint(
                point.time_from_start.sec + point.time_from_start.nanosec / SECOND,
                _vector(point.positions),
                _vector(point.velocities),
                _vector(point.accelerations),
            )
            for point in message.points
        ]
        return {"name": tuple(message.joint_names), "points": points, "source": "ros"}


class _SafetyStatus(Converter):
    """robot_io_msgs/SafetyStatus."""

    message_type = ours.SafetyStatus
    same = ("state", "reason", "cause", "warnings")
    _DEVICE = ("name", "owner", "problem", "rate", "missed_ticks", "last_drop", "frozen")

    def write(self, sample: status.SafetyStatus, message: Any) -> None:
        message.since = self.time(sample.since)
        message.interventions = [
            ours.Intervention(**msgspec.structs.asdict(i)) for i in sample.interventions
        ]
        message.devices = [
            ours.DeviceStatus(
                drop_causes=list(device.dropped),
                drop_counts=list(device.dropped.values()),
                goal=ours.GoalStatus(
                    **(msgspec.structs.asdict(device.goal) if device.goal else {})
                ),
                **{name: getattr(device, name) for name in self._DEVICE},
            )
            for device in sample.devices
        ]

    def read(self, message: Any) -> Fields:
        devices = (
            status.DeviceStatus(
                dropped=dict(zip(device.drop_causes, device.drop_counts, strict=False)),
                goal=self._goal(device.goal),
                **{name: getattr(device, name) for name in self._DEVICE},
            )
            for device in message.devices
        )
        values = attrgetter(*status.Intervention.__struct_fields__)
        return {
            "since": self.stamp(message.since),
            "devices": tuple(devices),
            "interventions": tuple(status.Intervention(*values(i)) for i in message.interventions),
        }

    @staticmethod
    def _goal(goal: Any) -> status.GoalStatus | None:
        if not goal.state:
            return None
        fields = status.GoalStatus.__struct_fields__
        return status.GoalStatus(**{name: getattr(goal, name) for name in fields})


class _SyncedFrame(Converter):
    """robot_io_msgs/SyncedFrame."""

    message_type = ours.SyncedFrame
    same = ("index",)
    _STREAM = ("topic", "sequence", "skew", "stale", "repeated")

    def write(self, sample: status.SyncedFrame, message: Any) -> None:
        message.streams = [
            ours.AlignedStream(
                stamp=self.time(part.stamp),
                values=_doubles(part.values),
                **{name: getattr(part, name) for name in self._STREAM},
            )
            for part in sample.streams
        ]

    def read(self, message: Any) -> Fields:
        parts = [
            status.AlignedStream(
                stamp=self.stamp(part.stamp),
                values=_vector(part.values),
                **{name: getattr(part, name) for name in self._STREAM},
            )
            for part in message.streams
        ]
        return {"streams": parts}


class _Transforms(Converter):
    """tf2_msgs/TFMessage."""

    message_type = TFMessage

    def write(self, sample: status.Transforms, message: Any) -> None:
        time = self.time(sample.stamp)
        for transform in sample.transforms:
            item = geometry.TransformStamped(child_frame_id=transform.child)
            item.header.stamp = time
            item.header.frame_id = transform.parent
            _set_axes(item.transform.translation, transform.translation)
            _set_axes(item.transform.rotation, transform.rotation)
            message.transforms.append(item)

    def read(self, message: Any) -> Fields:
        transforms = (
            status.Transform(
                item.header.frame_id,
                item.child_frame_id,
                _axes(item.transform.translation),
                _axes(item.transform.rotation),
            )
            for item in message.transforms
        )
        stamp = self.stamp(message.transforms[0].header.stamp) if message.transforms else 0
        return {"stamp": stamp, "transforms": tuple(transforms)}


class _Diagnostics(Converter):
    """diagnostic_msgs/DiagnosticArray."""

    message_type = diagnostic.DiagnosticArray

    def write(self, sample: status.Diagnostics, message: Any) -> None:
        message.status = [
            diagnostic.DiagnosticStatus(
                name=entry.name,
                level=bytes([entry.level]),
                message=entry.message,
                values=[diagnostic.KeyValue(key=k, value=v) for k, v in entry.values.items()],
            )
            for entry in sample.entries
        ]

    def read(self, message: Any) -> Fields:
        entries = [
            status.Diagnostic(s.name, s.level[0], s.message, {v.key: v.value for v in s.values})
            for s in message.status
        ]
        return {"entries": entries}


_CONVERTERS: dict[type, type[Converter]] = {
    samples.JointState: _JointState,
    samples.Image: _Image,
    samples.Depth: _Depth,
    samples.CameraInfo: _CameraInfo,
    samples.Wrench: _Wrench,
    samples.Imu: _Imu,
    samples.Pose: _Pose,
    samples.Joy: _Joy,
    commands.Twist: _Twist,
    commands.JointCommand: _JointCommand,
    commands.ToolCommand: _ToolCommand,
    status.ToolPose: _ToolPose,
    commands.Trajectory: _Trajectory,
    status.SafetyStatus: _SafetyStatus,
    status.SyncedFrame: _SyncedFrame,
    status.Transforms: _Transforms,
    status.Diagnostics: _Diagnostics,
}


SAMPLE_TYPES = {
    cdr.type_name(converter.message_type): kind
    for kind, converter in _CONVERTERS.items()
    if converter is not _Depth
}
"""By the name of their ROS type. Depth shares its type with colour."""


def converter_for(stream: Stream, offset: int) -> Converter:
    return _CONVERTERS[stream.type](stream, offset)

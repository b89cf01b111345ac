"""What other people's ROS messages hold, told by their fields so that custom types work too."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import av
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import CameraInfo, Depth, Image, Imu, Pose, Sample, Wrench
from robot_io.recording.format import images
from robot_io.recording.read.foreign.mapping import Source
from robot_io.timing.clock import SECOND
from robot_io.transport.ros import pixels

_VIDEO_FORMATS = ("h264", "h265", "vp9", "av1")


class Joints(NamedTuple):
    """Measured or commanded. `names` is empty if the message has none."""

    names: tuple[str, ...]
    position: Vector
    velocity: Vector | None = None
    effort: Vector | None = None
    after: int = 0
    """For a trajectory's point, the nanoseconds from its start."""


def stamp_of(message: Any) -> int:
    """Zero if it has none."""
    message = getattr(getattr(message, "goal", None), "trajectory", message)
    stamp = getattr(getattr(message, "header", None), "stamp", getattr(message, "timestamp", None))
    return _nanoseconds(stamp) if hasattr(stamp, "nanosec") else 0


def state_of(message: Any) -> Joints:
    """Raises AttributeError or TypeError for a type that holds no joints, as does `targets_of`."""
    if hasattr(message, "joint_names") and not hasattr(message, "position"):
        return _controllers_point(message, ("feedback", "actual"))
    if not hasattr(message, "position"):
        if (
            isinstance(message.data, str)
            or hasattr(message, "encoding")
            or hasattr(message, "format")
        ):
            raise TypeError
        return Joints((), _numbers(message.data))
    position = _numbers(message.position)
    names = getattr(message, "name", getattr(message, "joint_names", ()))
    velocity = _optional(getattr(message, "velocity", ()), position)
    effort = _optional(getattr(message, "effort", ()), position)
    return Joints((names,) if isinstance(names, str) else tuple(names), position, velocity, effort)


def targets_of(message: Any) -> list[Joints]:
    """The positions that a command asks for: one, a trajectory's, or none."""
    goal = getattr(message, "goal", None)  # a ROS 1 action's
    message = getattr(goal, "trajectory", getattr(goal, "command", message))
    if hasattr(message, "points"):
        targets = [_point(message.joint_names, point) for point in message.points]
    elif hasattr(message, "reference") or hasattr(message, "desired"):
        targets = [_controllers_point(message, ("reference", "desired"))]
    elif getattr(message, "mode", "") == "dropped":  # one of our own, which safety refused
        targets = []
    else:
        targets = [state_of(message)]
    return [target for target in targets if is_usable(target)]


def is_usable(joints: Joints) -> bool:
    fits = len(joints.names) in (0, len(joints.position))
    return fits and bool(np.isfinite(joints.position).any())


class SensorReader:
    """Makes samples of one topic's messages. Video must be given every message, in order."""

    def __init__(self, source: Source) -> None:
        self._read = getattr(self, f"_{source.role}")
        self._rectified = source.rectified
        self._video = images.PacketDecoder()

    def sample(self, message: Any, stamp: int) -> Sample | None:
        """None for a message that yields none. Raises ValueError for one that never could."""
        try:
            return self._read(message, stamp)
        except (AttributeError, TypeError):
            raise ValueError("has a type that does not fit") from None

    def _camera(self, message: Any, stamp: int) -> Image | None:
        frame: Any
        if getattr(message, "format", "") in _VIDEO_FORMATS:
            frame = self._video.decode(message.format, message.data.tobytes())
        else:
            frame = av.VideoFrame.from_ndarray(pixels.rgb_of(message), "rgb24")
        return frame and Image(stamp=stamp, image=frame)

    def _depth(self, message: Any, stamp: int) -> Depth:
        return Depth(stamp=stamp, depth=pixels.depth_of(message))

    def _camera_info(self, message: Any, stamp: int) -> CameraInfo:
        fields = {name.lower(): value for name, value in vars(message).items()}  # ROS 1 has K
        calibration = pixels.calibration_of(SimpleNamespace(**fields), self._rectified)
        calibration.stamp = stamp
        return calibration

    def _wrench(self, message: Any, stamp: int) -> Wrench:
        wrench = getattr(message, "wrench", message)
        return Wrench(stamp=stamp, force=_axes(wrench.force), torque=_axes(wrench.torque))

    def _imu(self, message: Any, stamp: int) -> Imu:
        return Imu(
            stamp=stamp,
            orientation=_axes(message.orientation, "xyzw"),
            angular_velocity=_axes(message.angular_velocity),
            linear_acceleration=_axes(message.linear_acceleration),
        )

    def _pose(self, message: Any, stamp: int) -> Pose:
        pose = message
        while hasattr(pose, "pose"):
            pose = pose.pose
        twist = message.twist.twist if has_velocity(message) else None
        unknown = np.full(3, np.nan)
        return Pose(
            stamp=stamp,
            position=_axes(pose.position),
            orientation=_axes(pose.orientation, "xyzw"),
            linear_velocity=_axes(twist.linear) if twist else unknown,
            angular_velocity=_axes(twist.angular) if twist else unknown,
        )


def has_velocity(pose_message: Any) -> bool:
    return hasattr(pose_message, "twist")


def _nanoseconds(time: Any) -> int:
    return time.sec * SECOND + time.nanosec


def _axes(vector: Any, axes: str = "xyz") -> Vector:
    return np.array([getattr(vector, axis) for axis in axes], float)


def _numbers(values: Any) -> Vector:
    return np.array(values, float).reshape(-1)


def _optional(values: Any, position: Vector) -> Vector | None:
    numbers = _numbers(values)
    return numbers if len(numbers) == len(position) else None


def _point(names: list[str], point: Any) -> Joints:
    position = _numbers(point.positions)
    velocity = _optional(point.velocities, position)
    effort = _optional(point.effort, position)
    return Joints(tuple(names), position, velocity, effort, _nanoseconds(point.time_from_start))


def _controllers_point(message: Any, fields: tuple[str, str]) -> Joints:
    """A trajectory controller's state has had two names for each point, and for a while both."""
    points = [getattr(message, field) for field in fields if hasattr(message, field)]
    if not points:
        raise TypeError
    return _point(message.joint_names, max(points, key=lambda point: len(point.positions)))

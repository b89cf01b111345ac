"""What devices measure."""

import numpy as np
from msgspec import Struct

from robot_io.geometry.vector import Vector


class Sample(Struct, kw_only=True, eq=False):
    """The base of everything that travels on a stream."""

    stamp: int
    """When it was captured."""
    sequence: int = 0
    """Counts from 1 on each stream, so that a gap shows a loss. Set when it is published."""


class JointState(Sample, kw_only=True):
    """In the order of the device's joints. What a device can't measure is None, never zero."""

    name: tuple[str, ...]
    position: Vector
    velocity: Vector | None = None
    effort: Vector | None = None
    target: Vector | None = None
    """The position that a powered device is holding. Enabling resumes from it, with no sag."""
    temperature: Vector | None = None
    """Degrees Celsius."""
    fault: str = ""
    """The device's own report of a fault, for as long as it lasts."""


class Image(Sample, kw_only=True):
    """One colour image from a camera."""

    image: np.ndarray
    """RGB, uint8, (height, width, 3)."""


class Depth(Sample, kw_only=True):
    """One depth image, with the same pixels and stamp as its colour image."""

    depth: np.ndarray
    """Metres along the optical axis, float32, (height, width); NaN where unknown."""


class CameraInfo(Sample, kw_only=True):
    """A camera's pinhole model, as in ROS."""

    width: int
    height: int
    intrinsics: Vector
    """fx, fy, cx, cy, in pixels; zeros, as in ROS, if the camera is not calibrated."""
    distortion: Vector | None = None
    distortion_model: str = "plumb_bob"
    """As ROS names it. `distortion` is k1, k2, p1, p2, k3 for `plumb_bob`; those, and then k4, k5,
    k6 and perhaps more in OpenCV's order, for `rational_polynomial`; and k1 to k4 of OpenCV's
    fisheye model for `equidistant`."""


class Wrench(Sample, kw_only=True):
    """What the world exerts on the tool. A driver gives it in the sensor's frame."""

    force: Vector
    torque: Vector
    saturated: bool = False
    """The load is past the sensor's range, and so more than it shows."""


class Imu(Sample, kw_only=True):
    """Rates are in the sensor's frame. At rest, the acceleration is 9.81 m/s² upward."""

    orientation: Vector
    angular_velocity: Vector
    linear_acceleration: Vector


class Pose(Sample, kw_only=True):
    """The pose is in the world's frame, the velocities in the device's own."""

    position: Vector
    orientation: Vector
    linear_velocity: Vector
    angular_velocity: Vector


class Joy(Sample, kw_only=True):
    """An input's axes, from -1 to 1, and its buttons, 0 or 1."""

    axes: Vector
    buttons: tuple[int, ...]

"""The hardware interface: all that a driver needs. Public.

Units are SI, frames follow REP 103, quaternions are xyzw, and times are nanoseconds of the
host's monotonic clock.
"""

from robot_io.errors import DeviceError
from robot_io.hal.device import Device, End, JointLimits, ModelJoint
from robot_io.hal.device_clock import DeviceClock
from robot_io.hal.driver import Connection, Driver, Identity, Report, Review, Setpoint
from robot_io.hal.samples import (
    CameraInfo,
    Depth,
    Image,
    Imu,
    JointState,
    Joy,
    Pose,
    Sample,
    Wrench,
)
from robot_io.hal.servo import ServoLaw

__all__ = [
    "CameraInfo",
    "Connection",
    "Depth",
    "Device",
    "DeviceClock",
    "DeviceError",
    "Driver",
    "End",
    "Identity",
    "Image",
    "Imu",
    "JointLimits",
    "JointState",
    "Joy",
    "ModelJoint",
    "Pose",
    "Report",
    "Review",
    "Sample",
    "ServoLaw",
    "Setpoint",
    "Wrench",
]

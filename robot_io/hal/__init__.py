"""The hardware interface: all that a driver needs. Public.

Units are SI, frames follow REP 103, quaternions are xyzw, and times are nanoseconds of the
host's monotonic clock.
"""

from robot_io.errors import DeviceError, InputError, suggest
from robot_io.files.text import read_text
from robot_io.geometry.quaternions import to_local, xyzw
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device, End, JointLimits, ModelJoint
from robot_io.hal.device_clock import DeviceClock
from robot_io.hal.driver import (
    MODES,
    Connection,
    Driver,
    Identity,
    Mode,
    Remote,
    Report,
    Review,
    Setpoint,
    Stop,
)
from robot_io.hal.extras import require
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
from robot_io.hal.wire_log import tap_can, wire_log_of
from robot_io.ipc.loopback import new_sockets_for, new_sockets_on_loopback
from robot_io.timing import clock
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import raise_threads_below, yield_to_control
from robot_io.timing.rate import Rate

__all__ = [
    "MODES",
    "SECOND",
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
    "InputError",
    "JointLimits",
    "JointState",
    "Joy",
    "Mode",
    "ModelJoint",
    "Pose",
    "Rate",
    "Remote",
    "Report",
    "Review",
    "Sample",
    "ServoLaw",
    "Setpoint",
    "Stop",
    "Vector",
    "Wrench",
    "clock",
    "new_sockets_for",
    "new_sockets_on_loopback",
    "raise_threads_below",
    "read_text",
    "require",
    "suggest",
    "tap_can",
    "to_local",
    "wire_log_of",
    "xyzw",
    "yield_to_control",
]

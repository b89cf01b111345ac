"""What the writer makes, a strict reader of someone else's reads back."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from nav_msgs.msg import Odometry
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy

from robot_io.transport.ros import cdr

STORE = get_typestore(Stores.ROS2_JAZZY)
STATUS = DiagnosticStatus(level=b"\2", name="é", values=[KeyValue(key="k", value="腕")])


@pytest.mark.parametrize(
    "message",
    [
        JointState(name=["a", "bcd"], velocity=[1.5]),
        Joy(axes=[0.5], buttons=[1, -2]),
        Image(width=3, encoding="mono8", is_bigendian=1, step=3, data=b"abc"),
        CameraInfo(k=np.arange(9.0), binning_y=2),
        Odometry(child_frame_id="base"),
        DiagnosticArray(status=[STATUS, STATUS]),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_has_the_bytes_that_rosbags_would_write(message):
    data = cdr.serialize(message)
    name = cdr.type_name(type(message))
    assert bytes(STORE.serialize_cdr(STORE.deserialize_cdr(data, name), name)) == data
    assert cdr.deserialize(data, type(message)) == message

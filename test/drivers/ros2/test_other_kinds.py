"""The other kinds of ros2 device."""

from importlib.util import find_spec

import pytest
from ros2_robot import ROBOT

from robot_io.conformance import Conformance

pytestmark = [pytest.mark.realtime, pytest.mark.long]

SENSOR = "extends: so101\ndevices: {sensor: {kind: %s, mount: {link: gripper_link}, hardware: %s}}"


class TestForwardController(Conformance):
    station = ROBOT % ("/forward/commands", "arm")
    device = "arm"


@pytest.mark.skipif(
    not (find_spec("control_msgs") and find_spec("controller_manager_msgs")),
    reason="only a ROS installation has control_msgs and controller_manager_msgs",
)
class TestGripperAction(Conformance):
    GRIPPER = "{connection: arm, command: /hand/gripper_cmd, controller_manager: /manager}"
    station = ROBOT % ("/forward/commands", GRIPPER)
    device = "gripper"


class TestForceTorque(Conformance):
    station = SENSOR % ("force_torque", "{driver: ros2}")
    device = "sensor"


class TestImu(Conformance):
    station = SENSOR % ("imu", "{driver: ros2}")
    device = "sensor"


class TestPose(Conformance):
    station = SENSOR % ("pose", "{driver: ros2}")
    device = "sensor"


class TestLeader(Conformance):
    station = "extends: so101\ndevices: {leader: {hardware: {driver: ros2}}}"
    device = "leader"

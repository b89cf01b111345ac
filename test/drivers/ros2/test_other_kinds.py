"""The other kinds of ros2 device."""

from importlib.util import find_spec

import pytest
from ros2_robot import ROBOT

from robot_io.conformance import Conformance

pytestmark = [pytest.mark.realtime, pytest.mark.long]

SENSOR = "extends: so101\ndevices: {sensor: {kind: %s, mount: {link: gripper_link}, hardware: %s}}"


class TestForwardController(Conformance):
    station, device = ROBOT % ("/forward/commands", "arm"), "arm"


@pytest.mark.skipif(
    not (find_spec("control_msgs") and find_spec("controller_manager_msgs")),
    reason="only a ROS installation has control_msgs and controller_manager_msgs",
)
class TestGripperAction(Conformance):
    GRIPPER = "{connection: arm, command: /hand/gripper_cmd, controller_manager: /manager}"
    station, device = ROBOT % ("/forward/commands", GRIPPER), "gripper"


class TestForceTorque(Conformance):
    station, device = SENSOR % ("force_torque", "{driver: ros2}"), "sensor"


class TestImu(Conformance):
    station, device = SENSOR % ("imu", "{driver: ros2}"), "sensor"


class TestPose(Conformance):
    station, device = SENSOR % ("pose", "{driver: ros2}"), "sensor"


class TestLeader(Conformance):
    station, device = "extends: so101\ndevices: {leader: {hardware: {driver: ros2}}}", "leader"

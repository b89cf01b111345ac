import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime

ROBOT = """
extends: so101
devices:
  arm: {servo: null, hardware: {driver: ros2, topic: /joint_states, command: %s}}
  gripper: {servo: null, hardware: %s}
"""


class TestTrajectoryController(Conformance):
    station, device = ROBOT % ("/arm_controller/joint_trajectory", "arm"), "arm"


class TestCamera(Conformance):
    station = """
    extends: so101
    devices:
      wrist: {size: [160, 120], depth: true, hardware: {driver: ros2, camera_info: /info}}
    """
    device, tolerance = "wrist", 2.5

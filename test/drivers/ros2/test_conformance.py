import pytest
from ros2_robot import ROBOT

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime


class TestTrajectoryController(Conformance):
    station = ROBOT % ("/arm_controller/joint_trajectory", "arm")
    device = "arm"


class TestCamera(Conformance):
    station = """
    extends: so101
    devices:
      wrist: {size: [160, 120], depth: true, hardware: {driver: ros2, camera_info: /info}}
    """
    device = "wrist"
    tolerance = 2.5

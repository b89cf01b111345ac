import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime


class TestPiper(Conformance):
    station, device = "extends: piper", "arm"


class TestPiperGripper(Conformance):
    station, device, tolerance = "extends: piper", "gripper", 0.0005


class TestYam(Conformance):
    station, device = "extends: yam", "arm"


class TestYamGripper(Conformance):
    station, device, tolerance = "extends: yam", "gripper", 0.0005

import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime


class TestPiper(Conformance):
    station = "extends: piper"
    device = "arm"


class TestPiperGripper(Conformance):
    station = "extends: piper"
    device = "gripper"
    tolerance = 0.0005


class TestYam(Conformance):
    station = "extends: yam"
    device = "arm"


class TestYamGripper(Conformance):
    station = "extends: yam"
    device = "gripper"
    tolerance = 0.0005

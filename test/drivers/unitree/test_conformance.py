import pytest
from g1 import STATION, needs_data

from robot_io.conformance import Conformance

pytestmark = [pytest.mark.realtime, needs_data]


class TestLegs(Conformance):
    station, device, tolerance = STATION, "legs", 0.001


class TestImu(Conformance):
    station, device, tolerance = STATION, "imu", 0.001

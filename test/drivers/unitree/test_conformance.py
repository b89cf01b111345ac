import pytest
from g1 import STATION, needs_data
from repeats import OF_THE_CONNECTION

from robot_io.conformance import Conformance

pytestmark = [pytest.mark.realtime, needs_data]


class TestLegs(Conformance):
    station = STATION
    device = "legs"
    tolerance = 0.001


class TestImu(Conformance):
    station = STATION
    device = "imu"
    long_tests = OF_THE_CONNECTION
    tolerance = 0.001

import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime
PAST_THE_BUS_WATCHDOG = 0.9


class TestFeetech(Conformance):
    station, device = "extends: so101", "arm"


class TestFeetechLeader(Conformance):
    station, device, tolerance = "extends: so101", "leader", 0.001


class TestDynamixelWithShadows(Conformance):
    station, device = "extends: aloha", "left"
    absence = PAST_THE_BUS_WATCHDOG


class TestDynamixelHand(Conformance):
    station, device = "extends: leap\nscene: null", "hand"
    absence = PAST_THE_BUS_WATCHDOG

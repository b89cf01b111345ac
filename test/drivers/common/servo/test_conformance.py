import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime
PAST_THE_BUS_WATCHDOG = 0.9


class TestFeetech(Conformance):
    station = "extends: so101"
    device = "arm"


class TestFeetechLeader(Conformance):
    station = "extends: so101"
    device = "leader"
    tolerance = 0.001


class TestDynamixelWithShadows(Conformance):
    station = "extends: aloha"
    device = "left"
    absence = PAST_THE_BUS_WATCHDOG


class TestDynamixelHand(Conformance):
    station = "extends: leap\nscene: null"
    device = "hand"
    absence = PAST_THE_BUS_WATCHDOG

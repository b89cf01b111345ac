import pytest
from repeats import OF_THE_CONNECTION, UNPLUGGING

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
    long_tests = OF_THE_CONNECTION


class TestDynamixelWithShadows(Conformance):
    station = "extends: aloha"
    device = "left"
    long_tests = UNPLUGGING  # the Feetech's runs the same code
    absence = PAST_THE_BUS_WATCHDOG


@pytest.mark.long
class TestDynamixelHand(Conformance):
    station = "extends: leap\nscene: null"
    device = "hand"
    absence = PAST_THE_BUS_WATCHDOG

import math

import pytest
from rig import ARM, MS, TURNING, Springs, array

from robot_io.safety.state import Fault
from robot_io.safety.tracking import Tracking
from robot_io.station.spec.station import Rules


def tracking(device=ARM, servos=None):
    made = Tracking(device, Rules(tracking_error=0.25, per_radian=(1, 0.1, 1)))
    made.servos = servos
    return made


def fault_of(made, measured, sent):
    made.rest(0)
    return made.check(array(measured), sent, 200 * MS, 1)


def test_a_joint_must_be_off_for_a_tenth_of_a_second_without_a_break():
    made = tracking()
    made.check(array([0.75, 0, 0]), [0.5, 0, 0], 7, 0)
    faults = [made.check(array([0.2, 0, 0]), [0.5, 0, 0], 100 * MS + ns, 0) for ns in (7, 8)]
    reason = "arm: a is 0.30 from where it was sent. Is it blocked?"
    assert faults == [None, Fault("tracking_error", reason, "arm")]


def test_a_sliding_joint_has_a_tenth_of_the_limit():
    assert "b is 0.04 from" in fault_of(tracking(), [0, 0, 0], [0.3, 0.04, 0]).reason
    assert fault_of(tracking(), [0, 0, 0], [0, 0.026, 0])


def test_with_no_limit_nothing_is_checked():
    assert fault_of(Tracking(ARM, Rules()), [math.nan, 0, 0], [0, 0, 0]) is None


def test_a_continuous_joint_is_compared_within_a_turn():
    assert fault_of(tracking(TURNING), [0, 0, 3.4 - math.tau], [0, 0, 3.4]) is None
    assert "c is 0.40" in fault_of(tracking(TURNING), [0, 0, 3 - math.tau], [0, 0, 3.4]).reason
    assert fault_of(tracking(), [0, 0, 3.4 - math.tau], [0, 0, 3.4])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("lag", "off", "is_fault"),
    [
        (0.1, 0.34, False),
        (0.1, 0.36, True),
        (0.1, -0.24, False),
        (0.1, -0.26, True),
        (0.9, 0.49, False),
        (0.9, 0.51, True),  # no more than one further limit is excused
    ],
)
def test_a_soft_servo_may_be_anywhere_along_its_lag(sign, lag, off, is_fault):
    servos = Springs()
    servos.position = array([1 + sign * lag, 0, 0])
    assert bool(fault_of(tracking(servos=servos), [1 + sign * off, 0, 0], [1, 0, 0])) == is_fault


def test_the_servos_are_placed_after_each_rest_and_then_stepped_once_a_tick():
    made = tracking(servos=Springs())
    for ticks in ((5, 5, 6, 6), (7,)):
        for tick in ticks:
            made.check(array([0, 0, 0]), [0, 0, 0], 0, tick)
        made.rest(0)
    assert made.servos.calls == ["place", "step", "place"]


def test_only_servos_that_are_confirmed_move_a_setpoint():
    home = array([0, 0, 0])
    assert list(tracking().expected_sag(home)) == [0, 0, 0]
    made = tracking(servos=Springs([1, 2, 3]))
    assert (list(made.expected_sag(home)), list(made.sag(home))) == ([1, 2, 3], [0, 0, 0])
    made.is_confirmed = True
    assert list(made.sag(home)) == [1, 2, 3]


def test_one_that_has_never_been_within_the_limit_is_a_fault():
    assert tracking().check(array([1, 0, 0]), [0, 0, 0], 100 * MS + 1, 0)

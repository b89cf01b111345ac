from types import SimpleNamespace

import pytest
from rig import ARM, MS, array

from robot_io.safety.blocking import Dither, Standstill, why_blocked


@pytest.mark.parametrize(
    ("step", "commanded_at", "since"), [(2e-5, 0, 5), (2.1e-5, 0, 9), (0, 7, 7)]
)
def test_a_setpoint_is_blocked_a_second_after_its_last_step_or_command(step, commanded_at, since):
    standstill = Standstill(ARM, [0, 0, 0])
    standstill.restart(5)
    standstill.is_blocked([step, 0, 0], 0, 9)
    times = (since + 1000 * MS, since + 1000 * MS + 1)
    assert [standstill.is_blocked([step, 0, 0], commanded_at, now) for now in times] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("step", "is_held_back", "since"), [(0.008, True, 5), (0.0081, True, 9), (0, False, 9)]
)
def test_a_setpoint_that_a_filter_keeps_in_one_place_gets_nowhere(step, is_held_back, since):
    dither = Dither([0, 0, 0])
    dither.restart(5)
    dither.gets_nowhere([step, 0, 0], is_held_back, 9)
    assert not dither.gets_nowhere([step, 0.0, 0], True, since + 4000 * MS)
    assert dither.gets_nowhere([step, 0.0, 0], True, since + 4000 * MS + 1)


def test_the_first_filter_with_something_in_its_way_is_named():
    barriers = SimpleNamespace(obstacle={"collision": "the table is in the way"}.get)
    why = why_blocked(ARM, array([0, 0, 0]), [0, 0, 0], ["effort", "collision"], barriers)
    assert why == "the filter collision blocks it: the table is in the way"
    assert why_blocked(ARM, array([0, 0, 0]), [0, 0, 0], ["effort"], barriers) == ""


def test_otherwise_a_setpoint_that_is_short_is_at_the_end_of_a_range():
    assert why_blocked(ARM, array([1, 0.0009, 0]), [1, 0, 0], [], None) == ""
    why = why_blocked(ARM, array([1, -0.001, 0]), [1, 0, 0], [], None)
    assert why == "the filter joint_range blocks it: b is at the end of its range"

from types import SimpleNamespace

import pytest
from rig import LIMITS

from robot_io.safety.filters.joint_range import JointRange
from robot_io.safety.filters.motion_limits import Motion


def test_without_smoothing_the_allowance_for_a_start_outside_shrinks_with_the_position():
    joint_range = JointRange(LIMITS, [1.5, -2.5, 0])
    joint_range.close_in(Motion.at_rest([1.2, -2.6, 0]), None)
    assert joint_range.clip([9, -9, 9]) == [1.2, -2.5, 9]
    assert not joint_range.holds([0, 0, 0])
    joint_range.close_in(Motion.at_rest([0, 0, 0]), None)
    assert joint_range.holds([1, -2, 0]) and not joint_range.holds([1.001, 0, 0])


@pytest.mark.parametrize("start", [[1.5, 0, 0], [-1.5, 0, 0]])
def test_an_allowance_on_either_side_has_to_be_given_up(start):
    assert not JointRange(LIMITS, start).holds([0, 0, 0])


@pytest.mark.parametrize(
    ("span", "passed"),
    [((-1 - 1e-9, 1 + 1e-9), {}), ((-1 - 2e-9, 0), {0: -1}), ((0, 1 + 2e-9), {0: 1})],
)
def test_braking_may_end_at_the_range_but_for_rounding(span, passed):
    limiter = SimpleNamespace(braking_span=lambda _: [span])
    assert JointRange(LIMITS, [0, 0, 0]).overrun(None, limiter) == passed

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

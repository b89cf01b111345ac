import numpy as np
from rig import ARM, LIMITS

from robot_io.hal import JointState, Setpoint
from robot_io.safety.filters.effort import EffortLimit, within


def state_at(position, velocity=None):
    velocity = None if velocity is None else np.array(velocity, float)
    return JointState(
        stamp=0, name=ARM.joints, position=np.array(position, float), velocity=velocity
    )


def test_the_pd_law_counts_from_where_the_joint_is():
    ones = np.ones(3)
    setpoint = Setpoint(
        mode="pd", position=ones, velocity=0 * ones, effort=0 * ones, kp=4 * ones, kd=ones
    )
    EffortLimit(LIMITS).bound_pd(setpoint, state_at([0.5, 0.5, 0.5]))
    assert list(setpoint.kp) == [4, 4, 2]


def test_a_small_effort_is_withheld_only_in_its_own_direction():
    limit = EffortLimit(LIMITS)
    assert list(limit.steer(np.full(3, 0.5), state_at([1, -2, 0]))) == [0, 0.5, 0.5]


def test_values_at_their_limits_are_passed_as_they_are_and_a_little_more_is_clipped():
    values = np.array([5.0, -2, 0])
    assert within(values, LIMITS.effort) is values
    assert list(within(1.01 * values, LIMITS.effort)) == [5, -2, 0]


def test_the_feed_forward_is_scaled_down_with_the_gains():
    ones = np.ones(3)
    setpoint = Setpoint(
        mode="pd", position=ones, velocity=0 * ones, effort=ones, kp=3 * ones, kd=ones
    )
    EffortLimit(LIMITS).bound_pd(setpoint, state_at([0, 0, 0]))
    assert list(setpoint.effort) == [1, 0.5, 0.25]

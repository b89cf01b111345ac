import numpy as np
from rig import ARM, LIMITS

from robot_io.hal import JointState, Setpoint
from robot_io.safety.filters.effort import EffortLimit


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

import math

import msgspec
import pytest
from rig import LIMITS, TURNING, arm, array

from robot_io.hal import ModelJoint
from robot_io.safety.turns import continuous_joints, nearest_turn


@pytest.mark.parametrize(("reference", "turns"), [(4.1, 0), (4.2, 1), (-2.2, -1), (20, 3)])
def test_only_a_continuous_joint_is_turned_and_by_whole_turns(reference, turns):
    position = array([0.5, 0.25, 1])
    nearest = nearest_turn(TURNING, position, array([9, 9, reference]))
    assert nearest == pytest.approx([0.5, 0.25, 1 + turns * math.tau])
    assert list(position) == [0.5, 0.25, 1]


def test_a_joint_that_slides_or_has_one_end_is_not_continuous():
    limits = msgspec.structs.replace(
        LIMITS, lower=(-math.inf, -1, -math.inf), upper=(1, math.inf, math.inf)
    )
    joints = tuple(ModelJoint(-math.inf, math.inf, slides) for slides in (False, False, True))
    assert continuous_joints(arm(limits=limits, model_joints=joints)) == []

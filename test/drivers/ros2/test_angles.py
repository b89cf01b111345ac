"""Continuous joints go on through a wrap, and other joints are left as they are."""

import math

import numpy as np
import pytest

from robot_io.hal import Device, ModelJoint
from robot_io_drivers.ros2.angles import ContinuousAngles

ENDLESS = ModelJoint(-math.inf, math.inf)


def unwrapped(reported, joint=ENDLESS):
    angles = ContinuousAngles(Device(name="a", kind="arm", rate=100, model_joints=(joint,)))
    return [angles.unwrap(np.array([value], float))[0] for value in reported]


@pytest.mark.parametrize("lowest", [-math.pi, 0])
def test_turns_are_counted_both_ways(lowest):
    truth = 1 + 20 * np.sin(np.linspace(0, 7, 700))
    assert unwrapped((truth - lowest) % math.tau + lowest) == pytest.approx(truth)


@pytest.mark.parametrize("reported", [[-2, 2], [4, 0], [20, 0, -7]])
def test_a_robot_that_counts_turns_keeps_its_numbers_when_it_is_moved_or_reset(reported):
    assert unwrapped(reported) == reported


def test_a_joint_that_has_wrapped_before_takes_the_short_way_over_a_gap():
    assert unwrapped([3.1, -3.1, -2, 2]) == pytest.approx([3.1, math.tau - 3.1, math.tau - 2, 2])


@pytest.mark.parametrize("joint", [ModelJoint(-7, 7), ModelJoint(-math.inf, math.inf, slides=True)])
def test_other_joints_never_wrap(joint):
    assert unwrapped([3.1, -3.1], joint) == [3.1, -3.1]

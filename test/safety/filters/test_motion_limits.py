import numpy as np
import pytest

from robot_io.hal import JointLimits
from robot_io.safety.filters.motion_limits import Motion, MotionLimits

ONE = JointLimits((-9,), (9,), (1,), (10,), (1000,), (1,))


def cubic(velocity, acceleration, jerk):
    """The last three positions and the next, with these finite differences at the next."""
    step = velocity / 100
    bend = acceleration / 100**2
    steps = [step - 2 * bend + jerk / 100**3, step - bend, step]
    earlier, before, last, position = ([x] for x in np.cumsum([0.3, *steps]))
    return Motion(last, [0], [0], before, earlier), position


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("fine", "too_much"),
    [
        ((0.999, 0, 0), (1.001, 0, 0)),
        ((0.999, -4, 0), (1.001, -4, 0)),
        ((0.971, 4, 0), (0.973, 4, 0)),  # it would pass 1 while ramping the acceleration down
        ((0, 9.9, 0), (0, 10.1, 0)),
        ((0, 0, 990), (0, 0, 1010)),
    ],
)
def test_a_position_passes_exactly_only_within_each_limit(sign, fine, too_much):
    limiter = MotionLimits(ONE, 0.01)
    fine = sign * np.array(fine)
    passed = limiter.exactly(*cubic(*fine))
    assert [*passed.velocity, *passed.acceleration] == pytest.approx(
        [fine[0] + fine[1] / 200, fine[1]], abs=1e-6
    )
    assert limiter.exactly(*cubic(*sign * np.array(too_much))) is None


def test_the_braking_path_with_and_without_the_planner():
    limiter = MotionLimits(ONE, 0.01)
    motion = Motion([2], [-1], [0], [2], [2])
    assert np.ravel(limiter.braking_path(motion)) == pytest.approx([1.945, 1.9636, 2], abs=1e-4)
    limiter._plan_stop = lambda _: False
    assert limiter.braking_span(motion) == [(1.95, 2)]


def test_a_joint_that_must_stop_at_a_position_goes_there():
    limiter = MotionLimits(ONE, 0.01)
    motion = Motion.at_rest([0.0])
    for _ in range(100):
        motion = limiter.at_speed(motion, [1], {0: 0.25})
    assert motion.position == pytest.approx([0.25])


def test_braking_ends_at_rest_where_the_plan_does():
    motion = Motion([2], [1e-4], [0], [2], [2])
    assert not motion.resting and not Motion([2], [0], [1], [2], [2]).resting
    stopped = MotionLimits(ONE, 0.01).brake(motion)
    assert stopped.resting and stopped.position == pytest.approx([2])


def test_a_goal_that_is_not_a_number_moves_nothing():
    resting = Motion.at_rest([0.3])
    assert MotionLimits(ONE, 0.01).toward(resting, [np.nan]) == resting


def test_a_goal_that_stays_is_planned_once_and_reached_in_the_least_time():
    limiter = MotionLimits(ONE, 0.01)
    track = [limiter.toward(Motion.at_rest([0.0]), [0.505])]
    limiter._ruckig = None
    for _ in range(61):  # 0.505 s at full speed, 0.1 s to reach it, and 0.01 s for the jerk
        assert not track[-1].resting
        track.append(limiter.toward(track[-1], [0.505]))
    assert track[-1].resting and track[-1].position == [0.505]
    positions = [0, 0, 0, *(motion.position[0] for motion in track)]
    for order, limit in ((1, 1), (2, 10), (3, 1000)):
        assert np.abs(np.diff(positions, order)).max() / 0.01**order <= limit * (1 + 1e-6)


@pytest.mark.parametrize("change", ["goal", "motion", "plan"])
def test_it_plans_again_when_anything_has_changed(change):
    limiter = MotionLimits(ONE, 0.01)
    motion = Motion.at_rest([0.0])
    goal = [0.5]
    for _ in range(20):
        motion = limiter.toward(motion, goal)
    if change == "goal":
        goal = [-0.5]
    elif change == "motion":
        motion = motion._replace(velocity=[0.2])
    else:
        limiter.braking_span(motion)
    assert limiter.toward(motion, goal) == MotionLimits(ONE, 0.01).toward(motion, goal)

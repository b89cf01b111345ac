import gantries
import numpy as np
import pytest
from gantries import STATION, gaps_at

from robot_io.hal import JointLimits
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.filters.motion_limits import Motion, MotionLimits

gantry = gantries.gantry


class Wall(Barrier):
    """Across x, at a given distance."""

    name = "wall"

    def __init__(self, spare, end=np.inf):
        self.spare = spare
        self.end = end

    def survey(self, travel):
        self.travel = travel

    def gaps(self, velocity, spread, horizon):
        return Gaps(np.array([self.spare]), np.array([[-1.0, 0]]))

    def allows(self, position):
        return position[0] <= self.end

    def describe(self, gap):
        return "a wall"


@pytest.fixture
def steer(gantry):
    """Here a velocity within 0.1 m/s is in reach, and 1 m/s has a horizon of 0.16 s."""
    limiter = MotionLimits(
        JointLimits((-9, -9), (9, 9), (2, 2), (10, 10), (1000, 1000), (1, 1)), 0.01
    )
    kinematics = gantry().kinematics

    def steer(wall, velocity, wanted, tool_speed=np.inf, acceleration=(0, 0)):
        motion = Motion.at_rest([0, 0])._replace(velocity=velocity, acceleration=acceleration)
        steering = BarrierQP(kinematics, limiter, [wall] if wall else [], tool_speed)
        result, blame = steering.steer(
            motion, motion, np.array(wanted, float), lambda v: motion._replace(velocity=v)
        )
        return (
            "brake"
            if result == limiter.brake(motion) and any(velocity)
            else pytest.approx(result.velocity)
        ), blame

    return steer


def test_a_gap_may_close_at_its_size_over_the_time_to_stop(steer):
    assert steer(wall := Wall(0.161), [1, 0], [2, 2]) == ([1, 0], "")
    assert wall.travel == pytest.approx([1.3 * 0.16, 0.3 * 0.16])
    assert steer(Wall(0.152), [1, 0], [2, 2]) == ([0.95, 0.1], "wall")
    assert steer(Wall(0.152), [1, 0], [-2, -2]) == ([0.9, -0.1], "wall")
    assert steer(Wall(0.152), [1, -2], [1, -9]) == ("brake", "wall")
    assert steer(Wall(0.26 * 0.95), [1, 2], [1, 9]) == ([0.95, 2], "wall")
    assert steer(Wall(0.26 * 0.95), [1, -2], [1, -9]) == ([0.95, -2], "wall")
    assert steer(Wall(0.005), [0.1, 0], [1, 0]) == ([0.05, 0], "wall")


def test_the_speed_that_an_acceleration_will_still_add_counts(steer):
    for spare, blame in ((0.101 * 0.1125, ""), (0.099 * 0.1125, "wall")):
        assert steer(Wall(spare), [0.1, 0], [0, 0], acceleration=(5, 0))[1] == blame


def test_inside_a_margin_it_may_slide_and_is_eased_out(steer):
    assert steer(Wall(-0.01), [0, 0.3], [0, 0.3]) == ([0, 0.3], "")
    assert steer(Wall(-0.01), [0.05, 0.3], [1, 0.3]) == ([-0.02, 0.3], "wall")
    assert steer(Wall(-0.01), [0.09, 0.3], [1, 0.3]) == ([0, 0.3], "wall")
    assert steer(Wall(-0.01), [0.11, 0.3], [1, 0.3]) == ("brake", "wall")


def test_a_motion_whose_braking_would_not_end_clear_is_not_taken(steer):
    assert steer(Wall(9, end=0.056), [1, 0], [1, 0]) == ([1, 0], "")
    assert steer(Wall(9, end=0.054), [1, 0], [0, 0]) == ([0.9, 0], "wall")
    assert steer(Wall(9, end=0.054), [1, 0], [1, 0]) == ("brake", "wall")


def test_the_tools_speed_is_scaled_down_along_its_direction(steer):
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.5) == ([0.3, 0.4], "")
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.45) == ([0.27, 0.36], "tool_speed")
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.1)[0] == list(
        np.array([2, 3]) / np.hypot(20, 30)
    )


@pytest.mark.parametrize(("speed", "risk"), [(0.24, ""), (0.26, "tool_speed")])
def test_an_arm_under_force_control_is_stopped_only_past_the_top_speed(gantry, speed, risk):
    steering = gantry("")
    steering.expect(None, True)
    gaps_at(steering, [-0.4, -0.2])
    assert (
        steering.limit_at_risk(Motion.at_rest([-0.4, -0.2])._replace(velocity=[0, speed])) == risk
    )


def test_gaps_are_measured_where_the_sag_leaves_the_device(gantry):
    steering = gantry()
    steering.expect(lambda _: np.array([0.1, 0]), False)
    for x, blame in ((-0.27, ""), (-0.28, "collision")):
        steering.kinematics.measured = np.array([0.0, 0])
        motion = Motion.at_rest([x, 0])._replace(velocity=[-0.01, 0])
        assert steering.steer(motion, motion, np.array([-1, 0]), lambda _, m=motion: m)[1] == blame
    assert steering.obstacle("collision") == "wall is in the way of ball"


def test_no_obstacle_is_named_before_any_steering_or_with_none_in_reach(gantry):
    steering = gantry(text=STATION.replace("limits: {", "limits: {velocity: 0.01, "))
    assert steering.obstacle("collision") == ""
    still = Motion.at_rest([0, 0])
    steering.steer(still, still, np.array([1.0, 0]), None)
    assert (steering.obstacle("collision"), steering.obstacle("effort")) == ("", "")


def test_a_barriers_own_speed_limit_holds_with_no_leeway(steer):
    wall = Wall(9)
    wall.speed_scale = lambda velocity: min(1, 0.4 / np.linalg.norm(velocity))
    assert steer(wall, [0.3, 0.4], [3, 4]) == ([0.24, 0.32], "tool_speed")


def test_with_no_barrier_a_slow_tool_is_left_alone(steer):
    assert steer(None, [0.3, 0.4], [3, 4], tool_speed=0.5) == ([0.3, 0.4], "")

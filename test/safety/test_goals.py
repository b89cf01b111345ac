import math

import pytest
from rig import ARM, MS, TURNING, Sliders, Springs, arm, array

from robot_io.hal import ModelJoint
from robot_io.hal.status import GoalStatus
from robot_io.safety.goals import Ending, Goals
from robot_io.safety.tracking import Tracking
from robot_io.station.spec.station import Rules

RULES = Rules(per_radian=(1, 0.1, 1))
START = 5000 * MS
ZEROS = (0, 0, 0)


def ended(goal=ZEROS, sent=None, blocked="", device=ARM, sag=None, miss=None):
    """The goals of a device whose setpoint has just come to rest."""
    tracking = Tracking(device, RULES)
    tracking.servos = sag and Springs(sag)
    solver = miss and Sliders()
    if miss:
        solver.miss = miss
    goals = Goals(device, RULES, tracking)
    goals.begin("me", solver)
    goals.end(Ending(array(goal), array(sent or goal), blocked, START))
    return goals


def milliseconds_to_verdict(goals, measured):
    """`measured` gives the joints, or is a function of the time."""
    for elapsed in range(0, 20_000, 50):
        position = measured(elapsed) if callable(measured) else measured
        goals.settle(array(position), START + elapsed * MS)
        if goals.status.state != "underway":
            assert goals.ending is None and goals.warning == goals.status.reason
            return elapsed
    pytest.fail("there was no verdict")


def verdict(measured, **keys):
    goals = ended(**keys)
    milliseconds_to_verdict(goals, measured)
    return goals.status


def shaking(about, step):
    return lambda elapsed: [about + (step if elapsed % 100 else 0), 0, 0]


@pytest.mark.parametrize(
    ("measured", "blocked", "state", "wait"),
    [
        (ZEROS, "", "reached", 100),
        (shaking(0, 0.005), "", "reached", 100),
        (lambda elapsed: [0, 0.0006 * min(elapsed / 50, 2), 0], "", "reached", 200),
        (shaking(0, 0.006), "", "reached", 1000),
        (lambda elapsed: [0.5 if elapsed < 900 else 0, 0, 0], "", "reached", 1000),
        ([0.5, 0, 0], "", "missed", 1000),
        ([0.5, 0, 0], "a wall", "missed", 100),
        (shaking(0.5, 0.01), "", "missed", 10_000),
    ],
)
def test_the_verdict_waits_for_rest_and_longer_for_a_device_that_may_yet_set_off(
    measured, blocked, state, wait
):
    goals = ended(blocked=blocked)
    assert (milliseconds_to_verdict(goals, measured), goals.status.state) == (wait, state)


@pytest.mark.parametrize(
    ("measured", "state", "joint", "distance"),
    [
        ([0.02, 0.001, 0], "reached", "a", 0.02),
        ([0.01, -0.0015, 0], "reached", "b", 0.0015),
        ([-0.021, 0, 0], "missed", "a", 0.021),
        ([0.02, 0.003, 0], "missed", "b", 0.003),
    ],
)
def test_a_stiff_joint_must_come_within_two_hundredths_of_a_radian(
    measured, state, joint, distance
):
    status = verdict(measured)
    assert (status.state, status.joint, status.distance) == (state, joint, distance)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("off", "state"), [(-0.24, "reached"), (-0.26, "missed"), (0.04, "reached"), (0.06, "missed")]
)
def test_a_soft_servo_may_sag_below_its_goal(sign, off, state):
    status = verdict([0.5 + sign * off, 0, 0], goal=[0.5, 0, 0], sag=[sign * 0.2, 0, 0])
    assert (status.state, status.distance) == (state, pytest.approx(abs(off)))


@pytest.mark.parametrize(("sent", "state"), [(0.52, "reached"), (0.47, "missed")])
def test_a_soft_servo_does_not_excuse_what_a_filter_has_held_back(sent, state):
    assert verdict([sent, 0, 0], goal=[0.501, 0, 0], sent=[sent, 0, 0], sag=ZEROS).state == state


def test_the_joint_that_is_named_is_the_one_at_fault_and_not_the_one_that_sags():
    named = [verdict([-0.2, 0, c], sag=[0.2, 0, 0]).joint for c in (0.04, 0.06)]
    assert named == ["a", "c"]


def test_a_miss_says_why_and_by_how_much():
    slides = arm(
        model_joints=(ModelJoint(-1, 1), ModelJoint(-1, 1, slides=True), ModelJoint(-1, 1))
    )
    assert verdict([0, 0.25, 0], blocked="a wall blocks it", device=slides).reason == (
        "arm: the goal was not reached; a wall blocks it. b is 0.250 m from it."
    )
    reason = verdict([0.25, 0, 0], device=slides).reason
    assert "something holds it back" in reason and reason.endswith("a is 0.250 rad from it.")


def test_a_continuous_joint_has_reached_its_goal_a_whole_turn_away():
    assert verdict([0, 0, 3.4 - math.tau], goal=[0, 0, 3.4], device=TURNING).state == "reached"


@pytest.mark.parametrize(
    ("closed_at", "measured", "sent", "state"),
    [
        ("lower", 0.003, 0, "grasping"),
        ("lower", -0.003, 0, "missed"),  # it can't open
        ("upper", -0.003, 0, "grasping"),
        ("upper", 0.003, 0, "missed"),
        (None, -0.003, 0, "grasping"),
        (None, 0.003, 0, "grasping"),
        ("lower", 0.0119, 0.01, "missed"),  # a filter has held it open
        ("lower", 0.0121, 0.01, "grasping"),
    ],
)
def test_a_gripper_that_is_kept_from_closing_is_grasping(closed_at, measured, sent, state):
    gripper = arm(kind="gripper", model_joints=(ModelJoint(-1, 1, closed_at=closed_at),) * 3)
    status = verdict([0, measured, 0], sent=[0, sent, 0], device=gripper)
    assert (status.state, bool(status.reason)) == (state, state == "missed")


@pytest.mark.parametrize(
    ("miss", "sag", "words"),
    [
        ((0.005, 0.05), None, ""),
        ((0.01, 0.1), [0, 0, 0], ""),
        ((0.006, 0.05), None, "The tool is 0.006 m from it."),
        ((0.005, 0.051), None, "The tool is 0.051 rad from it."),
        ((0.011, 0.11), [0, 0, 0], "The tool is 0.011 m and 0.110 rad from it."),
    ],
)
def test_a_tools_goal_is_judged_by_the_tool_alone(miss, sag, words):
    status = verdict([1, 1, 1], miss=miss, sag=sag)
    assert (status.state, status.distance, status.angle) == (
        "missed" if words else "reached",
        *miss,
    )
    assert status.reason.endswith(words) and ("out of reach" in status.reason) == bool(words)


def test_a_tool_that_is_blocked_names_the_obstacle():
    assert "; a wall. The tool" in verdict(ZEROS, miss=(1, 0), blocked="a wall").reason


def test_only_a_goal_that_is_underway_can_be_cancelled():
    goals = ended()
    goals.cancel("It stopped.")
    goals.settle(array(ZEROS), START)
    goals.settle(array(ZEROS), 2 * START)
    reason = "arm: the goal was cancelled. It stopped."
    assert goals.status == GoalStatus(source="me", state="cancelled", reason=reason)
    assert (goals.warning, goals.ending) == ("", None)
    goals = ended()
    milliseconds_to_verdict(goals, ZEROS)
    goals.cancel("It stopped.")
    assert goals.status.state == "reached"


def test_a_new_goal_starts_afresh():
    goals = ended()
    milliseconds_to_verdict(goals, [0.5, 0, 0])
    goals.begin("you", None)
    assert (goals.status, goals.warning) == (GoalStatus(source="you", state="underway"), "")
    goals.end(Ending(array([0.5, 0, 0]), array([0.5, 0, 0]), "", 2 * START))
    goals.settle(array([0.5, 0, 0]), 2 * START)
    assert goals.status.state == "underway"
    goals.forget()
    assert (goals.status, goals.ending) == (None, None)


def test_with_no_goal_there_is_nothing_to_cancel_or_to_judge():
    goals = Goals(ARM, RULES, Tracking(ARM, RULES))
    goals.cancel("It stopped.")
    goals.end(Ending(array(ZEROS), array(ZEROS), "", 0))
    goals.settle(array(ZEROS), START)
    assert (goals.status, goals.warning) == (None, "")

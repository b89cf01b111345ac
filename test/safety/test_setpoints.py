"""Each setpoint goes on from the last, across stops, enables and changes of mode."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from rig import ARM, TURNING, Rig, Springs, arm, array, state_at

from robot_io.safety.admission import Target
from robot_io.safety.setpoints import Setpoints
from robot_io.safety.tracking import Tracking
from robot_io.station.spec.station import Rules

ZEROS = [0, 0, 0]
ONES = [1, 1, 1]


def test_enabling_keeps_a_held_target_but_not_one_that_the_joint_has_left():
    rig = Rig()
    rig.follows = False
    rig.stop("estop")
    rig.state.position = np.array([0.3, -1.0, 0])
    rig.guard.enable(rig.state, rig.now)
    assert list(rig.tick().position) == [0, -1, 0]


@pytest.mark.parametrize("smooth", [True, False])
def test_a_stop_ends_the_feed_forward_and_an_arm_also_drops_the_gains(smooth):
    rig = Rig(tracking_error=0.1 if smooth else math.inf, smooth=smooth)
    rig.follows = False
    rig.tick(100, position=[0.5, 0, 0], velocity=ONES, kp=ONES, kd=ONES, effort=[0.2, 0, 0])
    assert not rig.faults, "a compliant arm may lag"
    rig.stop("estop")
    assert rig.guard.moving == smooth
    held = rig.tick()
    assert list(held.velocity) == ZEROS
    if smooth:
        assert (held.mode, held.position[0], held.kp) == ("position", 0, None)
    else:
        assert (held.mode, held.position[0], list(held.kp), list(held.effort)) == (
            "pd",
            0.5,
            ONES,
            ZEROS,
        )


@pytest.mark.parametrize(("moved", "held"), [(0.09, 0.09), (0.11, 0.05), (-0.11, -0.17)])
def test_near_where_it_went_slack_an_arm_takes_up_its_load_again(moved, held):
    rig = Rig()
    rig.follows = False
    rig.state.position = np.array([-0.06, 0, 0])
    rig.tick(2, effort=ZEROS)
    rig.state.position = np.array([moved - 0.06, 0, 0])
    rig.stop("estop")
    assert rig.tick().position[0] == pytest.approx(held)


@pytest.mark.parametrize("slack", [{"effort": ZEROS}, {"position": ZEROS, "kp": ONES, "kd": ONES}])
@pytest.mark.parametrize("then", ["stop", "goal", "path"])
def test_after_a_slack_mode_it_goes_on_from_where_it_is(slack, then):
    rig = Rig()
    rig.follows = False
    rig.tick(5, **slack)
    rig.state.position = np.array([0.7, 0, 0])
    {
        "stop": lambda: rig.stop("estop"),
        "goal": lambda: rig.send(position=ZEROS),
        "path": lambda: rig.send_path((1, ZEROS)),
    }[then]()
    rig.guard.setpoints.compliance._checked = (
        rig.state.position,
        rig.now,
    )  # it did not get there in a tick
    output = rig.tick()
    assert (output.mode, output.position[0]) == ("position", pytest.approx(0.7, abs=1e-3))


def test_a_gripper_keeps_its_grasp():
    rig = Rig(changes={"kind": "gripper"})
    rig.follows = False
    rig.tick(100, position=[-0.8, 0, 0])
    rig.stop("estop")
    rig.guard.enable(rig.state, rig.now)
    assert rig.tick().position[0] == -0.8
    rig.tick(5, effort=[-2, 0, 0])
    rig.stop("estop")
    held = rig.tick(100)
    assert (held.effort[0], held.source) == (-2, "")
    rig.state.position = np.array([-0.019, 0, 0])
    rig.state.velocity = None
    assert rig.tick().mode == "effort"
    rig.state.position = np.array([-0.021, 0, 0])
    assert rig.tick().mode == "position", "with nothing in it, it does not snap shut"


def test_a_slide_that_was_moved_by_centimetres_is_enabled_where_it_is():
    rig = Rig(per_radian=(1, 0.1, 1))
    rig.guard.enable(state_at([0.04, 0.04, 0]), rig.now)
    assert rig.guard.position == [0, 0.04, 0]


def setpoints(device=ARM, barriers=None, sag=None, **rules):
    rules = Rules(**{"smooth": True, **rules})
    tracking = Tracking(device, rules)
    if sag:
        tracking.servos = Springs(sag)
        tracking.is_confirmed = True
    made = Setpoints(device, rules, None, tracking, lambda *_: None)
    if barriers:
        chain = made.chain  # it goes without them
        made = Setpoints(device, rules, barriers, tracking, lambda *_: None)
        made.chain = chain
    return made


def follow(made, mode="position", state=None, **fields):
    target = Target(1, "me", mode, **fields)
    return made.follow(target, lambda target, *_: target, state or state_at(ZEROS), 1, True)


@pytest.mark.parametrize(
    ("held", "start"),
    [(None, [0.25, 0, 0]), ([0.35, 0, 0], [0.35, 0, 0]), ([0.36, 0.1, 0], [0.25, 0.1, 0])],
)
def test_an_unpowered_device_starts_from_its_own_target_or_else_carries_its_sag(held, start):
    made = setpoints(sag=[0.25, 0, 0])
    made.take_hold(state_at(ZEROS, target=array(held)), is_powered=False)
    assert made.position == start


def test_taking_hold_of_a_powered_device_does_not_cut_its_motion_short():
    made = setpoints()
    follow(made, "velocity", velocity=array(ONES))
    made.take_hold(state_at(ZEROS, target=array(ONES)), is_powered=True)
    assert made.moving and made.last_target


def test_starting_anew_forgets_the_mode():
    made = setpoints()
    follow(made, "effort", effort=array(ZEROS))
    made.take_hold(state_at(ZEROS), is_powered=False)
    assert (made.compliance, made.last_target, made.moving) == (None, None, False)


@pytest.mark.parametrize("is_powered", [True, False])
def test_enabling_does_not_turn_a_continuous_joint_whose_reading_has_wrapped(is_powered):
    made = setpoints(TURNING)
    made.chain.seed([0, 0, 3.4])
    made.take_hold(state_at([0, 0, 3.4 - math.tau], target=array([0, 0, 3.4])), is_powered)
    assert made.position == [0, 0, 3.4]


def test_a_joint_that_is_out_of_range_goes_no_further_out():
    made = setpoints(sag=[0.5, -0.5, 0])
    assert list(made.holding(array([1.2, -2.1, 0]))) == [1.2, -2.1, 0]
    assert list(made.holding(array([0.8, -1.8, 0]))) == [1, -2, 0]
    made.chain.seed([1.2, 0, 0])
    assert list(made.within_range(array([2, 2, 2]))) == [1.2, 0.5, 2]


@pytest.mark.parametrize(
    ("smooth", "kp", "is_compliant"),
    [(True, ONES, True), (False, ONES, False), (False, [1, 0, 1], True)],
)
def test_pd_leaves_the_position_to_the_world_on_an_arm_or_with_no_stiffness(
    smooth, kp, is_compliant
):
    made = setpoints(smooth=smooth)
    zeros = dict.fromkeys(("position", "velocity", "effort", "kd"), array(ZEROS))
    follow(made, "pd", kp=array(kp), **zeros)
    assert (made.compliance is not None) == is_compliant


def test_a_gripper_under_effort_control_does_not_count_as_moving():
    made = setpoints(arm(kind="gripper"))
    follow(made, "effort", effort=array(ZEROS))
    assert not made.moving


def test_a_gripper_that_holds_a_position_is_not_following_its_source():
    made = setpoints(arm(kind="gripper"))
    follow(made, position=array([0.5, 0, 0]))
    held = [made.hold(state_at(ZEROS), 2) for _ in range(50)]
    assert held[-1].position[0] < 0.01


def test_the_barriers_learn_of_the_sag_and_of_whether_the_tool_may_press():
    told = []
    barriers = SimpleNamespace(expect=lambda sag, presses: told.append((bool(sag), presses)))
    follow(setpoints(barriers=barriers), position=array(ZEROS))
    made = setpoints(barriers=barriers, sag=ONES)
    follow(made, position=array(ZEROS), presses=True)
    made.move(Target(1, "", "velocity", velocity=array(ONES)), state_at(ZEROS), 1)
    follow(made, "effort", effort=array(ZEROS))
    assert told == [(False, False), (True, True), (True, False), (False, True)]


def test_its_own_move_advances_a_device_that_is_not_smoothed_and_is_sent_as_a_position():
    target = Target(1, "", "velocity", velocity=array([1, 0, 0]))
    setpoint = setpoints(smooth=False).move(target, state_at(ZEROS), 1)
    assert (setpoint.mode, setpoint.position[0]) == ("position", 0.01)


def test_a_device_near_its_target_keeps_it_wherever_that_is():
    made = setpoints()
    made.take_hold(state_at([0.7, 0, 0], target=array([0.8, 0, 0])), is_powered=False)
    assert made.position == [0.8, 0, 0]


def test_after_a_velocity_it_holds_a_position():
    made = setpoints()
    follow(made, "velocity", velocity=array(ONES))
    assert made.hold(state_at(ZEROS), 2).mode == "position"

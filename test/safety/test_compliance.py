from types import SimpleNamespace

import msgspec
import pytest
from rig import ARM, MS, state_at

from robot_io.safety.compliance import Compliance
from robot_io.safety.filters.motion_limits import Motion
from robot_io.station.spec.station import Rules


def compliance(start, kind="arm", held=None, moving=False):
    motion = Motion.at_rest(held or start)._replace(velocity=[moving] * 3)
    device = msgspec.structs.replace(ARM, kind=kind)
    rules = Rules(per_radian=(1, 0.1, 1))
    return Compliance(device, rules, motion, state_at(start), 0)


@pytest.mark.parametrize(
    ("kind", "moving", "slid", "sag"),
    [
        ("arm", False, 0.009, 0.1),
        ("arm", False, 0.011, 0),
        ("arm", True, 0, 0),
        ("gripper", False, 0, 0),
    ],
)
def test_only_an_arm_that_was_at_rest_had_a_sag(kind, moving, slid, sag):
    period = compliance([0, 0, 0], kind, [0.1, 0, 0], moving)
    assert period.holding_position(state_at([0, slid, 0])) == [sag, slid, 0]


def test_a_sliding_finger_may_slip_two_millimetres():
    period = compliance([0, 0, 0], "gripper")
    assert [period.is_grasping(state_at([0.5, y, 0])) for y in (0.3, 0.3019, 0.3021)] == [
        True,
        True,
        False,
    ]


def test_a_slide_that_creeps_a_millimetre_past_its_range_is_caught():
    period = compliance([0, 0.5, 0])
    risks = [period.limit_at_risk(state_at([0, y, 0]), None, 100 * MS) for y in (0.5009, 0.5011)]
    assert risks == ["", "range"]


@pytest.mark.parametrize(
    ("velocity", "risk"),
    [
        ([0, -0.011, 0.16], ""),
        ([0, -0.014, 0.16], "range"),
        ([0, -0.06, 3], "range"),
        ([0, -0.04, 3], ""),
    ],
)
def test_a_joint_that_rests_on_its_limit_is_no_risk_while_others_move(velocity, risk):
    state = state_at([0, -2.001, 0], velocity)
    assert compliance([0, -2.001, 0]).limit_at_risk(state, None, MS) == risk


@pytest.mark.parametrize(("moved", "sag"), [(-0.099, 0.25), (-0.1, 0), (0.1, 0)])
def test_the_sag_is_that_of_the_place_where_it_began(moved, sag):
    period = compliance([0, 0, 1], held=[0.25, 0, 1])
    assert period.holding_position(state_at([moved, 0, 1])) == [moved + sag, 0, 1]


def test_a_grasp_is_taken_anew_after_each_check_of_the_limits():
    period = compliance([0, 0, 0], "gripper")
    assert period.is_grasping(state_at([0, 0, 0]))
    assert not period.is_grasping(state_at([0.02, 0, 0]))
    period.limit_at_risk(state_at([0, 0, 0]), None, MS)
    assert period.is_grasping(state_at([0.02, 0, 0]))


@pytest.mark.parametrize(("speed", "risk"), [(3.75, ""), (3.76, "velocity"), (-3.76, "velocity")])
def test_a_quarter_over_the_velocity_limit_is_a_risk(speed, risk):
    assert compliance([0, 0, 0]).limit_at_risk(state_at([0, 0, 0], [0, 0, speed]), None, MS) == risk


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("position", "speed", "risk"),
    [(0.8, 2, ""), (0.801, 2, "range"), (0.987, 0.5, ""), (0.988, 0.5, "range"), (1.2, -0.5, "")],
)
def test_it_must_be_able_to_brake_within_its_range_and_may_come_back(sign, position, speed, risk):
    state = state_at([sign * position, 0, 0], [sign * speed, 0, 0])
    assert compliance([0, 0, 0]).limit_at_risk(state, None, MS) == risk


def shown_to_the_barriers(period, state, now):
    """The velocity that they are asked about, if they are."""
    asked = []
    barriers = SimpleNamespace(limit_at_risk=lambda motion: asked.append(motion) or "collision")
    assert period.limit_at_risk(state, barriers, now) == ("collision" if asked else "")
    return asked[0].velocity if asked else None


def test_a_slow_speed_is_taken_from_each_step_of_a_hundredth_of_a_radian():
    period = compliance([0, 0, 1])
    assert shown_to_the_barriers(period, state_at([0.0099, 0, 1], [0.1, 0, 0]), 100 * MS) is None
    found = shown_to_the_barriers(period, state_at([0.01, 0, 1]), 200 * MS)
    assert found == pytest.approx([0.05, 0, 0])
    found = shown_to_the_barriers(period, state_at([0.03, 0, 1]), 300 * MS)
    assert found == pytest.approx([0.2, 0, 0])
    assert shown_to_the_barriers(period, state_at([0.03, 0, 1], [0.11, 0, 0]), MS) == [0.11, 0, 0]


def test_a_step_in_no_time_is_too_fast():
    assert compliance([0, 0, 0]).limit_at_risk(state_at([0.02, 0, 0]), None, 0) == "velocity"


def test_a_joint_with_a_quarter_of_the_fastest_ones_share_takes_part():
    state = state_at([0, 0, 0], [0.2, 0.025, 0.07])
    assert shown_to_the_barriers(compliance([0, 0, 0]), state, MS) == [0.2, 0.025, 0]

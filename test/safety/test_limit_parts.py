"""The arithmetic of the joint filters, at its edges."""

import msgspec
import numpy as np
import pytest
from rig import ARM, LIMITS, MS, Rig

from robot_io.hal import JointLimits, JointState, Setpoint
from robot_io.safety.compliance import Compliance
from robot_io.safety.filters.effort import EffortLimit
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.station.spec.station import Rules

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


def test_the_pace_toward_a_goal_can_be_stopped_from():
    follower = Rig().guard.setpoints.chain
    assert follower._pace(np.array([0.01, -0.09, 9])) == pytest.approx([0.1, -0.6, 3])
    slow = Rig(changes={"rate": 10}).guard.setpoints.chain
    assert slow._pace(np.array([0.01, 0, 0])) == pytest.approx([0.02, 0, 0])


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
    spell = compliance([0, 0, 0], kind, [0.1, 0, 0], moving)
    assert spell.holding_position(state_at([0, slid, 0])) == [sag, slid, 0]


def test_a_sliding_finger_may_slip_two_millimetres():
    spell = compliance([0, 0, 0], "gripper")
    assert [spell.is_grasping(state_at([0.5, y, 0])) for y in (0.3, 0.3019, 0.3021)] == [
        True,
        True,
        False,
    ]


def test_a_slide_that_creeps_a_millimetre_past_its_range_is_caught():
    spell = compliance([0, 0.5, 0])
    risks = [spell.limit_at_risk(state_at([0, y, 0]), None, 100 * MS) for y in (0.5009, 0.5011)]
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


def test_a_trajectory_starts_from_where_the_device_is_and_may_have_ten_thousand_points():
    rig = Rig(smooth=False)
    assert not rig.send_path(*((0.5 + n, [0.5, 0, 0]) for n in range(10_000)))
    assert [rig.tick(n).position[0] for n in (1, 25, 30)] == pytest.approx([0, 0.25, 0.5])


@pytest.mark.parametrize(("period", "passes"), [(0.014, True), (0.016, False), (0, False)])
def test_only_a_stream_at_the_devices_rate_may_pass_unchanged(period, passes):
    assert (Rig().tick(position=[4e-4, 0, 0], period=period).position[0] == 4e-4) == passes


def test_feed_forward_may_carry_a_slide_a_tenth_as_far():
    rig = Rig(allow_rate_modes=False, per_radian=(1, 0.1, 1))
    assert rig.send(position=[0, 0, 0], kp=[1, 1, 1], kd=[1, 1, 1], effort=[0, 0.06, 0])


def test_a_velocity_that_is_not_smoothed_is_integrated_tick_by_tick():
    assert Rig(smooth=False).tick(10, velocity=[0, 0, 2]).position[2] == pytest.approx(0.2)


@pytest.mark.parametrize("send", ["goal", "path"])
def test_what_can_make_no_progress_is_given_up_after_a_second(send):
    rig = Rig()
    rig.guard.setpoints.chain._limiter.toward = lambda motion, _: motion
    rig.tick(500)
    rig.send(position=[1, 0, 0]) if send == "goal" else rig.send_path((0.5, [1, 0, 0]))
    rig.tick(45)
    assert rig.owner == "me"
    rig.tick(60)
    assert rig.owner == ""


def test_an_arm_that_is_pushed_from_its_place_while_it_holds_has_a_tracking_error():
    rig = Rig(start=[0.8, 0, 0], tracking_error=0.3)
    rig.follows = False
    rig.tick(30)
    assert not rig.faults
    rig.state.position = np.array([0.4, 0, 0])
    rig.tick(12)
    assert [fault.cause for fault in rig.faults] == ["tracking_error"]


def test_a_slide_that_was_moved_by_centimetres_is_enabled_where_it_is():
    rig = Rig(per_radian=(1, 0.1, 1))
    rig.guard.enable(state_at([0.04, 0.04, 0]), rig.now)
    assert rig.guard.position == [0, 0.04, 0]


def test_a_dropped_command_says_how_far_off_its_stamp_is():
    rig = Rig()
    assert "is 2.000 s old" in rig.send(stamp=rig.now - 2000 * MS, position=[0, 0, 0])

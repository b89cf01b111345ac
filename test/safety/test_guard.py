"""One guard, tick by tick, on a device that goes where it is sent unless it is told not to."""

import copy
import math
from types import SimpleNamespace

import numpy as np
import pytest
from rig import ARM, MS, TURNING, Rig, Sliders, array
from world import assert_within_limits

from robot_io.hal import Setpoint
from robot_io.hal.commands import ToolCommand
from robot_io.safety.guard import Guard
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Rules

ZEROS = [0, 0, 0]
ONES = [1, 1, 1]


def test_a_stop_brakes_at_the_deceleration_limit_and_holds_there():
    rig = Rig()
    rig.tick(40, velocity=[0, 0, 3])
    start = rig.track[-1][2]
    rig.stop("estop")
    assert rig.tick().velocity[2] < 3
    assert rig.guard.moving
    assert rig.tick(20).position[2] == pytest.approx(start + 3 / 2 * (3 / 20 + 20 / 4000))
    assert not rig.guard.moving
    assert_within_limits(np.array(rig.track), ARM)


@pytest.mark.parametrize(
    ("cause", "goes_home"),
    [
        ("stale_command", True),
        ("exit", True),
        ("estop", False),
        ("force", False),
        ("disable", False),
    ],
)
def test_home_is_slow_and_only_for_a_lost_source_or_an_exit(cause, goes_home):
    rig = Rig(start=[0.8, -0.2, 0], fallback="home")
    rig.tick(200)
    rig.stop(cause)
    rig.tick(250)
    assert list(rig.track[-1]) == (ZEROS if goes_home else [0.8, -0.2, 0])
    assert np.abs(np.diff(rig.track, axis=0)[:, 0]).max() * 100 < 0.7
    assert not rig.guard.moving
    assert {(output.mode, output.source) for output in rig.outputs} == {("position", "")}


def test_going_home_gives_up_where_it_cannot_get():
    rig = Rig(fallback="home", changes={"home": (1.5, 0, 0)})
    rig.tick(3, effort=ZEROS)
    rig.stop("exit")
    assert rig.tick(400).position[0] == pytest.approx(1)
    assert not rig.guard.moving


@pytest.mark.parametrize("fallback", ["damp", "limp"])
def test_letting_go_is_at_once_and_enabling_starts_from_where_it_fell(fallback):
    rig = Rig(fallback=fallback)
    rig.tick(20, velocity=ONES)
    rig.stop("estop")
    assert rig.guard.output(rig.state, rig.now, False) == fallback
    rig.stop("reset")
    assert (rig.tick(), rig.guard.let_go(), rig.guard.moving) == (None, None, False)
    rig.state.position = np.array([0.1, 0.2, 0.3])
    rig.guard.enable(rig.state, rig.now)
    assert list(rig.tick().position) == [0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("fallback", "left"), [("hold", "hold"), ("home", "hold"), ("damp", "damp")]
)
def test_how_a_device_is_left_when_its_node_ends(fallback, left):
    guard = Rig(fallback=fallback).guard
    assert (guard.let_go(), guard.let_go()) == (left, None)


def test_a_device_at_fault_is_braked_and_then_sent_nothing():
    rig = Rig(fallback="home")
    rig.tick(20, velocity=ONES)
    rig.stop("device_fault", "arm")
    rig.tick(60)
    assert isinstance(rig.outputs[25], Setpoint)
    assert (rig.outputs.count("hold"), rig.outputs[-1]) == (1, None)


def test_a_blocked_arm_stops_pushing():
    rig = Rig(tracking_error=0.3)
    rig.follows = False
    rig.tick(50, position=[0, -0.29, 0])
    assert not rig.faults
    rig.send(position=[0, -0.32, 0])
    rig.tick(15)
    assert not rig.faults
    assert list(rig.tick(300).position) == ZEROS
    assert rig.faults == [
        Fault("tracking_error", "arm: b is 0.32 from where it was sent. Is it blocked?", "arm")
    ]


@pytest.mark.parametrize("velocity", [None, np.zeros(3)])
@pytest.mark.parametrize(("step", "limit"), [(1e-4, "range"), (-1e-4, "range"), (0.03, "velocity")])
def test_a_creep_or_a_velocity_that_is_not_measured_is_caught_too(velocity, step, limit):
    rig = Rig(start=[np.sign(step) * 0.95, 0.6, 0])
    rig.follows = False
    rig.state.velocity = velocity
    while not rig.faults:
        rig.tick(effort=ZEROS)
        rig.state.position = rig.state.position + np.array([step, abs(step) / 10, 0])
    assert rig.faults[0].cause == "out_of_control"
    assert f"its {limit} limit" in rig.faults[0].reason
    assert 1 < abs(rig.state.position[0]) < 1.02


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


def test_a_dropped_command_says_how_far_off_its_stamp_is():
    rig = Rig()
    assert "is 2.000 s old" in rig.send(stamp=rig.now - 2000 * MS, position=[0, 0, 0])


@pytest.mark.parametrize("hands_back", [True, False])
def test_only_a_hand_back_lets_the_former_owner_in_and_it_is_joined_gently(hands_back):
    rig = Rig()
    far = {"position": [0.9, 0, 0], "period": 0.01}
    rig.send(position=[0, 0, 0], period=0.01)
    rig.send(source="you", position=[0, 0, 0], takeover=True)
    rig.tick(2)
    rig.send(source="you", release=True, takeover=hands_back)
    assert bool(rig.send(stamp=rig.now - MS, **far)) != hands_back
    assert list(rig.tick(300, takeover=True, **far).position) == far["position"]
    fastest = np.diff(rig.track, axis=0).max() * 100
    assert fastest == pytest.approx(0.35 * 2 if hands_back else 2, abs=0.02)


def test_a_guard_that_was_never_enabled_sends_nothing_and_takes_nothing():
    rig = Rig()
    rig.guard = Guard(ARM, Rules(smooth=True, fallback="home", tracking_error=0.1))
    rig.state.position = array([0.8, 0, 0])
    assert rig.guard.last_drop == ""
    assert "not active" in rig.send(position=ZEROS)
    rig.stop("exit")
    assert (rig.tick(30), rig.guard.moving, rig.guard.let_go(), rig.faults) == (
        None,
        False,
        None,
        [],
    )
    assert rig.guard.dropped == {"not_active": 1}


@pytest.mark.parametrize(
    ("send", "is_fault"),
    [
        (lambda rig: rig.send(position=[math.nan, 0, 0], period=0.01), True),
        (lambda rig: rig.send(position=[math.nan, 0, 0]), False),
        (lambda rig: rig.send_path((1, [math.nan, 0, 0])), False),
        (lambda rig: rig.send(position=[0, 0], period=0.01), False),
    ],
)
def test_only_a_streams_bad_value_is_a_fault(send, is_fault):
    rig = Rig()
    refusals = [send(rig), send(rig)]
    assert refusals == [rig.guard.last_drop] * 2 and rig.guard.dropped.total() == 2
    assert [fault.cause for fault in rig.guard.faults] == ["bad_command"] * 2 * is_fault


def test_a_silent_stream_is_a_fault_after_its_timeout():
    rig = Rig()
    rig.send(position=ZEROS, period=0.01)
    rig.tick(26)
    assert not rig.faults
    rig.tick()
    assert rig.faults == [Fault("stale_command", "arm: no command from me for 260 ms.")]


def test_a_solver_that_cannot_go_on_is_a_fault():
    rig = Rig()
    rig.guard.solver = Sliders()
    rig.guard.solver.problem = "it has no data."
    rig.tick()
    assert rig.faults == [Fault("tool_control", "arm: it has no data.")]


def test_a_stall_is_a_fault_only_while_the_station_is_active():
    rig = Rig()
    rig.guard.note_missed_ticks(50, rig.now)
    assert not rig.guard.faults
    rig.guard.note_missed_ticks(51, rig.now)
    rig.stop("disable")
    rig.guard.note_missed_ticks(51, rig.now)
    (fault,) = rig.guard.faults
    assert fault.cause == "missed_deadlines"
    assert "stalled for 510 ms. Lower its rate" in fault.reason


@pytest.mark.parametrize(("smooth", "release"), [(False, False), (True, True)])
def test_only_an_arm_that_follows_an_effort_is_watched_for_its_limits(smooth, release):
    rig = Rig(smooth=smooth)
    rig.tick(effort=ZEROS)
    rig.send(effort=ZEROS, release=release)
    rig.state.velocity = array([9, 0, 0])
    rig.tick()
    assert not rig.faults


@pytest.mark.parametrize(("smooth", "sent"), [(True, [False, False]), (False, [True, False])])
def test_between_ticks_only_a_new_target_that_is_not_smoothed_is_sent(smooth, sent):
    rig = Rig(smooth=smooth)
    assert rig.guard.output(rig.state, rig.now, False) is None
    rig.send(position=ONES, period=0.01)
    rig.guard.watch(rig.state, rig.now, rig.now)
    assert [rig.guard.output(rig.state, rig.now, False) is not None for _ in sent] == sent


def test_between_ticks_a_device_that_has_lost_its_target_waits():
    rig = Rig(smooth=False)
    rig.tick(position=ZEROS, period=0.01)
    rig.send(release=True)
    assert rig.guard.output(rig.state, rig.now, False) is None


def test_tracking_is_watched_while_it_brakes_but_not_once_it_is_idle_at_rest():
    rig = Rig(tracking_error=0.3, fallback="home", start=[0.9, 0, 0])
    rig.follows = False
    rig.stop("disable")
    rig.state.position = array(ZEROS)
    rig.tick(30)
    assert not rig.faults
    rig.stop("exit")
    rig.tick(12)
    assert [fault.cause for fault in rig.faults] == ["tracking_error"]


def test_tracking_is_watched_again_after_an_arm_has_given_way():
    rig = Rig(tracking_error=0.3)
    rig.follows = False
    for count in (1, 2):
        rig.guard.enable(rig.state, rig.now)
        rig.send(position=[0.9, 0, 0])
        assert list(rig.tick(300).position) == ZEROS
        assert len(rig.faults) == count


def test_an_enable_calls_off_a_stop_that_has_not_been_sent_and_the_way_home():
    for fallback, cause in (("limp", "estop"), ("home", "exit")):
        rig = Rig(start=[0.5, 0, 0], fallback=fallback)
        rig.stop(cause)
        rig.guard.enable(rig.state, rig.now)
        assert rig.tick(5).position[0] == 0.5


def test_a_second_stop_ends_the_way_home():
    rig = Rig(start=[0.9, 0, 0], fallback="home")
    rig.stop("stale_command")
    assert rig.guard.moving
    rig.tick(20)
    rig.stop("force")
    assert rig.tick(200).position[0] > 0.7


def test_a_way_home_that_is_blocked_is_a_warning_until_the_next_enable():
    rig = Rig(fallback="home", changes={"home": (1.5, 0, 0)})
    rig.stop("exit")
    rig.tick(400)
    assert "not reached; the filter joint_range blocks it: a is" in rig.guard.goals.warning
    rig.guard.enable(rig.state, rig.now)
    assert rig.guard.goals.warning == ""


def test_a_continuous_joint_goes_home_by_less_than_half_a_turn():
    rig = Rig(TURNING, start=[0, 0, 12], fallback="home")
    rig.stop("exit")
    assert rig.tick(150).position[2] == pytest.approx(2 * math.tau)


def test_a_continuous_joint_whose_reading_wraps_neither_stops_nor_turns_when_it_gives_way():
    rig = Rig(TURNING, start=[0, 0, 3.4], tracking_error=0.3)
    rig.follows = False
    rig.state.position = array([0, 0, 3.4 - math.tau])
    rig.tick(30)
    assert not rig.faults
    rig.state.position = array([0, 0, 3 - math.tau])
    assert rig.tick(150).position[2] == pytest.approx(3)
    assert [fault.cause for fault in rig.faults] == ["tracking_error"]


@pytest.mark.parametrize(
    ("rest", "start", "is_powered", "target", "moves"),
    [
        (None, [0.9, 0, 0], True, None, False),
        ((0.8, 0, 0), [0.9, 0, 0], False, None, False),  # it lies there, and is not lifted
        ((0.8, 0, 0), [0.9, 0, 0], True, None, True),
        ((0.8, 0, 0), [0.9, 0, 0], False, [0.9, 0, 0], True),
        ((0.8, 0, 0), [0.5, 0, 0], False, None, True),
    ],
)
def test_going_to_rest(rest, start, is_powered, target, moves):
    rig = Rig(start=start, rest=rest)
    rig.stop("disable")
    if not is_powered:
        rig.guard.note_limp()
    rig.state.target = array(target)
    rig.guard.go_to_rest(rig.state, rig.now)
    assert rig.guard.moving == moves
    rig.tick(100)
    assert rig.state.position[0] == (0.8 if moves else start[0])


def test_a_rest_pose_beyond_the_range_is_gone_to_as_far_as_the_range_allows():
    rig = Rig(start=[0.9, 0, 0], rest=(1.1, 0, 0))
    rig.stop("disable")
    rig.guard.go_to_rest(rig.state, rig.now)
    assert rig.tick(60).position[0] == 1
    assert (rig.guard.moving, rig.guard.goals.warning) == (False, "")


def test_once_its_torque_is_off_it_is_sent_nothing_more():
    for fallback in ("home", "damp"):
        rig = Rig(start=[0.5, 0, 0], fallback=fallback)
        rig.stop("exit")
        rig.guard.goals.warning = "Missed."
        rig.guard.note_limp()
        assert (rig.tick(), rig.guard.moving, rig.guard.goals.warning) == (None, False, "")


def goal_state(rig):
    return rig.guard.goals.status and rig.guard.goals.status.state


def test_a_goal_is_underway_from_its_command_until_the_device_rests_there():
    rig = Rig()
    rig.send(position=[0.5, 0, 0])
    while rig.guard.schedule.ownership.owner:
        assert goal_state(rig) == "underway"
        rig.tick()
    assert rig.state.position[0] == 0.5
    rig.tick(11)
    assert (goal_state(rig), rig.guard.goals.status.source) == ("reached", "me")


def test_a_goal_beyond_the_range_is_missed_by_what_is_left():
    rig = Rig()
    rig.send(position=[1.25, 0, 0])
    rig.tick(120)
    assert rig.guard.goals.warning == (
        "arm: the goal was not reached; the filter joint_range blocks it: a is at the end of its "
        "range. a is 0.250 rad from it."
    )


def test_a_goal_is_not_judged_while_a_later_one_waits():
    rig = Rig()
    rig.send(position=[0.1, 0, 0])
    rig.send(stamp=rig.now + 1000 * MS, position=[0.2, 0, 0])
    rig.tick(90)
    assert goal_state(rig) == "underway"


@pytest.mark.parametrize(
    ("act", "state"),
    [
        (lambda rig: rig.stop("estop"), "cancelled"),
        (lambda rig: rig.send(release=True), "cancelled"),
        (lambda rig: rig.send_path(), "cancelled"),
        (lambda rig: rig.send(velocity=ZEROS), None),
        (lambda rig: rig.send(source="you", position=ZEROS), "underway"),  # it is refused
    ],
)
def test_what_ends_a_goal_early(act, state):
    rig = Rig()
    rig.send(position=[0.5, 0, 0])
    rig.tick(5)
    act(rig)
    rig.tick(5)
    assert goal_state(rig) == state


def test_only_a_tools_goal_is_judged_by_the_solver():
    rig = Rig()
    rig.guard.solver = Sliders()
    rig.guard.solver.miss = 0.5, 0.0
    rig.guard.enable(rig.state, rig.now)
    rig.guard.submit(ToolCommand(stamp=0, source="me", position=array(ZEROS)), rig.now)
    rig.tick(110)
    assert (goal_state(rig), rig.guard.goals.status.distance) == ("missed", 0.5)
    rig.send(position=ZEROS)
    rig.tick(15)
    assert goal_state(rig) == "reached"


def test_a_trajectory_that_is_due_at_once_is_followed_after_a_long_rest():
    rig = Rig(changes={"rate": 1000})  # its first step is too small to count as motion
    rig.now += 5000 * MS
    rig.send_path((0, [0.5, 0, 0]))
    rig.tick(5)
    assert rig.owner == "me"


def test_a_goal_for_later_gets_its_whole_second():
    rig = Rig()
    rig.guard.setpoints.chain._limiter.toward = lambda motion, _: motion
    rig.send(stamp=rig.now + 1000 * MS, position=[1, 0, 0])
    rig.tick(201)
    assert rig.owner == "me"
    rig.tick()
    assert rig.owner == ""


def test_a_goal_names_what_the_filter_that_holds_it_back_has_in_its_way():
    rig = Rig()
    barriers = SimpleNamespace(
        expect=lambda *_: None,
        steer=lambda motion, proposal, *_: (proposal, ""),
        obstacle={"joint_range": "a wall is in the way"}.get,
    )
    rig.guard = Guard(ARM, Rules(smooth=True), barriers)
    rig.guard.enable(rig.state, rig.now)
    rig.send(position=[1.25, 0, 0])
    rig.tick(120)
    assert "the filter joint_range blocks it: a wall is in the way" in rig.guard.goals.warning


def test_a_goal_that_a_filter_only_rocks_ends_as_missed(monkeypatch):
    rig = Rig()
    chain_follows = rig.guard.setpoints.follow

    def rock(target, *rest):
        """As a filter would that lets the first joint go 2 mrad, and then sends it back."""
        rocked = copy.copy(target)
        rocked.position = array([0.002 * (rig.now // (50 * MS) % 2), 0, 0])
        setpoint = chain_follows(rocked, *rest)
        rig.guard.interventions.report("collision", [0.5, 0, 0], rig.guard.position)
        return setpoint

    monkeypatch.setattr(rig.guard.setpoints, "follow", rock)
    rig.send(position=[0.5, 0, 0], source="python")
    rig.tick(390)
    assert rig.guard.schedule.target is not None
    rig.tick(100)
    assert rig.guard.schedule.target is None
    assert "the goal was not reached" in rig.guard.goals.warning
    assert "a is 0.500 rad from it" in rig.guard.goals.warning

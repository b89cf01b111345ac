"""Which commands count, when, and whose."""

import math
from unittest.mock import Mock

import numpy as np
import pytest
from rig import ARM, MS, Rig, array

from robot_io.hal.commands import JointCommand, ToolCommand, Trajectory, Waypoint
from robot_io.safety.schedule import Schedule
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import NEVER

GO = [0.5, -0.5, 0.2]
ONES = [1, 1, 1]
ZEROS = [0, 0, 0]


def test_shuffled_joints_are_matched_by_name_and_a_goal_frees_the_device():
    rig = Rig()
    assert not rig.send(name=("c", "a", "b"), position=[0.2, 0.5, -0.5])
    assert (rig.tick(30).source, rig.owner) == ("me", "me")
    held = rig.tick(70)
    assert (list(held.position), held.source, rig.owner, rig.faults) == (GO, "", "", [])


@pytest.mark.parametrize(
    ("offset", "cause"),
    [(5000, None), (5001, "early"), (-250, None), (-251, "late"), (-(10**7), "late")],
)
def test_stamps_far_from_now_are_dropped(offset, cause):
    rig = Rig()
    rig.tick(100)
    rig.send(stamp=rig.now + offset * MS, position=GO)
    rig.send_path((1, GO), stamp=rig.now + offset * MS)
    assert rig.guard.dropped == ({cause: 2} if cause else {})


def test_commands_from_before_the_enable_or_out_of_order_are_dropped():
    rig = Rig()
    assert "before the last enable" in rig.send(stamp=rig.now - 1, position=GO)
    assert not rig.send(stamp=rig.now, position=GO)
    rig.tick(10, velocity=ZEROS)
    assert "a newer command" in rig.send(stamp=rig.now - 11 * MS, velocity=ONES)
    assert not rig.send(stamp=rig.now - 10 * MS, velocity=ZEROS)
    assert not rig.send(stamp=rig.now - 20 * MS, velocity=ZEROS, source="you", takeover=True)
    assert rig.guard.dropped == {"before_enable": 1, "late": 1}


def test_a_command_waits_for_its_time_and_a_newer_plan_replaces_it():
    rig = Rig(smooth=False)
    for delay, value in ((50, 0.1), (100, 0.2), (150, 0.3), (100, 0.4)):
        rig.send(stamp=rig.now + delay * MS, position=[value, 0, 0])
    assert [rig.tick().position[0] for _ in range(7)] == [0] * 5 + [0.1] * 2
    assert rig.owner == "me"
    assert [rig.tick().position[0] for _ in range(10)] == [0.1] * 3 + [0.4] * 7


def test_the_queue_is_bounded():
    rig = Rig()
    refusals = [rig.send(stamp=rig.now + MS + n, position=GO) for n in range(514)]
    assert refusals.count("") == 512
    assert rig.guard.dropped == {"overflow": 2}


def test_a_stop_voids_what_was_waiting():
    rig = Rig()
    rig.send(stamp=rig.now + 100 * MS, position=GO)
    rig.guard.stop(Fault("estop", ""), rig.state, rig.now)
    assert "not active" in rig.send(position=GO)
    rig.guard.enable(rig.state, rig.now)
    assert list(rig.tick(50).position) == ZEROS


def test_a_second_source_is_refused_until_it_takes_over_on_purpose():
    rig = Rig()
    rig.tick(5, velocity=ZEROS)
    rig.send(stamp=rig.now + 10 * MS, position=[-1, 0, 0])
    assert "me owns it" in rig.send(source="you", position=GO)
    assert "me owns it" in rig.send(source="you", release=True)
    assert rig.send(source="you", position=[math.nan] * 3, takeover=True)
    assert (rig.owner, rig.guard.schedule.takeover) == ("me", "")
    assert not rig.send(source="you", stamp=rig.now + 300 * MS, position=GO, takeover=True)
    assert rig.guard.schedule.takeover == "you took arm over from me."
    assert list(rig.tick(29).position) == ZEROS
    assert list(rig.tick(150).position) == GO
    assert "must take it back" in rig.send(position=ZEROS)
    assert not rig.send(position=GO, takeover=True)
    rig.tick(2)
    assert not rig.send(position=ZEROS)
    assert rig.guard.dropped == {"not_owner": 2, "bad_value": 1, "former_owner": 1}


@pytest.mark.parametrize(
    ("command", "timeout", "ticks"),
    [
        ({"velocity": ZEROS}, None, 26),
        ({"effort": ZEROS}, None, 26),
        ({"position": GO, "kp": ONES, "kd": ONES}, None, 26),
        ({"position": GO, "period": 0.02}, None, 26),
        ({"position": GO, "period": 2}, None, 601),
        ({"position": GO, "period": 0.2}, 0.1, 11),
    ],
)
def test_the_watchdog_arms_at_the_first_command_of_a_stream(command, timeout, ticks):
    rig = Rig(timeout=timeout)
    rig.tick(100)
    rig.send(**command)
    rig.tick(ticks)
    assert not rig.faults
    assert rig.tick().source == ""
    assert rig.faults == [Fault("stale_command", f"arm: no command from me for {ticks * 10} ms.")]


def test_a_command_for_later_does_not_keep_a_velocity_running():
    rig = Rig()
    rig.send(velocity=[0, 0, 1])
    rig.send(stamp=rig.now + 4000 * MS, velocity=ZEROS)
    rig.tick(27)
    assert rig.faults[0].cause == "stale_command"


def test_releasing_brakes_with_no_fault():
    rig = Rig()
    rig.tick(30, velocity=[0, 0, 1])
    rig.send(release=True)
    assert (list(rig.tick(50).velocity), rig.owner, rig.faults) == (ZEROS, "", [])


def test_a_gentle_trajectory_is_followed_exactly():
    rig = Rig()
    rig.send_path((2, [0.4, 0, 0], [0.3, 0, 0]), (4, [0.8, 0, 0], ZEROS))
    rig.tick(201)
    seconds = np.arange(201) / 100
    assert np.array(rig.track)[3:, 0] == pytest.approx(
        0.15 * seconds**2 - 0.025 * seconds**3, abs=1e-12
    )
    assert rig.tick().velocity[0] == pytest.approx(0.3, abs=0.001)
    assert (list(rig.tick(230).position), rig.owner) == ([0.8, 0, 0], "")
    assert all(abs(asked - sent) < 1e-4 for asked, sent in rig.interventions().values())


def test_a_trajectorys_joints_are_matched_by_name():
    rig = Rig(start=[0.1, 0.2, 0.3], smooth=False)
    rig.send_path((1, [0.5, 0.3, 0.4]), name=("c", "a", "b"))
    assert rig.tick(51).position == pytest.approx([0.2, 0.3, 0.4])
    assert rig.tick(60).position == pytest.approx([0.3, 0.4, 0.5])


def test_a_trajectory_with_no_velocities_is_linear_and_keeps_the_device_through_a_pause():
    rig = Rig(smooth=False)
    rig.send_path((0, [0.2, 0, 0]), (1, [0.4, 0, 0]), (3, [0.4, 0, 0]), (4, ZEROS, ZEROS))
    assert [rig.tick(n).position[0] for n in (1, 50, 240)] == pytest.approx([0.2, 0.3, 0.4])
    assert rig.owner == "me"
    assert rig.tick(60).position[0] == pytest.approx(0.2)
    rig.send_path()
    assert (rig.tick(100).position[0], rig.owner) == (pytest.approx(0.2), "")


NOW = 10_000 * MS


def at_rest():
    return np.zeros(3), np.zeros(3)


def joints(position=GO, stamp=0, source="me", **more):
    return JointCommand(
        stamp=stamp, name=ARM.joints, position=array(position), source=source, **more
    )


def path(*points):
    waypoints = [Waypoint(time, *map(array, arrays)) for time, *arrays in points]
    return Trajectory(stamp=0, name=("a",), points=waypoints, source="me")


def test_the_goal_is_the_position_last_asked_for_and_waiting_commands_keep_the_device():
    schedule = Schedule(ARM, Rules(), NOW)
    assert (schedule.goal, schedule.next_due, schedule.on_path) == (None, NEVER, False)
    schedule.submit(joints(), NOW)
    schedule.submit(joints(ONES, stamp=NOW + 1), NOW)
    assert (schedule.goal.tolist(), schedule.next_due) == (ONES, NOW)
    schedule.advance(NOW, NOW, at_rest)
    assert schedule.target.position.tolist() == GO
    schedule.finish_goal()
    assert (schedule.target, schedule.ownership.owner) == (None, "me")
    schedule.advance(NOW + 1, NOW, at_rest)
    assert schedule.goal.tolist() == ONES
    schedule.submit(path((1, [0.5])), NOW + 2)
    assert schedule.goal is None
    schedule.advance(NOW + 2, NOW, at_rest)
    schedule.finish_goal()
    assert schedule.on_path and schedule.target.dense
    schedule.submit(joints(period=0.1), NOW + 3)
    schedule.advance(NOW + 3, NOW, at_rest)
    schedule.finish_goal()
    assert not schedule.on_path and schedule.target.position.tolist() == GO
    assert [schedule.silence(NOW + 3 + age) for age in (300 * MS, 301 * MS)] == [0, 301 * MS]


def test_a_slow_streams_command_may_be_as_old_as_its_timeout():
    rig = Rig()
    rig.tick(100)
    assert "0.601 s old" in rig.send(stamp=rig.now - 601 * MS, position=GO, period=0.2)
    assert not rig.send(stamp=rig.now - 600 * MS, position=GO, period=0.2)
    assert "6.000 s ahead" in rig.send(stamp=rig.now + 6000 * MS, position=GO)


def test_tool_steps_of_one_instant_add_up_and_only_the_first_starts_afresh():
    solver = Mock(**{"step.return_value": (np.ones(3), False)})
    start = Mock(side_effect=at_rest)
    schedule = Schedule(ARM, Rules(), NOW, solver)
    for _ in range(2):
        schedule.submit(ToolCommand(stamp=0, position=np.zeros(3), source="me"), NOW)
    schedule.advance(NOW, NOW, start)
    assert [call.args[1] for call in solver.aim.call_args_list] == [True, False]
    assert start.call_count == 2 and schedule.target.position.tolist() == ONES


def test_a_longer_trajectory_replaces_one_of_the_same_instant_before_it_begins():
    start = Mock(side_effect=at_rest)
    schedule = Schedule(ARM, Rules(), NOW)
    for _ in range(2):
        schedule.submit(path((1, [0.5]), (2, [0.5])), NOW)
    schedule.advance(NOW, NOW, start)
    assert start.call_count == 1


def test_a_streamed_point_counts_from_the_tick_before_and_keeps_the_device_until_it_is_due():
    schedule = Schedule(ARM, Rules(), NOW)
    schedule.finish_goal()
    for now in (NOW, NOW + 100 * MS):
        schedule.submit(path((0.1, [0])), now)
        schedule.advance(now, now, at_rest)
    for now, owner in [(NOW + 189 * MS, "me"), (NOW + 190 * MS, "")]:
        schedule.advance(now, now, at_rest)
        assert not schedule.target.dense
        schedule.finish_goal()
        assert (schedule.ownership.owner, schedule.on_path) == (owner, bool(owner))


@pytest.mark.parametrize("between", [None, joints(ZEROS), joints(release=True)])
def test_another_command_ends_a_stream_of_points(between):
    schedule = Schedule(ARM, Rules(), NOW)
    point = path((0.1, None, [1]))
    for now, command in [(NOW, point), (NOW + 50 * MS, between), (NOW + 100 * MS, point)]:
        if command:
            schedule.submit(command, now)
        schedule.advance(now, now, at_rest)
    schedule.advance(NOW + 900 * MS, NOW + 900 * MS, at_rest)
    assert schedule.target.position[0] == pytest.approx(0.05 if between else 0.15)


@pytest.mark.parametrize(
    ("reached", "rules", "start", "speed"),
    [
        (0.03, Rules(), 0.03, 0.03),
        (5, Rules(), 0.04, -2),
        (-5, Rules(), -0.04, -2),
        (5, Rules(low_pass=1 / math.pi), 0.04 + 1, -2),
        (5, Rules(smooth=True), 0.04 + 0.2 + 0.02, -2),
    ],
)
def test_a_trajectory_goes_on_from_the_last_but_not_from_further_than_the_filters_lag(
    reached, rules, start, speed
):
    """The device is at zero, moving at -2 rad/s. The old trajectory has got to `reached`."""
    schedule = Schedule(ARM, rules, NOW)
    schedule.submit(path((0, [0]), (2, [2 * reached])), NOW)
    schedule.advance(NOW, NOW, at_rest)
    now = NOW + 1000 * MS
    schedule.submit(path((1, None, [0])), now)
    schedule.advance(now, now, lambda: (np.zeros(3), np.full(3, -2.0)))
    assert schedule.target.position[0] == pytest.approx(start)
    schedule.advance(now + 1000 * MS, now + 1000 * MS, at_rest)
    assert schedule.target.position[0] == pytest.approx(start + speed / 2)


@pytest.mark.parametrize(("period", "first"), [(0.01, ZEROS), (0, GO)])
def test_after_a_hand_back_a_stream_is_joined_gently_and_a_goal_is_not(period, first):
    schedule = Schedule(ARM, Rules(), NOW)
    schedule.submit(joints(), NOW)
    schedule.submit(joints(source="you", takeover=True, release=True), NOW)
    assert schedule.takeover == "you took arm over from me."
    schedule.submit(joints(source="you", takeover=True, release=True), NOW)
    assert schedule.takeover == ""
    schedule.submit(joints(period=period), NOW)
    schedule.advance(NOW, NOW, at_rest)
    target = schedule.target
    assert schedule.ease(target, ZEROS, NOW).position.tolist() == pytest.approx(first)
    assert schedule.ease(target, ZEROS, NOW + 5000 * MS) is target


def test_a_plain_release_is_no_hand_back():
    schedule = Schedule(ARM, Rules(), NOW)
    schedule.submit(joints(release=True), NOW)
    schedule.submit(joints(period=0.01), NOW)
    schedule.advance(NOW, NOW, at_rest)
    assert schedule.ease(schedule.target, ZEROS, NOW) is schedule.target


def test_a_streamed_point_replaces_what_waits_for_a_later_instant():
    rig = Rig()
    rig.send(stamp=rig.now + 50 * MS + 1, position=GO)
    rig.send_path((0.1, [0.1, 0, 0]), stamp=rig.now + 50 * MS)
    assert rig.guard.schedule.next_due == rig.now + 50 * MS
    assert rig.tick(100).position == pytest.approx([0.1, 0, 0])

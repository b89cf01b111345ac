"""Which commands count, when, and whose."""

import math

import msgspec
import numpy as np
import pytest
from rig import LIMITS, MS, Rig

from robot_io.safety.state import Fault

GO = [0.5, -0.5, 0.2]
ONES = [1, 1, 1]
ZEROS = [0, 0, 0]


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        ({"name": ("a", "b"), "position": [0, 0]}, "bad_joints", "c is missing"),
        ({"name": ("a", "b", "x"), "position": GO}, "bad_joints", 'no joint "x"'),
        ({"name": ("a", "b", "b"), "position": GO}, "bad_joints", "named twice"),
        ({"name": ("a", "b", "c", "c"), "position": [0] * 4}, "bad_joints", "named twice"),
        ({"name": (), "position": GO}, "bad_joints", "a is missing"),
        ({"position": []}, "bad_shape", "0 values for 3 joints"),
        ({}, "bad_shape", "give a position"),
        ({"position": GO, "kp": ONES}, "bad_shape", "give a position"),
        ({"position": GO, "effort": ONES}, "bad_shape", "give a position"),
        ({"position": [0, math.nan, 0]}, "bad_value", "holds nan"),
        ({"position": [0, 0, -1e6]}, "bad_value", "holds 1e+06"),
    ],
)
def test_a_malformed_command_is_dropped_and_counted(command, cause, words):
    rig = Rig()
    assert words in rig.send(**command) == rig.guard.last_drop
    assert (rig.guard.dropped, rig.owner) == ({cause: 1}, "")
    assert list(rig.tick(5).position) == ZEROS
    assert not rig.faults


@pytest.mark.parametrize(
    "command",
    [
        {"position": [math.inf, 0, 0], "period": 0.02},
        {"velocity": [1e9, 0, 0]},
        {"position": GO, "kp": [1, -0.1, 1], "kd": ONES},
        {"position": GO, "kp": ONES, "kd": [1, -0.1, 1]},
        {"position": GO, "period": 2.1},
        {"position": GO, "period": -0.1},
    ],
)
def test_a_stream_that_breaks_down_is_a_fault(command):
    rig = Rig()
    rig.send(**command)
    rig.tick()
    assert [fault.cause for fault in rig.faults] == ["bad_command"]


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


def test_modes_that_outlive_a_crash_need_a_watchdog_or_an_opt_in():
    rig = Rig(allow_rate_modes=False)
    for command in (
        {"velocity": ONES},
        {"effort": ONES},
        {"position": GO, "kp": [1, 0, 1], "kd": ONES},
    ):
        assert "allow_without_watchdog" in rig.send(**command)
    pd = {"position": GO, "kp": [2, 2, 2], "kd": [4, 4, 4]}
    assert rig.send(**pd, effort=[0, -1, 0]) and rig.send(
        **pd, effort=[0.2, 0, 0], velocity=[0.2, 0, 0]
    )
    assert not rig.send(**pd, effort=[0.9, 0, 0], velocity=[0, 0.2, 0])
    assert rig.guard.dropped == {"mode_refused": 5}


def test_an_effort_needs_a_limit():
    rig = Rig(changes={"limits": msgspec.structs.replace(LIMITS, effort=(1, math.inf, 1))})
    assert "limits.effort" in rig.send(effort=ONES)
    assert "limits.effort" in rig.send(position=GO, kp=ONES, kd=ONES, effort=[0, 1, 0])
    assert not rig.send(position=GO, kp=ONES, kd=ONES)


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


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([(1, GO), (1, GO)], "and increase"),
        ([(-0.1, GO)], "and increase"),
        ([(0.5, GO), (1, [0, 0])], "2 values"),
        ([(1, GO, [math.nan] * 3)], "holds nan"),
        ([(n, GO) for n in range(10_001)], "10000 points at most"),
    ],
)
def test_a_bad_trajectory_is_dropped_whole(points, words):
    rig = Rig()
    assert words in rig.send_path(*points)
    assert (list(rig.tick(3).position), rig.faults) == (ZEROS, [])

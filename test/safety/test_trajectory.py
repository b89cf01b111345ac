"""A trajectory's checks and its shape, and streams of one-point trajectories."""

import math

import msgspec
import numpy as np
import pytest
from rig import ARM, MS, Rig, array
from scipy.interpolate import BPoly

from robot_io.hal import JointLimits, ModelJoint
from robot_io.hal.commands import ACTION_SOURCE, Trajectory, Waypoint
from robot_io.safety.admission import Drop
from robot_io.safety.trajectory import JointMotion, Path

NOW = 10_000 * MS
JOINTS = (ModelJoint(-1, 1), ModelJoint(-2, 0.5), ModelJoint(-math.inf, math.inf))
WRIST = msgspec.structs.replace(ARM, model_joints=JOINTS)
"""Its joint `c` is continuous, and turns at up to 3 rad/s."""


def make(*points, name="a", stamp=0, now=NOW):
    """A point is a time, and then a position, a velocity and an acceleration of one joint."""
    waypoints = [
        Waypoint(
            time, *(None if value is None else array(np.atleast_1d(value)) for value in values)
        )
        for time, *values in points
    ]
    return Path(
        Trajectory(stamp=stamp, name=tuple(name), points=waypoints, source="me"), WRIST, now
    )


def begun(*points, start=0.0, speed=0.0, previous=None, now=NOW, **more):
    path = make(*points, now=now, **more)
    path.begin(JointMotion(np.full(3, start), np.full(3, speed)), now, previous)
    return path


def at(path, *seconds, joint=0):
    return [path.sample(NOW + round(1000 * MS * time)).position[joint] for time in seconds]


@pytest.mark.parametrize(
    ("points", "name", "cause", "words"),
    [
        ([(1, 0), (1, 0)], "a", "bad_value", "and increase"),
        ([(-1e-9, 0)], "a", "bad_value", "start at zero"),
        ([(math.nan, 0)], "a", "bad_value", "start at zero"),
        ([(1, 0), (2, [0, 0])], "a", "bad_shape", "a point has 2 values for 1 joints"),
        ([(1, 0, math.nan)], "a", "bad_value", "a point holds nan"),
        ([(1, None, None, -1e6)], "a", "bad_value", "a point holds 1e+06"),
        ([(1, 0), (2, None)], "a", "bad_shape", "no positions, velocities or accelerations"),
        ([(1, 0)], "", "bad_joints", "names no joint"),
        ([(1, 0)], "x", "bad_joints", 'no joint "x"'),
        ([(1, [0, 0])], "aa", "bad_joints", "named twice"),
    ],
)
def test_a_bad_trajectory_is_dropped(points, name, cause, words):
    with pytest.raises(Drop) as drop:
        make(*points, name=name)
    assert drop.value.cause == cause and words in str(drop.value)


def test_it_may_have_ten_thousand_points():
    points = [Waypoint(index, np.zeros(1)) for index in range(10_001)]
    assert Path(Trajectory(stamp=0, name=("a",), points=points[:-1]), ARM, NOW).stamp == NOW
    with pytest.raises(Drop, match="10000 points at most") as drop:
        Path(Trajectory(stamp=0, name=("a",), points=points), ARM, NOW)
    assert drop.value.cause == "bad_shape"


@pytest.mark.parametrize("derivatives", [1, 2, 3])
def test_it_is_the_polynomial_that_fits_what_the_points_give(derivatives):
    knots = np.array([[0.1, -0.3, 0], [0.5, 0.2, -0.7], [-0.4, 0.6, 0.9]])[:, :derivatives]
    path = begun((0.5, *knots[1]), (2, *knots[2]), start=0.1, speed=-0.3)
    expected = BPoly.from_derivatives([0, 0.5, 2], knots)
    times = [0, 0.1, 0.4, 0.5, 1.3, 1.999]
    assert at(path, *times) == pytest.approx(expected(times))
    speeds = [path.motion_at(NOW + round(time * 1000) * MS).velocity[0] for time in times]
    assert speeds == pytest.approx(expected.derivative()(times))


def test_at_its_end_it_becomes_a_goal_at_rest():
    path = begun((1, 0.5, 0.2))
    before = path.sample(NOW + 1000 * MS - 1)
    after = path.sample(NOW + 1000 * MS)
    assert (before.dense, after.dense, after.timeout) == (True, False, None)
    assert (after.stamp, after.source, after.mode) == (NOW + 1000 * MS, "me", "position")
    assert after.position.tolist() == [0.5, 0, 0]
    assert not path.motion_at(NOW + 1000 * MS).velocity.any()


def test_joints_are_matched_by_name_and_the_others_hold():
    path = begun((1, [0.9, 0.5], [0, 0]), name="ca", start=0.1, speed=0.4)
    assert path.sample(NOW + 1000 * MS).position.tolist() == [0.5, 0.1, 0.9]
    assert at(path, 0.3, joint=1) == [0.1]


def test_a_zero_stamp_is_the_tick_at_which_it_begins():
    path = make((1, 1))
    path.begin(JointMotion(np.zeros(3), np.zeros(3)), NOW - 100 * MS)
    assert at(path, -0.2, 0, 0.9) == pytest.approx([0, 0.1, 1])


def test_an_old_stamp_keeps_its_times_and_starts_from_where_the_device_is():
    old = NOW - 200 * MS
    assert at(begun((1, 0.8), stamp=old), 0, 0.4, 0.8) == pytest.approx([0, 0.4, 0.8])
    assert at(begun((0.1, 0.1), (1, 1), stamp=old), 0, 0.8) == pytest.approx([0.2, 1])
    assert at(begun((0.1, None, 1), (1, None, 1), stamp=old), 0, 0.8) == pytest.approx([0, 0.8])


@pytest.mark.parametrize(
    ("points", "positions"),
    [
        ([(1, None, 0.3), (2, None, 0)], [0.35, 0.5]),
        ([(1, None, None, 0.4), (2, None, None, -0.4)], [0.35, 0.65]),
        ([(1, 0.7), (2, None, 0.4)], [0.7, 0.9]),
        ([(1, 0.7), (2, None, None, 0.4)], [0.7, 0.8]),
        ([(1, None, 0.3), (2, 0.9)], [0.35, 0.9]),
    ],
)
def test_missing_positions_are_integrated_by_the_trapezoid_rule(points, positions):
    assert at(begun(*points, start=0.15, speed=0.1), 1, 2) == pytest.approx(positions)


def test_the_velocity_changes_evenly_between_velocity_points():
    assert at(begun((0, 0), (2, None, 1)), 0.5, 1) == pytest.approx([0.0625, 0.25])


@pytest.mark.parametrize(
    ("start", "written", "expected"),
    [
        (3.2, [3.2 - math.tau, 3.5 - math.tau], [3.2, 3.5]),
        (20, [1, 2], [1 + 3 * math.tau, 2 + 3 * math.tau]),
        (0, [3.1, 3.2], [3.1, 3.2]),
        (0, [3.2, 3.3], [3.2 - math.tau, 3.3 - math.tau]),
        (3, [3.1, -3.1, -3, 3], [3.1, math.tau - 3.1, math.tau - 3, 3]),
        (3, [math.pi, -math.pi], [math.pi, math.pi]),
        (0, [0, 6.3, 0], [0, 6.3, 0]),
    ],
)
def test_a_continuous_joint_takes_the_nearest_turn(start, written, expected):
    times = range(1, len(written) + 1)
    path = begun(*zip(times, written, strict=True), name="c", start=start)
    assert at(path, *times, joint=2) == pytest.approx(expected)


def test_a_long_way_that_there_is_time_for_is_taken_as_written():
    assert at(begun((0, 3), (2, -3), name="c", start=3), 1, joint=2) == [0]
    assert at(begun((1, -3), name="a", start=3), 1) == [-3]


def second_of_stream(first, second, after=0.1, start=0.0, **more):
    """The second begins at NOW, `after` seconds later than the first."""
    previous = begun(*first, now=NOW - round(after * 1000 * MS))
    return begun(*second, previous=previous, start=start, **more)


@pytest.mark.parametrize(
    ("start", "speed", "seconds"),
    [(0.1, 0, 0.1), (0.15, 0, 0.1), (0, 0, 0.16), (-1, 0, 0.35), (0, 1.6, 0.125)],
)
def test_a_stream_that_is_behind_catches_up_gently(start, speed, seconds):
    path = second_of_stream([(0.1, 0.1, 0)], [(0.1, 0.2, 0)], start=start, speed=speed)
    assert at(path, seconds / 4, seconds) == pytest.approx([0.75 * start + 0.05, 0.2])


def test_a_streamed_point_that_is_overdue_is_not_jumped_to():
    path = second_of_stream([(0.1, 0.1)], [(0.1, 0.2)], start=0.1, stamp=NOW - 150 * MS)
    assert at(path, 0, 0.04, 0.08) == pytest.approx([0.1, 0.15, 0.2])
    path = second_of_stream([(0.1, 0.1)], [(0.1, 0.2)], start=0.15, stamp=NOW - 50 * MS)
    assert at(path, 0.025, 0.05) == pytest.approx([0.175, 0.2])


def test_a_stream_with_no_pace_to_go_by_keeps_its_times():
    assert at(second_of_stream([(0.1, 0.2)], [(0.1, 0.2)]), 0.05) == pytest.approx([0.1])
    assert at(second_of_stream([(0, 0.1)], [(0, 0.2)], speed=0.1), 0) == [0.2]


@pytest.mark.parametrize(("duration", "position"), [(0.25, 0.25), (0.5, 0.15625)])
def test_only_a_slow_stream_is_cubic(duration, position):
    path = second_of_stream([(duration, 0, 0)], [(duration, 1, 0)], after=duration)
    assert at(path, duration / 4) == pytest.approx([position])


@pytest.mark.parametrize(
    ("first", "after", "name", "joins"),
    [
        ([(0.5, None, 1)], 0.549, "a", True),
        ([(0.5, None, 1)], 0.551, "a", False),
        ([(0.5, None, 1)], 0.25, "a", True),
        ([(0.5, None, 1)], 0.249, "a", False),
        ([(0.5, None, 1)], 0.5, "b", False),
        ([(0.1, None, 1), (0.5, None, 1)], 0.5, "a", False),
    ],
)
def test_what_counts_as_a_stream(first, after, name, joins):
    path = second_of_stream(first, [(0.2, None, 1)], after, start=0.25, name=name)
    assert at(path, 1, joint="ab".index(name)) == pytest.approx([0.45 if joins else 0.35])


@pytest.mark.parametrize(("after", "joins"), [(0.75, True), (0.751, False)])
def test_a_stream_of_positions_outlasts_a_longer_pause(after, joins):
    path = second_of_stream([(0.5, 0.1)], [(0.1, 0.2)], after)
    assert path.has_ended(NOW + 100 * MS) != joins


def test_an_actions_goal_is_no_point_of_a_stream():
    goal = Trajectory(stamp=0, name=("a",), points=[Waypoint(1, np.zeros(1))], source=ACTION_SOURCE)
    assert make((1, 0)).can_stream and not Path(goal, ARM, NOW).can_stream


@pytest.mark.parametrize(("velocity", "end"), [(1, -0.75), (4, -0.3)])
def test_a_velocity_stream_that_is_held_back_builds_up_no_debt(velocity, end):
    point = [(0.1, None, velocity)]
    path = second_of_stream(point, point, start=-1)
    assert at(path, 0, 1) == pytest.approx([-1, end])


def test_an_acceleration_stream_goes_on_from_its_last_point():
    point = [(0.1, None, None, 2)]
    assert at(second_of_stream(point, point), 1) == pytest.approx([0.005 + 0.02])


def stream(rate, form, lead=None, stall=0.0, joint="a", **rules):
    """0.3 rad/s for 1.5 s, with jitter. Gives the distance when it ends, and the top speed."""
    limits = JointLimits((-9, -9, -math.inf), (9, 9, math.inf), (2,) * 3, (15,) * 3, (1500,) * 3)
    limits = msgspec.structs.replace(limits, effort=(1,) * 3)
    start = 3 if joint == "c" else 0
    rig = Rig(WRIST, start=[start] * 3, changes={"limits": limits}, **rules)
    sent = np.arange(round(1.5 * rate)) / rate
    arrivals = np.sort(sent + np.random.default_rng(0).uniform(0, 0.004, len(sent)))
    arrivals[(arrivals > 0.5) & (arrivals < 0.5 + stall)] = 0.5 + stall
    for tick in range(200):
        for time in sent[np.ceil(arrivals * 100) == tick]:
            position = [math.remainder(start + 0.3 * (time + 1 / rate), math.tau)]
            point = {
                "positions": (position,),
                "both": (position, [0.3]),
                "zero velocities": (position, [0], [0]),
                "velocities": (None, [0.3]),
            }[form]
            assert not rig.send_path((lead or 1 / rate, *point), name=(joint,))
        rig.tick()
    track = np.array(rig.track)[3:, "abc".index(joint)] - start
    assert not rig.faults
    return track[150], np.abs(np.diff(track)).max() * 100


@pytest.mark.parametrize("rate", [4, 30, 70, 100, 130])
@pytest.mark.parametrize("form", ["positions", "both", "velocities"])
def test_a_servo_stream_is_followed_at_its_own_speed(rate, form):
    distance, speed = stream(rate, form)
    assert 0.4 < distance <= 0.456 and speed < 0.45


def test_a_fast_stream_whose_velocities_are_all_zero_does_not_stop_at_each_point():
    distance, speed = stream(30, "zero velocities")
    assert 0.4 < distance <= 0.456 and speed < 0.45


@pytest.mark.parametrize("case", [{"stall": 0.1}, {"joint": "c"}, {"low_pass": 5}])
def test_a_servo_stream_through_a_stall_a_wrap_or_a_low_pass(case):
    distance, speed = stream(100, "both", **case)
    assert 0.4 < distance <= 0.456 and speed < 0.45


def test_frequent_points_that_are_each_due_much_later_lag_by_that_time():
    distance, speed = stream(100, "positions", lead=0.4)
    assert distance == pytest.approx(0.3 * (1.5 - 0.4), abs=0.02) and speed < 0.45


def test_a_rolling_window_of_stamped_points_is_followed():
    """Newer Servos send the points from 0.1 s ago to 0.1 s ahead, every period."""
    rig = Rig()
    rig.tick(20)
    for tick in range(100):
        points = [(i / 100, [0.003 * max(tick + i - 20, 0)], [0.3]) for i in range(20)]
        assert not rig.send_path(*points, name=("a",), stamp=rig.now - 103 * MS)
        rig.tick()
    track = np.array(rig.track)[:, 0]
    assert track[-1] == pytest.approx(0.27, abs=0.02) and np.diff(track).max() < 0.0045


@pytest.mark.parametrize(
    ("first", "name", "joins"),
    [([(0.1, 0.1)], "a", True), ([(0.1, 0.1)], "b", False), ([(0.05, 0), (0.1, 0.1)], "a", False)],
)
def test_only_single_points_for_the_same_joints_are_smoothed_as_a_stream(first, name, joins):
    assert second_of_stream(first, [(0.1, 0.2)], name=name).sample(NOW).dense != joins


def test_a_velocity_stream_advances_by_the_mean_time_between_its_points():
    path = None
    for sent in (0, 40, 100):
        path = begun((0.2, None, 1), start=sent / 1000, speed=1, previous=path, now=NOW + sent * MS)
    assert at(path, 9) == pytest.approx([0.2 + 0.04 + 0.05])

import math
from types import SimpleNamespace

import numpy as np
import pytest
import ruckig
from rig import ARM, LIMITS, Rig, array, state_at
from world import assert_within_limits

from robot_io.safety.admission import Target
from robot_io.safety.filter_chain import FilterChain
from robot_io.safety.filters.motion_limits import Motion
from robot_io.station.spec.station import Rules

ZEROS = [0, 0, 0]
ONES = [1, 1, 1]
NASTY = [math.nan, math.inf, -math.inf, 1e9, -1e300, 999_999, 5e-324, 0.0, 1.0, -1.0, 0.5, -2.0]


def random_values(random, size):
    values = random.normal(size=size) * 10.0 ** random.integers(-4, 2)
    if size and random.random() < 0.1:
        values[random.integers(size)] = random.choice(NASTY)
    return values


def random_command(rig, random, forms):
    size = 3 if random.random() < 0.97 else random.integers(5)
    arrays = {name: random_values(random, size) for name in random.choice(forms).split()}
    arrays |= {name: np.abs(arrays[name]) + 1e-3 for name in ("kp", "kd") if name in arrays}
    if "position" in arrays and size == 3 and random.random() < 0.5:
        arrays["position"] = rig.guard.position + arrays["position"] * 1e-3
    return {
        "name": tuple(random.permutation(list("abc" if random.random() < 0.97 else "abbx"))),
        "stamp": 0
        if random.random() < 0.8
        else rig.now + int(random.normal() * 10 ** random.integers(12)),
        "source": "me" if random.random() < 0.9 else "you",
        "takeover": random.random() < 0.1,
        "release": random.random() < 0.01,
        "period": random.choice([0, 0.01, 0.1]),
        **arrays,
    }


def bombard(rig, seed, count, forms):
    random = np.random.default_rng(seed)
    for _ in range(count):
        if rig.guard.schedule is None:
            rig.guard.enable(rig.state, rig.now)
        if random.random() < 0.01:
            rig.send_path(*((n * random.random(), random_values(random, 3)) for n in range(3)))
        rig.send(**random_command(rig, random, forms))
        rig.tick(1 if random.random() < 0.98 else 40)
    assert count / 20 < rig.guard.dropped.total() < count * 0.8


@pytest.mark.parametrize(
    ("seed", "start", "rules"),
    [(0, ZEROS, {}), (1, [1.2, -2.3, 0], {}), (2, ZEROS, {"low_pass": 5, "fallback": "home"})],
)
@pytest.mark.no_cover
def test_no_command_breaks_a_motion_limit(seed, start, rules):
    rig = Rig(start=start, **rules)
    bombard(rig, seed, 25_000, ["position", "velocity", "position velocity"])
    track = np.array(rig.track)
    assert_within_limits(track, ARM)
    assert np.ptp(track, axis=0).min() > 1, "it did move"
    assert (np.abs([output.velocity for output in rig.outputs]) <= LIMITS.velocity).all()


@pytest.mark.parametrize("smooth", [True, False])
@pytest.mark.parametrize("count", [4000, pytest.param(15_000, marks=pytest.mark.long)])
def test_no_command_breaks_the_range_or_the_effort_limit(smooth, count):
    rig = Rig(smooth=smooth)
    rig.follows = False
    rig.state.velocity = np.array([0.05, -0.02, 0.1])
    forms = ["position", "velocity", "effort", "position kp kd", "position velocity effort kp kd"]
    bombard(rig, 3, count, forms)
    assert {output.mode for output in rig.outputs} == {"position", "velocity", "effort", "pd"}
    for output in rig.outputs:
        effort = np.zeros(3) if output.effort is None else output.effort
        if output.mode != "effort":
            assert (output.position >= LIMITS.lower).all() and (
                output.position <= LIMITS.upper
            ).all()
            assert (np.abs(output.velocity) <= LIMITS.velocity).all()
        if output.mode == "pd":
            effort = (
                effort
                + output.kp * output.position
                + output.kd * (output.velocity - rig.state.velocity)
            )
        assert (np.abs(effort) <= np.array(LIMITS.effort) + 1e-6).all()


def test_a_safe_stream_passes_unchanged():
    rig = Rig()
    for tick in range(300):
        wanted = np.array([0.3, -0.2, 0.5]) * (1 - math.cos(tick / 100)) ** 2 / 4
        assert list(rig.tick(position=wanted, period=0.01).position) == list(wanted)
    assert rig.interventions() == {}


def test_a_smooth_stream_that_runs_at_the_limit_is_braked_in_time():
    rig = Rig()
    for tick in range(200):
        rig.tick(position=[0.5 * (tick / 100) ** 2, 0, 0], period=0.01)
    assert_within_limits(np.array(rig.track), ARM)
    assert rig.track[100][0] == pytest.approx(0.5 * 0.97**2)
    assert rig.track[-1][0] == 1


def test_a_goal_is_reached_as_fast_as_allowed_and_not_overshot():
    rig = Rig()
    rig.send(position=[1.2, 0, 0.001])
    rig.tick(72)
    assert rig.track[-1] == pytest.approx([1, 0, 0.001], abs=1e-9)
    assert np.max(rig.track, axis=0) == pytest.approx([1, 0, 0.001], abs=1e-12)
    changed = {(i.filter, i.joint): i for i in rig.guard.interventions.take()}
    clamped = changed["joint_range", "a"]
    assert (clamped.device, clamped.requested, clamped.sent, clamped.count) == ("arm", 1.2, 1, 72)
    assert set(changed) == {("joint_range", "a"), ("motion_limits", "a"), ("motion_limits", "c")}
    rig.tick(2)
    assert (rig.owner, rig.guard.moving) == ("", False)


@pytest.mark.parametrize("smooth", [True, False])
def test_a_velocity_ends_at_the_range(smooth):
    rig = Rig(smooth=smooth)
    assert rig.tick(40, velocity=[1, -0.5, 9]).velocity == pytest.approx([1, -0.5, 3])
    assert rig.interventions()["motion_limits", "c"] == pytest.approx((9, 3))
    output = rig.tick(500, velocity=[1, -0.5, 0])
    assert output.mode == "velocity"
    assert [*output.position[:2], *output.velocity] == pytest.approx([1, -2, 0, 0, 0], abs=1e-6)
    assert rig.interventions()["joint_range", "a"] == pytest.approx((1, 0), abs=1e-6)


def test_a_joint_that_starts_outside_may_only_move_back_in():
    rig = Rig(start=[1.2, -2.2, 0])
    assert list(rig.tick(50, position=[2, -3, 0]).position) == [1.2, -2.2, 0]
    rig.tick(50, position=[1.1, -2.1, 0])
    assert list(rig.tick(50, position=[2, -3, 0]).position) == [1.1, -2.1, 0]


def test_the_low_pass_has_its_time_constant_and_a_goal_still_ends():
    rig = Rig(start=[0.5, 0, 0], smooth=False, low_pass=1 / (2 * math.pi * 0.1))
    rig.send(position=[1, 0, 0])
    assert rig.tick(11).position[0] == pytest.approx(1 - 0.5 / math.e)
    assert rig.interventions()["low_pass", "a"] == pytest.approx((1, 1 - 0.5 / math.e))
    assert (rig.tick(150).position[0], rig.owner) == (1, "")
    assert rig.tick(11, effort=[-1, 0, 0]).effort[0] == pytest.approx(1 / math.e - 1)


def test_a_pd_setpoint_is_written_at_once_and_unchanged():
    rig = Rig(smooth=False)
    arrays = {
        "position": [0.9, -1.5, 0.1],
        "velocity": [1, 0, -1],
        "effort": [0.1, 0.2, 0.3],
        "kp": ONES,
        "kd": [0.1] * 3,
    }
    rig.send(**arrays)
    rig.guard.watch(rig.state, rig.now, rig.now)
    output = rig.guard.output(rig.state, rig.now, False)
    assert {name: list(getattr(output, name)) for name in arrays} == arrays
    assert rig.guard.output(rig.state, rig.now, False) is None


def test_a_smoothed_device_waits_for_its_tick_and_a_velocity_moves_only_on_ticks():
    for smooth in (True, False):
        rig = Rig(smooth=smooth)
        rig.send(velocity=ONES)
        rig.guard.watch(rig.state, rig.now, rig.now)
        output = rig.guard.output(rig.state, rig.now, False)
        assert output is None if smooth else list(output.position) == ZEROS


def test_a_pd_law_saturates_at_the_effort_limit():
    rig = Rig(smooth=False)
    output = rig.tick(position=[1, -1, 0], kp=[10, 1, 1], kd=[2, 0, 0], effort=[0, 0, -3])
    assert (list(output.kp), list(output.kd), list(output.effort)) == (
        [5, 1, 1],
        [1, 0, 0],
        [0, 0, -1],
    )
    assert rig.interventions() == {("effort", "a"): (10, 5), ("effort", "c"): (-3, -1)}


@pytest.mark.parametrize(
    ("position", "velocity", "pushed", "pulled"),
    [
        (0, 0, 5, -5),
        (1, 0, 0, -5),
        (-1, 0, 5, 0),
        (0.96, 1, 0, -5),
        (0.94, 1, 5, -5),
        (0, 2, 0, -5),
        (0, -2, 5, 0),
    ],
)
def test_no_effort_toward_a_limit_that_is_reached(position, velocity, pushed, pulled):
    rig = Rig(start=[position, 0, 0], smooth=False)
    rig.state.velocity = np.array([velocity, 0.0, 0]) if velocity else None
    assert [rig.tick(effort=[e, 0, 0]).effort[0] for e in (9, -9)] == [pushed, pulled]
    assert rig.interventions()["effort", "a"] == (-9, pulled)


@pytest.mark.parametrize(
    ("position", "velocity", "limit"),
    [
        (0, 2.4, None),
        (0, -2.6, "velocity"),
        (0.94, 1, None),
        (0.96, 1, "range"),
        (-0.96, -1, "range"),
        (1.1, -0.5, None),
        (1.1, 0.09, None),
    ],
)
def test_an_arm_that_runs_away_under_effort_is_caught_and_braked(position, velocity, limit):
    rig = Rig(start=[position, 0, 0])
    rig.follows = False
    rig.state.velocity = np.array([velocity, 0.0, 0])
    output = rig.tick(2, effort=ZEROS)
    assert [(fault.cause, f"its {limit} limit" in fault.reason) for fault in rig.faults] == [
        ("out_of_control", True)
    ] * bool(limit)
    assert output.mode == ("position" if limit else "effort")


def test_an_endless_joint_sets_off_for_a_far_goal():
    assert Rig().tick(30, position=[0, 0, -999_999]).velocity[2] == pytest.approx(-3)


def test_a_failing_planner_still_brakes_within_the_range():
    class Failing:
        def calculate(self, *_):
            raise ruckig.RuckigError("no solution")

    for mode, first, second in (("position", 1, 0.99), ("velocity", 2, 2)):
        rig = Rig()
        speed = rig.tick(25, **{mode: [first, 0, 0]}).velocity[0]
        command = {mode: [second, 0, 0]}  # a goal must change to need a new plan
        rig.guard.setpoints.chain._limiter._ruckig = Failing()
        start = rig.track[-1][0]
        assert rig.tick(**command).velocity[0] == pytest.approx(speed - 0.1)
        assert rig.tick(30, **command).position[0] == pytest.approx(start + speed**2 / 20, abs=1e-3)


@pytest.mark.parametrize(
    ("proposed", "sent"), [([math.nan, 0, 0], ZEROS), ([9, -9, 0], [0.02, -0.01, 0])]
)
def test_the_last_clamp_does_not_trust_the_planner(proposed, sent):
    rig = Rig()
    rig.guard.setpoints.chain._limiter.toward = lambda *_: Motion.at_rest(proposed)
    assert list(rig.tick(position=ONES).position) == sent


def test_a_sliding_joint_has_a_tenth_of_the_tracking_error():
    rig = Rig(tracking_error=0.3, per_radian=(1, 0.1, 1))
    rig.follows = False
    rig.tick(50, position=[0.2, 0.04, 0])
    assert "b is 0.04 from" in rig.faults[0].reason


@pytest.mark.parametrize("goal", [0.003, 0.1, 0.9])
def test_a_stream_at_the_devices_rate_that_stands_still_is_come_to_rest_on(goal):
    rig = Rig()
    rig.tick(150, position=[goal, 0, 0], period=0.01)
    assert {position[0] for position in rig.track[-50:]} == {goal}
    assert max(position[0] for position in rig.track) < goal + 1e-9


def test_the_pace_toward_a_goal_can_be_stopped_from():
    follower = Rig().guard.setpoints.chain
    assert follower._pace(np.array([0.01, -0.09, 9])) == pytest.approx([0.1, -0.6, 3])
    slow = Rig(changes={"rate": 10}).guard.setpoints.chain
    assert slow._pace(np.array([0.01, 0, 0])) == pytest.approx([0.02, 0, 0])


@pytest.mark.parametrize(("mode", "pace"), [("position", [2, 0, 0]), ("velocity", [0.9, 0, 0])])
def test_steering_has_the_last_word_before_the_clamp_and_is_named(mode, pace):
    asked = []
    named = []

    def steer(motion, proposal, wanted, at_speed):
        asked.append(list(wanted))
        return motion, "collision"

    chain = FilterChain(
        ARM, Rules(smooth=True), SimpleNamespace(steer=steer), lambda name, *_: named.append(name)
    )
    target = Target(1, "me", mode, **{mode: array([0.9, 0, 0])})
    assert list(chain.follow(target, state_at(ZEROS), 1, True).position) == ZEROS
    assert (asked, named[-1]) == ([pace], "collision")


@pytest.mark.parametrize("smooth", [True, False])
def test_only_a_smoothed_device_takes_time_to_brake(smooth):
    rig = Rig(smooth=smooth)
    rig.tick(20, velocity=[1, 0, 0])
    assert (rig.guard.setpoints.chain.brake(None, rig.state).velocity[0] > 0) == smooth


def test_the_low_pass_starts_anew_for_another_mode():
    rig = Rig(start=[0.5, 0, 0], smooth=False, low_pass=1)
    rig.tick(3, position=[0.5, 0, 0], period=0.01)
    assert rig.tick(effort=ONES).effort[0] == 0


def test_a_dense_stream_may_pass_unchanged_from_its_first_point_after_a_goal():
    rig = Rig()
    wanted = 3 * rig.tick(position=[0.5, 0, 0]).position
    assert list(rig.tick(position=wanted, period=0.01).position) == list(wanted)


def test_a_pd_setpoints_velocity_is_clipped():
    rig = Rig(smooth=False)
    assert rig.tick(position=ZEROS, velocity=[9, 0, 0], kp=ONES, kd=ZEROS).velocity[0] == 2
    assert rig.interventions() == {("motion_limits", "a"): (9, 2)}

"""The FR3's emulator refuses what passes libfranka's limits, and the driver stays within them."""

import numpy as np
import pytest
from ruckig import InputParameter, OutputParameter, Result, Ruckig

from robot_io.conformance import Rig
from robot_io.hal import Setpoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.franka import driver as franka
from robot_io_drivers.franka.emulated_motion import MotionGenerator

HOME = np.array([0, -0.2, 0, -2.3, 0, 2.1, 0.8])
SECOND_JOINT = np.eye(7)[1]


@pytest.mark.parametrize(
    ("start", "velocity", "acceleration", "jerk", "errors"),
    [  # for joint 2, whose upper limit is 1.7918 rad
        (0, 2.6, 5, 4900, set()),
        (0, 0, 0, 5100, {15}),
        (0, 0, 9.9, 200, {14}),
        (0, 2.63, 0, 0, {13}),
        (1.5, 1, 0, 0, set()),
        (1.53, 1, 0, 0, {13}),
        (1.78, -1, 0, 0, set()),
        (1.8, 0, 0, 0, {12}),
    ],
)
def test_a_command_past_a_limit_is_refused(start, velocity, acceleration, jerk, errors):
    desired = MotionGenerator(np.where(SECOND_JOINT, start, HOME))
    desired.velocity = velocity * SECOND_JOINT
    desired.acceleration = acceleration * SECOND_JOINT
    before = desired.position
    command = before + SECOND_JOINT * (velocity / 1e3 + acceleration / 1e6 + jerk / 1e9)
    assert desired.follow(command) == errors
    assert (desired.position == (before if errors else command)).all()


class Streamer:
    """Sends setpoints at the very limits of the station, as its safety layer may."""

    def __init__(self, rig):
        self.rig = rig
        limits = rig.device.limits
        self.ruckig = Ruckig(7, 1 / rig.device.rate)
        self.motion = InputParameter(7)
        self.next = OutputParameter(7)
        self.motion.current_position = rig.fresh().target.tolist()
        self.motion.max_velocity = limits.velocity
        self.motion.max_acceleration = limits.acceleration
        self.motion.max_jerk = limits.jerk

    @property
    def position(self):
        return np.array(self.motion.current_position)

    def go(self, goal, seconds=np.inf):
        self.motion.target_position = goal.tolist()
        rig = self.rig
        ticks = 0
        while ticks < seconds * rig.device.rate:
            result = self.ruckig.update(self.motion, self.next)
            self.next.pass_to_input(self.motion)
            velocity = np.array(self.next.new_velocity)
            rig.setpoint = Setpoint(mode="position", position=self.position, velocity=velocity)
            rig.tick()
            assert not rig.latest.fault, f"on the way to {goal}"
            ticks += 1
            if result == Result.Finished:
                rig.until(lambda: rig.latest.fault or self.has_arrived(), f"it to reach {goal}")
                assert not rig.latest.fault, f"at {goal}"
                return

    def has_arrived(self):
        rig = self.rig
        return np.abs(rig.driver._parts["arm"].reading.target - self.position).max() < 1e-4


@pytest.fixture
def rig(write):
    with Rig(write("fr3.yaml", "extends: fr3\nscene: null"), "arm") as rig:
        yield rig


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("goals", "lost"),
    [(1, 50), *(pytest.param(*row, marks=pytest.mark.long) for row in [(200, 0), (40, 50)])],
)
@pytest.mark.timeout(3000)
def test_random_goals_cause_no_reflex(rig, goals, lost):
    """A third are cut short by the next. Each joint makes for the end of its range now and then."""
    random = np.random.default_rng(0)
    streamer = Streamer(rig)
    limits = rig.device.limits
    if lost:
        rig.inject("drop", lost)
    far = streamer.position
    at_a_limit = 0
    for _ in range(goals):
        drawn = random.uniform(np.subtract(limits.lower, 1), np.add(limits.upper, 1))
        has_come = np.abs(far - streamer.position) < 1e-6
        far = np.where(has_come, drawn.clip(limits.lower, limits.upper), far)
        reach = random.uniform(0, 1.2, 7)
        goal = far.clip(streamer.position - reach, streamer.position + reach)
        streamer.go(goal, random.uniform(0.1, 0.8) if random.random() < 1 / 3 else np.inf)
        ends = np.abs(streamer.position - [limits.lower, limits.upper]) < 1e-6
        at_a_limit += ends.sum()
    assert at_a_limit >= goals // 10


@pytest.mark.realtime
def test_it_may_come_to_the_end_of_its_range_at_full_speed_and_be_let_go(rig):
    streamer = Streamer(rig)
    goal = streamer.position
    goal[[1, 3]] = rig.device.limits.lower[1], rig.device.limits.lower[3]
    streamer.go(goal)
    streamer.go(goal + 0.5 * SECOND_JOINT, seconds=0.3)
    rig.setpoint = None
    rig.driver.stop(rig.device, "hold", clock.now())
    rig.until(lambda: not rig.driver._parts["arm"].reading.engagement, "it to be let go")
    assert not rig.after(0.3).fault


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("fault", "name"),
    [("reflex", "cartesian_reflex"), pytest.param("estop", "user stop", marks=pytest.mark.long)],
)
def test_a_robot_that_was_stopped_before_the_launch_is_read_and_can_be_reset(rig, fault, name):
    rig.inject(fault)
    rig.until(lambda: rig.latest and rig.latest.fault, "the stop")
    rig.reopen()
    state = rig.fresh()
    assert name in state.fault
    assert state.position == pytest.approx(rig.device.home, abs=0.01)
    assert rig.after(0.1).fault
    rig.inject("none")
    rig.driver.clear_fault(rig.device)
    rig.until(lambda: not rig.latest.fault, "the reset")
    streamer = Streamer(rig)
    streamer.go(streamer.position + 0.02)


@pytest.mark.parametrize(
    ("limits", "message"),
    [("{velocity: 2}", "fr3_joint2 would cause a reflex"), ("{acceleration: 8}", "it will lag")],
)
def test_limits_that_an_fr3_cannot_keep_to_are_named(write, limits, message):
    path = write("station.yaml", f"extends: fr3\ndevices: {{arm: {{limits: {limits}}}}}")
    assert message in franka._limit_problem(load_station(str(path)).devices["arm"])

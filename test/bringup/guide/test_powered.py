"""The powered steps in lockstep, on a simulated arm that is healthy, pushed, jammed or slow."""

import contextlib
import itertools
import math
from types import SimpleNamespace

import pytest
from owners import Script

import robot_io
from robot_io.bringup.guide import gentle, motion, stops
from robot_io.bringup.guide.bench import Bench
from robot_io.bringup.guide.folder import Folder
from robot_io.bringup.guide.mover import Mover, Runaway
from robot_io.bringup.guide.owner import Owner
from robot_io.bringup.guide.robot_model import RobotModel
from robot_io.bringup.guide.steps import Journal, Step
from robot_io.station.resolve.load import load_station

STATION = "extends: ur5e\ndevices: {wrist: null, wrist_ft: null, gripper: null}\n"
DEGREE = math.radians(1)


@pytest.fixture
def power(write, tmp_path):
    """Plans the wrist's last joint's move, and enables the station that allows it."""
    with contextlib.ExitStack() as stack:

        def power(more="", acts=None):
            own = write("bench.yaml", STATION + more)
            folder = Folder(tmp_path / "out", own, "bench", "emulated")
            stack.callback(folder.close)
            folder.set_bases({"sim": ""})
            station = load_station(str(own))
            journal = Journal({}, lambda step: None)
            bench = Bench(station, RobotModel(station), Owner(Script(acts)), journal, folder)
            arm = station.devices["arm"]
            pose = dict(zip(arm.joints, arm.home, strict=True))
            trials = {"arm": gentle.plan_trials(bench.robot, arm, None, pose)}
            file = gentle.write_gentle_station(bench, trials)
            robot = stack.enter_context(robot_io.start(file, clock="lockstep", enable=False))
            mover = Mover(robot, robot._session, trials)
            mover.enable()
            driver = robot._session.run.components["sim"]._driver
            return SimpleNamespace(bench=bench, mover=mover, arm=arm, robot=robot, driver=driver)

        yield power


def move(rig, by_eye=False):
    step = Step("motion")
    return step, motion.check_motion(rig.bench, rig.mover, rig.arm, by_eye, step)


def test_each_joint_moves_alone_by_a_few_degrees_and_its_lag_is_the_true_one(power):
    away = []
    rig = power("dynamics: {arm: {delay: 0.1}}")
    step, trips = move(rig)
    assert not step.problems and len(trips) == 6
    for track in rig.mover.all_tracks:
        travel = [(stamp, abs(q - track.trial.start)) for stamp, q in track.measured]
        assert 4 * DEGREE < max(distance for _, distance in travel) < 6 * DEGREE
        away.append([stamp for stamp, distance in travel if distance > DEGREE])
    assert all(first[-1] < second[0] for first, second in itertools.pairwise(away))
    motion.check_lag_and_sag(rig.bench, rig.arm, trips, step)
    assert not step.problems
    (finding,) = rig.bench.folder.progress.findings
    assert 0.1 < finding.value < 0.2


def test_too_much_lag_and_sag_are_found(power):
    rig = power("dynamics: {arm: {delay: 0.3}}")
    step, trips = move(rig)
    trips[0].sag = 6 * DEGREE
    motion.check_lag_and_sag(rig.bench, rig.arm, trips[:1], step)
    assert "ms late" in step.problems[0] and "stays 6.0° from its goal" in step.problems[1]
    assert not rig.bench.folder.progress.findings


def test_the_safety_layer_allows_no_more_than_the_small_move(power):
    rig = power()
    rig.robot.command("arm", position=[q + 1 for q in rig.arm.home])
    rig.robot.sleep(0.1)
    assert max(abs(rig.robot.observe()["arm"].position - rig.arm.home)) < 2 * DEGREE
    rig.robot.sleep(2)
    assert max(abs(rig.robot.observe()["arm"].position - rig.arm.home)) < 11 * DEGREE


@pytest.mark.parametrize(
    ("pushed", "way", "said", "within"),
    [
        (0, -1, "shoulder_pan_joint went .* the wrong way", 4),
        (0, 1, "shoulder_pan_joint went too far", 13),
        (5, 1, "wrist_3_joint moved by .* should have stood still", 7),
    ],
)
def test_a_joint_that_goes_astray_ends_the_move_at_once(power, pushed, way, said, within):
    rig = power()
    track = rig.mover.tracks["arm"][pushed]
    sleep = rig.robot.sleep
    dragged = [track.position]

    def drag(seconds):
        dragged[0] += way * track.trial.way * seconds
        rig.driver.data.joint(track.trial.joint.name).qpos = dragged[0]
        sleep(seconds)

    rig.robot.sleep = drag
    with pytest.raises(Runaway, match=said):
        move(rig)
    assert abs(dragged[0] - track.trial.start) < (within + 1) * DEGREE


def test_a_jammed_joint_is_named(power):
    step, trips = move(power("dynamics: {arm: {friction: {wrist_2_joint: 500}}}"))
    assert len(trips) == 5 and len(step.problems) == 1
    assert step.problems[0].startswith("wrist_2_joint was sent") and "blocked" in step.problems[0]


def test_an_owner_who_sees_another_move_ends_the_step(power):
    rig = power(acts={"Did you see": lambda: False})
    with pytest.raises(robot_io.StationError, match="shoulder_pan_joint is reversed"):
        move(rig, by_eye=True)
    second = rig.mover.tracks["arm"][1]
    assert len({goal for _, goal in second.sent}) == 1


def test_a_stop_between_two_moves_is_reported_with_its_reason(power):
    rig = power()
    rig.robot.estop("The cat is on the table.")
    with pytest.raises(robot_io.StationError, match="The cat is on the table"):
        move(rig)


def test_the_stops_are_timed_and_a_late_one_fails(power):
    rig = power()
    track = rig.mover.tracks["arm"][-1]
    step = Step("stops")
    stops.check_estop(rig.bench, rig.mover, track, step)
    stops.check_watchdog(rig.bench, rig.mover, track, step)
    estop, watchdog = (row["until it is told to stop (ms)"] for row in step.measured)
    assert estop <= 8 and 250 < watchdog <= 266 and not step.problems

    prompt = rig.robot.estop
    rig.robot.estop = lambda reason: (rig.robot.sleep(0.2), prompt(reason))
    stops.check_estop(rig.bench, rig.mover, track, step)
    assert "told to stop only after 20" in step.problems[0]

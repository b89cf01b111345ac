"""The unpowered steps, on readings that are made from an owner's true moves."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from owners import Script

from robot_io.bringup.guide import connections, joints, ports, sensors
from robot_io.bringup.guide.bench import Bench
from robot_io.bringup.guide.folder import Folder
from robot_io.bringup.guide.owner import Owner
from robot_io.bringup.guide.robot_model import RobotModel
from robot_io.bringup.guide.steps import Journal, Step
from robot_io.bringup.guide.wording import Wording
from robot_io.hal import Identity
from robot_io.hal.registry import load_driver
from robot_io.station.resolve.load import load_station, load_wiring


class Hands(Owner):
    """Does as asked, but for the moves whose numbers are in `slips`, which go the other way."""

    def __init__(self, slips=()):
        super().__init__(Script())
        self.truth = {}
        self.force = np.zeros(3)
        self._slips = slips
        self._count = 0

    def pose(self, device, pose, request, drawing=""):
        self._count += 1
        self.truth = {j: -q if self._count in self._slips else q for j, q in pose.items()}

    def push(self, sensor, force, request):
        self.force = force


@pytest.fixture
def bench(write, tmp_path):
    folders = []

    def bench(text, owner, sample_of):
        own = write("bench.yaml", text)
        station = load_station(str(own), {"": "emulated"})
        folders.append(Folder(tmp_path / f"out{len(folders)}", own, "bench", "emulated"))
        readers = [
            SimpleNamespace(
                plan=plan,
                host=plan.devices[0],
                kind=load_driver(plan.driver),
                devices=[station.devices[name] for name in plan.devices],
                fresh=sample_of,
            )
            for plan in station.connections
        ]
        folders[-1].set_bases({reader.host: "" for reader in readers})
        journal = Journal({}, lambda step: None)
        return Bench(station, RobotModel(station), owner, journal, folders[-1], readers)

    yield bench
    for folder in folders:
        folder.close()


def by_hand(bench, name, hands, misread):
    def sample_of(device):
        read = misread(dict(hands.truth))
        return SimpleNamespace(position=np.array([read[joint] for joint in device.joints]))

    made = bench(f"extends: {name}", hands, sample_of)
    joints.LimbByHand(made, made.robot.limbs(made.station.devices["arm"])[0]).check()
    return made.journal.steps, made.folder.progress.findings


def test_a_hand_that_errs_once_is_not_taken_for_a_reversed_joint(bench):
    steps, findings = by_hand(bench, "so101", Hands(slips=[2]), lambda q: q)
    assert [step.result for step in steps] == ["passed", "passed"] and not findings


def test_two_motors_with_each_others_ids_are_named(bench):
    def swap(q):
        return q | {"elbow_flex": q["wrist_flex"], "wrist_flex": q["elbow_flex"]}

    (direction, zero), findings = by_hand(bench, "so101", Hands(), swap)
    assert direction.problems[0].startswith("You moved elbow_flex, and wrist_flex read it")
    assert zero.result == "not run" and not findings


def test_swapped_ports_are_named_and_exchanged(bench):
    turned = {"arm": 0.0, "gripper": 0.0, "leader": 0.0}
    read_by = {"arm": "leader", "leader": "arm"}

    class Turning(Hands):
        def turn_any_way(self, device, joint, distance, request):
            turned[read_by[device.name]] += distance

    def sample_of(device):
        return SimpleNamespace(position=np.add(device.home, turned[device.name]))

    wiring = {name: {"hardware": {"port": f"/dev/null/{name}"}} for name in read_by}
    made = bench(f"extends: so101\ndevices: {wiring}", Turning(), sample_of)
    for reader in made.readers:
        reader.by_hand = reader.devices if reader.host in read_by else []
    plans = load_wiring(str(made.folder.station))[0]
    assert ports.check_ports(made, {plan.devices[0]: plan for plan in plans}) == []
    assert "you moved arm, and leader read it" in made.journal.steps[0].problems[0]
    found = {finding.key[1]: finding.value for finding in made.folder.progress.findings}
    assert found == {"arm": "/dev/null/leader", "leader": "/dev/null/arm"}


def test_a_driver_with_no_keys_for_a_correction_gets_none(bench):
    (direction, zero), findings = by_hand(
        bench, "yam", Hands(), lambda q: q | {"joint1": -q["joint1"], "joint4": q["joint4"] + 0.3}
    )
    assert direction.problems[0].startswith("joint1 is reversed")
    assert zero.problems[0].startswith("joint4 has a wrong zero") and not findings


@pytest.mark.parametrize("name", ["so101", "koch", "piper", "yam", "aloha", "ur5e"])
def test_what_the_words_say_of_a_move_is_what_the_model_does(name):
    robot = RobotModel(load_station(name))
    arm = robot.station.actuated[0]
    (limb,) = robot.limbs(arm)
    pose = robot.easy_pose(limb)
    words = Wording(robot, limb)
    forward = robot.forward_of(robot.body_of(limb.joints[0]))
    left = np.cross([0, 0, 1], forward)
    meanings = {"rises": [0, 0, 1], "sinks": [0, 0, -1], "goes left": left, "goes right": -left}
    meanings |= {"goes forward": forward, "goes backward": -forward}
    checked = 0
    for joint in limb.joints:
        sayings = [words.move(joint, way, pose, 0.5) for way in (1, -1)]
        assert sayings[0][0] != sayings[1][0] and sayings[0][1] != sayings[1][1]
        meaning = sayings[0][1].removeprefix("the gripper ")
        if meaning in meanings:
            before = robot.place(pose).site(f"{arm.name}_tool").xpos.copy()
            moved = {**pose, joint.name: pose[joint.name] + 0.1}
            step = robot.place(moved).site(f"{arm.name}_tool").xpos - before
            assert step @ meanings[meaning] > 0.6 * np.linalg.norm(step)
            checked += 1
    assert checked >= 3


@pytest.mark.parametrize(
    ("turn", "said"),
    [
        (np.eye(3), ""),
        (np.diag([1, -1, -1]), "straight down 180°"),
        (np.diag([-1, -1, 1]), "forward 180°"),
    ],
)
def test_a_force_sensor_that_is_mounted_another_way_is_found(bench, turn, said):
    hands = Hands()

    def sample_of(device):
        axes = made.robot.place({}).site("wrist_ft_frame").xmat.reshape(3, 3)
        force = turn @ axes.T @ hands.force + [20, -7, 3]  # with a bias
        return SimpleNamespace(position=np.array(device.home), force=force)

    made = bench("extends: ur5e", hands, sample_of)
    sensors.check_force_sensor(made, made.station.devices["wrist_ft"])
    (step,) = made.journal.steps
    assert step.passed == (not said) and said in " ".join(step.problems)


@pytest.mark.parametrize(
    ("felt", "orientation", "said"),
    [
        ([0, 0, 9.8], [0, 0, 0, 1], ""),
        ([0, 0, 1.0], [0, 0, 0, 1], "feels 1.0 m/s²"),
        ([0, 0, -9.8], [1, 0, 0, 0], "gravity 180° from"),
        ([0, 0, 9.8], [1, 0, 0, 0], "orientation is 180°"),
    ],
)
def test_an_imu_is_judged_by_gravity(bench, felt, orientation, said):
    sample = SimpleNamespace(linear_acceleration=felt, orientation=np.array(orientation, float))
    made = bench("devices: {imu: {kind: imu}}", Hands(), lambda device: sample)
    sensors.check_imu(made, made.station.devices["imu"])
    (step,) = made.journal.steps
    assert step.passed == (not said) and said in " ".join(step.problems)


@pytest.mark.parametrize(("rest", "passed"), [(0.01, True), (-1.0, False)])
def test_an_input_must_rest_at_zero(bench, rest, passed):
    def sample_of(device):
        return SimpleNamespace(position=None, axes=np.full(8, rest), buttons=(0,) * 8)

    pad = "{kind: input, drives: [arm], hardware: {driver: gamepad}}"
    made = bench(f"extends: so101\ndevices: {{pad: {pad}}}", Hands(), sample_of)
    sensors.check_input(made, made.station.devices["pad"])
    assert made.journal.steps[0].passed == passed


@pytest.mark.parametrize(
    ("volts", "said"), [((12, 12), ""), ((12, 9), "the cables up to it"), ((24, 24), "too high")]
)
def test_a_supply_is_judged_by_each_part(volts, said):
    step = Step("supply")
    parts = [Identity(part=str(n), supply=v, supply_range=(10, 14)) for n, v in enumerate(volts)]
    connections.judge_supply("arm", parts, step)
    assert bool(step.problems) == bool(said) and said in " ".join(step.problems)


def test_a_hinge_is_compared_the_short_way_round():
    robot = RobotModel(load_station("ur5e"))
    joint = robot.limbs(robot.station.devices["arm"])[0].joints[0]
    assert joint.angle(math.tau - 0.1) == pytest.approx(-0.1)

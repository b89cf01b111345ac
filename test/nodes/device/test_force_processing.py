"""Tare, gravity compensation and the tool frame, against MuJoCo's own force sensor."""

import json
import math
import re

import numpy as np
import pytest
from paths import ROOT
from world import components, world
from wrist_station import MODEL, wrist_station

import robot_io
from robot_io.errors import InputError, StationError
from robot_io.hal import JointState, Wrench
from robot_io.nodes.device.sensing import Sensing
from robot_io.station.resolve.load import load_station
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.local import LocalBus
from robot_io.transport.ros.messages import converter_for

PAYLOAD = "payload: {mass: 1, center: [0, 0, 0.05]}"


@pytest.fixture
def start(write):
    return lambda *keys, **more: robot_io.start(
        write("wrist.yaml", wrist_station(*keys, **more)), clock="lockstep"
    )


def felt_at(robot, position):
    robot.command("arm", position=position)
    robot.sleep(1.5)
    wrench = robot.observe()["ft"]
    return np.concatenate([wrench.force, wrench.torque])


def upset(robot, change):
    """Changes what the simulated sensor reads."""
    driver = components(robot)["sim"]._driver
    read = type(driver).read
    driver.read = lambda device, now: [
        change(s) if isinstance(s, Wrench) else s for s in read(driver, device, now)
    ]


def offset(sample):
    return Wrench(stamp=sample.stamp, force=sample.force + 3, torque=sample.torque - 0.2)


def test_with_no_payload_a_tare_hides_the_weight_in_one_pose_only(start):
    with start() as robot:
        assert felt_at(robot, [0, 0])[2] == pytest.approx(9.81, abs=0.01)
        robot.tare("ft")
        assert felt_at(robot, [0, 0]) == pytest.approx(np.zeros(6), abs=0.01)
        assert felt_at(robot, [math.pi, 0])[2] == pytest.approx(-19.62, abs=0.01)


@pytest.mark.parametrize(
    ("keys", "mount"),
    [(PAYLOAD, ""), ("payload: model, frame: arm_tool", "xyz: [0.01, 0.02, 0], rpy: [0.3, 1, 2]")],
)
def test_with_a_payload_a_tare_holds_in_every_pose(start, keys, mount):
    with start(keys, mount) as robot:
        upset(robot, offset)
        assert np.linalg.norm(felt_at(robot, [0, 0])[:3]) == pytest.approx(27**0.5, abs=0.01)
        robot.tare("ft")
        for pose in ([math.pi, 0], [1.5, 0], [-0.7, 1.2]):
            assert felt_at(robot, pose) == pytest.approx(np.zeros(6), abs=0.002)


@pytest.mark.parametrize(
    ("keys", "frame", "expected"),
    [
        ("", "ft_frame", [10, 0, 0, 0, 1, 0]),
        (", frame: ft_frame", "ft_frame", [10, 0, 0, 0, 1, 0]),
        (", frame: arm_tool", "arm_tool", [0, -10, 0, 0, 0, 0]),
    ],
)
def test_a_push_at_the_tool_point_has_no_torque_about_it(start, keys, frame, expected):
    with start(PAYLOAD + keys, tool=f"xyz: [0, 0, 0.1], rpy: [0, 0, {math.pi / 2}]") as robot:
        data = world(robot)[1]
        flange = data.body("flange")
        force = np.array([10.0, 0, 0])
        lever = data.site("arm_tool").xpos - flange.xipos
        flange.xfrc_applied = [*force, *np.cross(lever, force)]
        felt = felt_at(robot, [0, 0])
        stream = streams.measured_by(robot.devices["ft"])[0]
    assert felt[:3] == pytest.approx(expected[:3], abs=0.15)  # the push turns the wrist a little
    assert felt[3:] == pytest.approx(expected[3:], abs=0.01)
    message = converter_for(stream, 0).to_message(Wrench(stamp=1, force=felt[:3], torque=felt[3:]))
    assert message.header.frame_id == frame


def test_a_saturated_sensor_stops_the_station_however_little_it_shows(start):
    with start() as robot:
        upset(
            robot, lambda s: Wrench(stamp=s.stamp, force=s.force, torque=s.torque, saturated=True)
        )
        robot.sleep(0.1)
        status = robot.status()
        assert (status["state"], status["cause"]) == ("fallback", "force")
        assert "saturated" in status["reason"] and "saturated" in status["warnings"][0]
        for act in (robot.enable, lambda: robot.tare("ft")):
            with pytest.raises(StationError, match="ft is saturated"):
                act()
        upset(robot, lambda sample: sample)
        robot.sleep(1.1)
        robot.enable()
        assert robot.status()["warnings"] == []


class Apart:
    """The sensor's side alone, as when the arm is in another process."""

    def __init__(self, write):
        path = write("wrist.yaml", wrist_station(PAYLOAD + ", hardware: {driver: scripted}"))
        station = load_station(str(path), {"": "sim", "ft": "hardware"})
        bus = LocalBus()
        self.arm = bus.publisher(streams.measured_by(station.devices["arm"])[0])
        self.sensing = Sensing(station.devices["ft"], station.rules["ft"], bus, False)
        self.out = bus.subscriber(streams.measured_by(station.devices["ft"])[0])

    def joints(self, seconds, pitch, speed=0.0):
        position = np.array([pitch, 0.0])
        velocity = np.array([speed, 0.0])
        stamp = round(seconds * SECOND)
        self.arm.publish(JointState(stamp=stamp, name=(), position=position, velocity=velocity))
        self.sensing.catch_up(False)

    def reading(self, seconds, pitch, exiting=False):
        force = 9.81 * np.array([-math.sin(pitch), 0, math.cos(pitch)])
        stamp = seconds * SECOND
        wrench = Wrench(stamp=round(stamp), force=force, torque=np.cross([0, 0, 0.05], force))
        self.sensing.publish(wrench, 100 * SECOND)
        self.sensing.catch_up(exiting)
        return [float(np.abs(sample.force).max()) for sample in self.out.receive()]


def test_the_weight_is_that_of_the_readings_own_instant(write):
    apart = Apart(write)
    apart.joints(1.0, 0.0, 2)
    apart.joints(1.1, 0.2, 2)
    assert apart.reading(1.05, 0.1) == pytest.approx([0], abs=1e-6)
    assert apart.reading(1.15, 0.3) == pytest.approx([0], abs=1e-6)


def test_without_fresh_joints_nothing_is_published_until_the_exit(write):
    apart = Apart(write)
    assert apart.reading(0.5, 0) == []
    apart.joints(1, 0)
    assert apart.reading(1, 0) and apart.reading(1.3, 0) == []
    assert "without arm's joints" in apart.sensing.health.problem(round(1.3 * SECOND))
    assert apart.reading(1.4, 0, exiting=True) == pytest.approx([0], abs=1e-6)


def test_compensation_does_not_disguise_a_frozen_sensor(write):
    apart = Apart(write)
    for step in range(10, 25):
        apart.joints(step / 10, step / 100)
        apart.reading(step / 10, 0)
    assert "frozen" in apart.sensing.health.problem(round(2.4 * SECOND))


@pytest.mark.parametrize(
    ("keys", "edit", "message"),
    [
        ("payload: 1", (), r"ft.payload: expected `model`, or \{mass"),
        ("payload: {mass: 1, centre: [0, 0, 0]}", (), 'Did you mean "center"'),
        ("payload: {mass: 1, center: [0, 0, 50]}", (), "ft.payload.center.* less than or equal"),
        ("payload: {center: [0, 0, 0]}", (), "ft.payload.mass: this key is required"),
        ("frame: arm", (), 'no tool frame "arm".*arm_tool'),
        ("frame: arm_tool", ("tool: {link: flange", "tool: {link: forearm"), "a joint lies"),
        (PAYLOAD, ("kind: arm", "kind: arm\n    joints: yaw"), 'measures the joint "pitch"'),
        (PAYLOAD, (str(MODEL), "floating.xml"), "its base floats"),
        ("payload: model", ("mount: {link: flange", "mount: {link: world"), "on no link"),
    ],
)
def test_keys_that_cannot_work_are_explained(write, keys, edit, message):
    floating = MODEL.read_text().replace('<joint name="pitch" axis="0 1 0"/>', "<freejoint/>")
    write("floating.xml", floating.replace('<position joint="pitch"/>', ""))
    text = wrist_station(keys)
    with pytest.raises(InputError, match=message):
        load_station(str(write("wrist.yaml", text.replace(*edit) if edit else text)))


def test_the_manuals_station_starts_with_nothing_to_feel(write):
    manual = (ROOT / "docs/force.md").read_text()
    text = re.findall("```yaml\n(.*?)```", manual, re.DOTALL)[0] + "  wrist: null\n"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.sleep(0.3)
        assert robot.observe()["wrist_ft"].force == pytest.approx(np.zeros(3), abs=0.03)


def test_admittance_gives_way_alike_in_either_frame(write):
    moves = []
    for frame in ("wrist_ft_frame", "arm_tool"):
        devices = {
            "wrist": None,
            "arm": {"tool": {"rpy": [0.5, 1, 1.5]}},
            "wrist_ft": {"payload": "model", "frame": frame},
        }
        station = write("a.yaml", json.dumps({"extends": "so101", "devices": devices}))
        with robot_io.start(station, clock="lockstep") as robot:
            before = robot.observe()["arm"].tool_position
            world(robot)[1].body("gripper_link").xfrc_applied = [6, 0, 3, 0, 0, 0]
            robot.command_tool("arm", position=before, compliant=True)
            robot.sleep(0.4)
            moves.append(robot.observe()["arm"].tool_position - before)
    assert moves[0][0] > 0.002 and moves[1] == pytest.approx(moves[0], abs=1e-5)

"""Soft servos in the simulator, and a safety layer that expects their lag and sag."""

import msgspec
import numpy as np
import pytest
from world import components, positions, sent, world

import robot_io
from robot_io import InputError
from robot_io.hal import JointState
from robot_io.safety.monitors import Temperature
from robot_io.safety.soft_servos import SoftServos
from robot_io.safety.tracking import Tracking
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Rules

STRETCHED = [0, 1, -1, 0, 0]
RELEASED_FIT = """
arm:
  delay: 0.02
  kp_scale: {shoulder_lift: 0.05, elbow_flex: 0.06}
  friction: {elbow_flex: 0.08}
"""


@pytest.fixture
def start(write):
    def start(more="", station="so101"):
        file = write("a.yaml", f"extends: {station}\n{more}\ndevices: {{wrist: null}}\n")
        return robot_io.start(file, clock="lockstep")

    return start


def arm(robot):
    return robot.observe()["arm"]


def jam(robot, joint):
    model, _ = world(robot)
    model.joint(joint).frictionloss = 1e3
    model.dof_solimp[model.joint(joint).dofadr[0], :2] = 0.9999


def finish(robot):
    robot.sleep(0.1)
    for _ in range(200):
        if not robot.status()["devices"]["arm"]["owner"]:
            return robot.sleep(0.5)
        robot.sleep(0.05)
    pytest.fail("the goal never ended")


@pytest.mark.parametrize(
    ("station", "more", "least", "most"),
    [
        ("so101", "", 0.015, 0.025),
        ("koch", "", 0.004, 0.015),
        ("so101", "servo_model: stiff", 0, 0.002),
        ("so101", "dynamics: {arm: {delay: 0.02}}", 0.015, 0.025),
    ],
)
def test_the_tool_sags_at_home(start, station, more, least, most):
    with start(more, station) as robot:
        before = arm(robot).tool_position
        robot.sleep(1)
        assert least < np.linalg.norm(arm(robot).tool_position - before) < most


def test_a_joint_stream_reaches_the_servos_as_it_was_given(start):
    with start() as robot:
        setpoints = sent(robot, "arm")
        goal = np.add(robot.devices["arm"].home, [0.1, 0.1, -0.2, 0, 0.1])
        for _ in range(45):
            robot.command("arm", position=goal, period=1 / 30)
            robot.sleep(1 / 30)
        assert positions(setpoints)[-1].tolist() == goal.tolist()


def test_a_lag_that_the_servos_law_explains_stops_nothing(start):
    with start() as robot:
        robot.command("arm", position=STRETCHED)
        robot.sleep(2)
        robot.command("arm", position={"shoulder_lift": -0.6})  # it lifts all of its weight
        lags = []
        for _ in range(200):
            robot.sleep(0.01)
            lags.append(np.abs(arm(robot).target - arm(robot).position).max())
        assert sum(lag > 0.35 for lag in lags) > 10  # which is long enough to stop a stiff arm
        assert robot.status()["state"] == "active"


@pytest.mark.parametrize("station", ["so101", "koch"])
@pytest.mark.parametrize("underway", [0, 0.3])
def test_a_blocked_joint_stops_the_arm_within_half_a_second(start, station, underway):
    with start(station=station) as robot:
        robot.sleep(0.5)
        robot.command("arm", position={"shoulder_pan": 1.9})
        robot.sleep(underway)
        jam(robot, "shoulder_pan")
        robot.sleep(0.5)
        status = robot.status()
        assert (status["cause"], "shoulder_pan" in status["reason"]) == ("tracking_error", True)
        height = arm(robot).tool_position[2]
        robot.sleep(2)
        assert abs(arm(robot).effort[0]) < 0.1  # it has stopped pushing
        assert arm(robot).tool_position[2] == pytest.approx(height, abs=0.003)  # and sinks no more


def test_an_arm_that_its_servos_cannot_carry_stops(write):
    text = "extends: so101\nscene: null\ndevices: {wrist: null, arm: {servo: {effort: 0.1}}}"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.command("arm", position=STRETCHED)
        robot.sleep(3)
        assert robot.status()["cause"] == "tracking_error"


def test_enabling_a_limp_arm_where_it_is_held_moves_nothing(start):
    with start() as robot:
        robot.relax(rest=False)
        robot.sleep(0.01)
        before = arm(robot).position
        robot.enable()
        robot.sleep(1)
        assert arm(robot).position == pytest.approx(before, abs=0.015)


def test_the_expected_motion_is_the_simulators(start):
    with start() as robot:
        tracking = components(robot)["sim"]._actuation["arm"].guard.tracking
        robot.command("arm", position=[1, 0.5, -1, 0, 1])
        for _ in range(100):
            robot.sleep(0.01)
            assert tracking.servos.position == pytest.approx(arm(robot).position, abs=0.03)


def test_a_servos_own_profile_is_expected_too():
    station = load_station("so101")
    device = station.devices["arm"]
    servos = SoftServos(station.model(), device, device.servos)
    servos.obey([msgspec.structs.replace(law, speed=1, acceleration=2) for law in device.servos])
    pan = []
    for _ in range(350):
        servos.step(np.add(device.home, [1.5, 0, 0, 0, 0]))
        pan.append(servos.position[0])
    speed = np.diff(pan) * 100
    assert speed.max() == pytest.approx(1, abs=0.05)
    assert speed[34] == pytest.approx(0.5, abs=0.05)  # a quarter of a second, and the lag
    assert pan[-1] == pytest.approx(1.5, abs=0.02)


def test_the_expected_motion_advances_only_with_the_devices_ticks():
    station = load_station("so101")
    device = station.devices["arm"]
    tracking = Tracking(device, station.rules["arm"])
    tracking.servos = SoftServos(station.model(), device, device.servos)
    home = np.array(device.home)
    pan = []
    for tick in (1, 2, 2, 3):
        tracking.check(home, home + 0.2, now=tick, tick=tick)
        pan.append(tracking.servos.position[0])
    assert pan[0] < pan[1] == pan[2] < pan[3]


def test_the_laws_that_a_driver_reads_replace_the_stations(start):
    with start() as robot:
        node = components(robot)["sim"]
        laws = [msgspec.structs.replace(law, stiffness=12) for law in robot.devices["arm"].servos]
        tracking = node._actuation["arm"].guard.tracking
        home = np.array(robot.devices["arm"].home)
        before = tracking.sag(home)
        node._driver.servo_laws = lambda device: laws
        robot.sleep(0.1)
        assert tracking.sag(home) == pytest.approx(before / 2)


@pytest.mark.parametrize("payload", [0, 0.1])
@pytest.mark.parametrize("goal", [[0.2, 0.1, 0.05], [0.35, -0.1, 0.2]])
def test_a_tools_goal_is_reached_whatever_it_carries(start, goal, payload):
    with start() as robot:
        model, _ = world(robot)
        model.body("gripper_link").mass += payload
        robot.command_tool("arm", position=goal)
        finish(robot)
        assert np.linalg.norm(arm(robot).tool_position - goal) < 0.002


def test_a_tools_goal_does_not_wind_up_against_a_jam(start):
    with start() as robot:
        robot.sleep(0.5)
        jam(robot, "shoulder_pan")
        robot.command_tool("arm", position=[0, 0.02, 0], relative_to="measured")
        finish(robot)
        asked = 0.02 / (arm(robot).tool_position[0] - 0.039)
        assert abs(arm(robot).target[0]) == pytest.approx(asked + 0.05, abs=0.02)


def test_nor_does_a_goal_that_is_sent_again_and_again(start):
    with start() as robot:
        model, _ = world(robot)
        pan = model.joint("shoulder_pan")
        armature = pan.armature.copy()
        goal = robot.observe()["arm"].tool_position + np.array([0, 0.03, 0])
        pan.armature = 1e6
        for _ in range(4):
            robot.command_tool("arm", position=goal)
            robot.sleep(1.5)
        pan.armature = armature
        robot.sleep(1)
        assert np.linalg.norm(robot.observe()["arm"].tool_position - goal) < 0.02


def test_a_stream_of_steps_from_the_measured_pose_does_not_sink(start):
    with start() as robot:
        robot.sleep(1)
        before = arm(robot).tool_position
        for _ in range(150):
            robot.command_tool("arm", position=[0, 0, 0], relative_to="measured", period=0.02)
            robot.sleep(0.02)
        assert arm(robot).tool_position == pytest.approx(before, abs=0.005)


def test_one_hot_reading_is_a_glitch_and_three_are_not():
    device = load_station("so101").devices["gripper"]
    monitor = Temperature(device, Rules(temperature=70))

    def stops(degrees):
        zero = np.zeros(1)
        heat = np.array([degrees])
        state = JointState(stamp=0, name=device.joints, position=zero, temperature=heat)
        return bool(monitor.check(state))

    readings = [55, 79, 55, 79, 79, 55, 71, 71, 71]
    assert [stops(degrees) for degrees in readings] == [False] * 8 + [True]


def test_a_fit_of_the_stiff_model_gives_the_twin_that_it_gave(start, write):
    write("dynamics.yaml", RELEASED_FIT)
    with start("dynamics: dynamics.yaml") as robot:
        robot.command("arm", position=[0.4, -0.9, 0.1, 0.8, 0.5])
        robot.command("gripper", position=1.2)
        robot.sleep(0.3)
        joints = [*arm(robot).position, *robot.observe()["gripper"].position]
        then = [0.3772155, -0.8451371, 0.1641929, 0.8238252, 0.4138457, 0.9280244]  # by version 1
        assert joints == pytest.approx(then, abs=1e-6)
        assert "stiff actuators" in " ".join(robot._session.plan.station.notes)


def test_so_does_a_fit_of_the_hand_that_has_since_become_stronger(write):
    write("dynamics.yaml", "hand: {delay: 0.01, kp_scale: 0.8, damping: 0.05}")
    file = write("a.yaml", "extends: leap\ndynamics: dynamics.yaml")
    with robot_io.start(file, clock="lockstep") as robot:
        robot.command("hand", position={"if_mcp": 1.0, "th_cmc": 1.0})
        robot.sleep(0.15)
        position = robot.observe()["hand"].position
    assert position[[1, 12]] == pytest.approx([0.8470018, 0.9070155], abs=1e-6)  # by version 1


def test_an_emulated_servo_is_as_stiff_as_such_a_fit_says(write):
    write("dynamics.yaml", RELEASED_FIT)
    file = write("a.yaml", "extends: so101\ndynamics: dynamics.yaml\ndevices: {wrist: null}")
    device = load_station(str(file), {"": "emulated"}).devices["arm"]
    pairs = zip(device.dynamics.joints, device.servos, strict=True)
    stiffness = [joint.kp_scale * law.stiffness for joint, law in pairs]
    assert stiffness == pytest.approx([120, 6, 7.2, 120, 120])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("servo_model: stiff\ndynamics: {arm: {of: servo, kp_scale: 2}}", "`servo_model` is stiff"),
        (
            "dynamics: {arm: {of: servo, kp_scale: 2}, gripper: {kp_scale: 2}}",
            "those of gripper are `of: model`",
        ),
        ("devices: {arm: {servo: {friction: {elbow_flex: 3}}}}", '"shoulder_pan" is missing'),
        ("devices: {gripper: {rest: {gripper: 0}}}", "only an arm has a rest pose"),
    ],
)
def test_what_does_not_fit_together_is_refused(write, text, expected):
    with pytest.raises(InputError, match=expected):
        load_station(str(write("a.yaml", f"extends: so101\n{text}")))


def test_a_device_with_other_joints_inherits_only_what_fits_them(write):
    def load(arm):
        text = f"extends: so101\ndevices: {{gripper: null, leader: null, arm: {arm}}}"
        return load_station(str(write("a.yaml", text)))

    fewer = load("{joints: [elbow_flex, shoulder_lift]}")
    assert fewer.rules["arm"].rest == (1.56, -1.7)
    assert [law.stiffness for law in fewer.devices["arm"].servos] == [6, 6]
    other = load("{joints: [elbow_flex, gripper]}")
    assert (other.rules["arm"].rest, other.devices["arm"].servos) == (None, None)
    assert "does not inherit the built-in `servo`" in " ".join(other.notes)

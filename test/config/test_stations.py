"""The built-in stations' models, in lockstep and without their cameras."""

import itertools

import mujoco
import numpy as np
import pytest
import yaml
from world import components, contacts, sent, world

import robot_io
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import tool_site

RESEARCH_ARMS = ["ur5e", "fr3", "xarm7", "piper", "yam"]
ARMS = ["aloha", "koch", *RESEARCH_ARMS]


@pytest.fixture
def start(write):
    def start(name):
        cameras = {d.name: None for d in load_station(name).devices.values() if d.kind == "camera"}
        blind = write("blind.yaml", yaml.safe_dump({"extends": name, "devices": cameras}))
        return robot_io.start(blind, clock="lockstep")

    return start


def posed(model, joints=(), position=()):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    for joint, value in zip(joints, position, strict=True):
        data.joint(joint).qpos = value
    mujoco.mj_forward(model, data)
    return data


def reach(model, arm, goal):
    """The joints that put the tool at `goal`, turned as it is at home."""
    site = model.site(tool_site(arm)).id
    dofs = [model.joint(j).dofadr[0] for j in arm.joints]
    attitude = posed(model).site_xmat[site].reshape(3, 3)
    position = np.array(arm.home)
    jacobian = np.zeros((6, model.nv))
    for _ in range(20):
        data = posed(model, arm.joints, position)
        turn = np.cross(data.site_xmat[site].reshape(3, 3).T, attitude.T).sum(axis=0) / 2
        error = np.concatenate([goal - data.site_xpos[site], turn / 10])
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], site)
        jacobian[3:] /= 10
        position += np.clip(np.linalg.pinv(jacobian[:, dofs]) @ error, -0.3, 0.3)
    assert np.linalg.norm(data.site_xpos[site] - goal) < 0.002
    return position


def beyond_sag(robot, device, position):
    """The setpoint that holds it at a position."""
    tracking = components(robot)["sim"]._actuation[device.name].guard.tracking
    return position + tracking.sag(np.array(position))


def move(robot, device, position):
    robot.command(device.name, position=beyond_sag(robot, device, position))
    for _ in range(60):
        robot.sleep(0.1)
        if np.abs(robot.observe()[device.name].velocity).max() < 0.003:
            return
    pytest.fail(f"{device.name} never came to rest")


@pytest.mark.parametrize("name", ARMS)
def test_an_arm_rests_at_home_and_then_picks_up_the_cube(name, start):
    with start(name) as robot:
        model, data = world(robot)
        actuated = [device for device in robot.devices.values() if device.actuated]
        arm, gripper = actuated[:2]
        for device in actuated:
            move(robot, device, device.home)
        commands = [sent(robot, device.name) for device in actuated]
        for device in actuated:
            robot.command(device.name, position=beyond_sag(robot, device, device.home))
        robot.sleep(0.3)
        for device, stream in zip(actuated, commands, strict=True):
            assert robot.observe()[device.name].position == pytest.approx(device.home, abs=0.005)
            assert {tuple(command.filters) for command in stream.take()} == {()}
        assert contacts(robot) == {("cube", "table")}
        assert data.site(tool_site(arm)).xmat[8] < -0.999  # it points down

        aside = 0.01 if name == "koch" else 0  # only one of its jaws moves
        grasp = np.add(data.body("cube").xpos, [0, -aside, 0.005])
        above = reach(model, arm, np.add(grasp, [0, 0, 0.04]))
        move(robot, arm, above)
        move(robot, arm, reach(model, arm, grasp))
        assert data.site(tool_site(arm)).xpos == pytest.approx(grasp, abs=0.004)
        move(robot, gripper, gripper.limits.lower)
        move(robot, arm, above)
        assert data.body("cube").xpos[2] > 0.045
        assert all("cube" in pair for pair in contacts(robot))
        assert robot.status()["state"] == "active"


@pytest.mark.parametrize("name", RESEARCH_ARMS)
def test_a_square_about_home_is_well_within_reach(name):
    station = load_station(name)
    model = station.model()
    arm = station.devices["arm"]
    middle = posed(model).site(tool_site(arm)).xpos.copy()
    for corner in itertools.product([-0.05, 0.05], [-0.05, 0.05], [0]):
        position = reach(model, arm, middle + corner)
        assert np.abs(position - arm.home).max() < 0.5
        assert np.all(position > np.add(arm.limits.lower, 0.1))
        assert np.all(position < np.add(arm.limits.upper, -0.1))
        touching = posed(model, arm.joints, position).contact.geom.flat
        assert {model.geom(geom).name for geom in touching} <= {"cube", "table"}


def test_the_fr3_has_the_pandas_kinematics(data, write):
    station = load_station("fr3")
    ours = station.model()
    arm = station.devices["arm"]
    joints = [joint.replace("fr3", "panda") for joint in arm.joints]
    devices = {"arm": {"kind": "arm", "joints": joints}}
    panda = {"model": str(data / "urdf_panda/panda.urdf"), "devices": devices}
    theirs = load_station(str(write("panda.yaml", yaml.safe_dump(panda)))).model()
    for position in np.random.default_rng(0).uniform(arm.limits.lower, arm.limits.upper, (20, 7)):
        first = posed(ours, arm.joints, position)
        second = posed(theirs, joints, position)
        for link in [*(f"link{number}" for number in range(8)), "hand"]:
            mine = first.body(f"fr3_{link}")
            published = second.body(f"panda_{link}")
            assert mine.xpos == pytest.approx(published.xpos, abs=1e-6)
            assert mine.xmat == pytest.approx(published.xmat, abs=1e-6)


def test_the_leap_hand_holds_its_cube_and_each_joint_follows(start):
    with start("leap") as robot:
        hand = robot.devices["hand"]
        (_, data) = world(robot)
        robot.sleep(1)
        assert robot.observe()["hand"].position == pytest.approx(hand.home, abs=0.03)
        assert data.body("cube").xpos[2] > 0
        opened = np.linspace(-0.25, -0.1, 16)
        robot.command("hand", position=opened)
        robot.sleep(1.5)
        assert robot.observe()["hand"].position == pytest.approx(opened, abs=0.05)


def test_the_leap_hand_has_the_published_kinematics(data):
    station = load_station("leap")
    ours = station.model()
    hand = station.devices["hand"]
    theirs = mujoco.MjModel.from_xml_path(str(data / "policy_leap/scene_mjx_cube.xml"))
    for position in np.random.default_rng(0).uniform(-1, 1, (10, 16)):
        first, second = (posed(model, hand.joints, position) for model in (ours, theirs))
        for tip in ("if_tip", "mf_tip", "rf_tip", "th_tip"):
            assert first.site(tip).xpos == pytest.approx(second.site(tip).xpos, abs=5e-5)

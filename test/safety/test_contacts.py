"""How arms meet the table, by the simulator's own contacts; and what a blocked goal says."""

import mujoco
import numpy as np
import pytest
import yaml
from world import contacts, sent, world

import robot_io
from robot_io.station.resolve.load import load_station

ARMS = ["so101", "koch", "aloha", "ur5e", "fr3", "xarm7", "piper", "yam"]
INTO_THE_TABLE = {
    "so101": [1.5, 0.9, 0, 0.7, 0],
    "ur5e": [2.5, -0.4, 1.5, -2.6, -1.5, 0],
    "fr3": [2.5, 1.3, 0, -1.7, 0, 2.9, 0.8],
    "xarm7": [2.5, 1.2, 0, 1.4, 0, 0.3, 0],
}


@pytest.fixture
def start(write):
    def start(name, devices=None, **keys):
        known = load_station(name).devices.values()
        devices = {d.name: None for d in known if d.kind == "camera"} | (devices or {})
        station = {"extends": name, "devices": devices, **keys}
        return robot_io.start(write("a.yaml", yaml.safe_dump(station)), clock="lockstep")

    return start


class Watch:
    """The worst of the robot's contacts with the table and itself. The cube is taken away."""

    def __init__(self, robot):
        self.robot = robot
        self.model, self.data = world(robot)
        cube = self.model.geom("cube")
        self.data.joint(self.model.body_jntadr[cube.bodyid[0]]).qpos[:3] = 0, 0, -1
        self.table = self.model.geom("table").id
        self.sliding = 0.0
        self.force = 0.0
        self.touching = set()

    def run(self, seconds):
        for _ in range(round(seconds * 100)):
            self.robot.sleep(0.01)
            total = sum(self._measure(index) for index in range(self.data.ncon))
            self.force = max(self.force, total)

    def _measure(self, index):
        model = self.model
        data = self.data
        contact = self.data.contact[index]
        wrench = np.zeros(6)
        jacobians = np.zeros((2, 3, model.nv))
        mujoco.mj_contactForce(model, data, index, wrench)
        for jacobian, geom in zip(jacobians, contact.geom, strict=True):
            mujoco.mj_jac(model, data, jacobian, None, contact.pos, model.geom_bodyid[geom])
        velocity = contact.frame.reshape(3, 3) @ (jacobians[1] - jacobians[0]) @ data.qvel
        bodies = [model.body(model.geom_bodyid[geom]).name for geom in contact.geom]
        self.sliding = max(self.sliding, np.linalg.norm(velocity[1:]))
        self.touching.add("table" if self.table in contact.geom else " ".join(bodies))
        return np.linalg.norm(wrench[:3])


def tool_track(robot, seconds):
    tool = world(robot)[1].site("arm_tool").xpos
    return np.array([robot.sleep(0.01) or tool.copy() for _ in range(round(seconds * 100))])


def tool_speed(robot):
    model, data = world(robot)
    jacobian = np.zeros((3, model.nv))
    mujoco.mj_jacSite(model, data, jacobian, None, model.site("arm_tool").id)
    return np.linalg.norm(jacobian @ data.qvel)


def height_of_fingers(robot):
    model, data = world(robot)
    fingers = [g for g in range(model.ngeom) if "finger" in model.geom(g).name]
    table = model.geom("table").id
    return min(mujoco.mj_geomDistance(model, data, table, finger, 1, None) for finger in fingers)


def warnings(robot):
    robot.sleep(0.1)
    return " ".join(robot.status()["warnings"])


def first_warning(robot):
    return next(filter(None, (warnings(robot) for _ in range(80))), "")


@pytest.mark.no_cover
@pytest.mark.timeout(3000)
@pytest.mark.parametrize("goals", [3, pytest.param(200, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", ARMS)
def test_random_goals_neither_slide_fast_nor_press_hard(start, name, goals):
    random = np.random.default_rng(0)
    with start(name) as robot:
        watch = Watch(robot)
        devices = [device for device in robot.devices.values() if device.actuated]
        for _ in range(goals):
            for device in devices:
                lower, upper = np.clip([device.limits.lower, device.limits.upper], -np.pi, np.pi)
                robot.command(device.name, position=random.uniform(lower, upper))
            watch.run(random.uniform(1, 3) / min(devices[0].limits.velocity))
            assert robot.status()["state"] == "active", robot.status()["reason"]
    print(f"{name}: {watch.sliding:.3f} m/s, {watch.force:.1f} N, {watch.touching}")
    assert watch.sliding < 0.25
    assert watch.force < 50
    assert watch.touching <= {"table"}


@pytest.mark.parametrize("name", INTO_THE_TABLE)
def test_a_tool_sweeps_slowly_along_the_table_and_a_stiff_one_does_not_press(start, name):
    with start(name) as robot:
        watch = Watch(robot)
        speeds = []
        robot.command("arm", position=INTO_THE_TABLE[name])
        for _ in range(300):
            watch.run(0.01)
            if height_of_fingers(robot) < 0.01:
                speeds.append(tool_speed(robot))
        assert robot.status()["state"] == "active"
    assert 0.1 < max(speeds) < 0.25
    assert watch.force < 50
    assert watch.touching == ({"table"} if name == "so101" else set())


def test_a_stiff_arm_presses_only_while_a_command_asks_for_force(start):
    with start("ur5e") as robot:
        watch = Watch(robot)
        robot.command_tool("arm", position=[0.5, 0.13, -0.02])
        watch.run(6)
        assert (watch.force, height_of_fingers(robot)) == (0, pytest.approx(0.001, abs=0.0005))
        assert "collision blocks it: table is in the way of" in warnings(robot)
        robot.tare("wrist_ft")
        for _ in range(30):
            robot.command_tool("arm", force=[0, 0, -10], period=0.1)
            watch.run(0.1)
        assert robot.observe()["wrist_ft"].force[2] == pytest.approx(-10, abs=2)
        assert not warnings(robot)


def test_a_stiff_gripper_does_not_open_into_the_table(start):
    tilted = {"fr3_joint2": 0.2, "fr3_joint6": 3.1, "fr3_joint7": -0.7854, "gripper": 0}
    with start("fr3", home=tilted) as robot:
        watch = Watch(robot)
        robot.command("arm", position={"fr3_joint2": 0.7})
        assert "arm: the goal was not reached" in first_warning(robot)
        robot.command("gripper", position=0.04)
        watch.run(2)
        assert "gripper: the goal was not reached" in warnings(robot)
    assert not watch.touching


@pytest.mark.parametrize("by", ["joints", "tool"])
def test_a_sagging_arm_holds_its_tool_steady_above_the_table(start, by):
    with start("so101") as robot:

        def hold(seconds):
            if by == "joints":
                robot.command("arm", position=[0, 0.72, -0.75, 0.75, 0], period=seconds)
            else:
                robot.command_tool("arm", position=[0.4, 0, 0.025], period=seconds)
            return tool_track(robot, seconds)

        for _ in range(5):
            hold(1)
        commands = sent(robot, "arm")
        track = hold(1.5)
        assert not any("collision" in command.filters for command in commands.take())
    assert np.ptp(track, axis=0).max() < 0.001
    assert track[-1, 2] == pytest.approx(0.025, abs=0.006)


def test_a_sagging_arm_is_kept_off_a_table_that_it_may_not_touch(start):
    with start("so101", collisions={"tool_contact": False}) as robot:
        watch = Watch(robot)
        robot.command("arm", position=[0.5, 1.5, -1.2, 0, 0])
        watch.run(4)
        assert not watch.touching
        assert height_of_fingers(robot) == pytest.approx(0.01, abs=0.004)
        assert np.ptp(tool_track(robot, 1), axis=0).max() < 0.001


def test_two_soft_arms_that_meet_do_not_each_steer_over_the_other(start):
    soft = {"servo": {"stiffness": 48, "damping": 3.4, "effort": 10}}
    with start("aloha", {"left": soft, "right": soft}, collisions={"margin": 0.01}) as robot:
        watch = Watch(robot)
        for side in ("left", "right"):
            robot.command(side, position=[0, 0.2, -0.2, 0, 0, 0])
        watch.run(1.8)
    assert not watch.touching


# Each finger is two links, and the outer one passes close by the palm.
LINKAGE = """
<mujoco><compiler angle="radian"/><worldbody><body name="stand">
  <geom name="post" type="box" size="0.01 0.01 0.1" pos="0 0 0.1"/>
  <body name="palm" pos="0 0 0.2">%s
    <geom name="palm" type="box" size="0.02 0.02 0.05" pos="0 0 0.05"/>
    <body pos="0.04 0 0.05"><joint name="knuckle" axis="0 -1 0" range="0 0.8"/>
      <geom size="0.005"/>
      <body pos="0 0 0.05"><joint name="tip" axis="0 1 0"/>
        <geom name="tip" size="0.012" pos="0 0 0.005" contype="2" conaffinity="2"/>
      </body>
    </body>
  </body>
</body></worldbody>
<equality><joint joint1="tip" joint2="knuckle"/></equality></mujoco>"""


@pytest.mark.parametrize("wrist", ["", '<joint name="wrist" damping="1"/>'])
def test_a_gripper_on_links_that_no_device_drives_moves(write, wrist):
    write("linkage.xml", LINKAGE % wrist)
    text = "model: linkage.xml\ndevices: {gripper: {kind: gripper, joints: [knuckle]}}"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.command("gripper", position=0.7)
        robot.sleep(2)
        assert robot.observe()["gripper"].position == pytest.approx([0.7], abs=0.01)
        assert not warnings(robot)


BOX = {"arm": {"limits": {"workspace": {"min": [0, -0.05, 0], "max": [1, 0.05, 1]}}}}
WALL = {"keep_out": {"wall": {"box": [2, 0.02, 2], "xyz": [0, -0.15, 0]}}}


@pytest.mark.parametrize(
    ("keys", "goal", "expected"),
    [
        ({"collisions": WALL}, {"shoulder_pan": 1.2}, "collision blocks it: keep_out/wall is in"),
        ({}, {"shoulder_lift": 1.2}, "collision blocks it: table is in the way of"),
        ({"devices": BOX}, {"shoulder_pan": 1.2}, "is at the workspace's min in y"),
        ({}, {"shoulder_pan": 2.5}, "joint_range blocks it: shoulder_pan is at the end of"),
    ],
)
def test_a_blocked_goal_says_so_until_the_next_command(start, keys, goal, expected):
    with start("so101", **keys) as robot:
        robot.command("arm", position=goal)
        assert "arm: the goal was not reached" in first_warning(robot)
        assert expected in warnings(robot)
        assert robot.status()["devices"]["arm"]["owner"] == ""
        robot.command("arm", position=robot.devices["arm"].home)
        robot.sleep(2.5)
        assert not warnings(robot)
        assert contacts(robot) <= {("cube", "table")}

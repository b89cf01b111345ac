"""The filters that need the model: collisions, keep-out shapes, the workspace and tool speed."""

import daqp
import mujoco
import numpy as np
import pytest
from world import assert_within_limits, components, contacts, positions, sent, world

import robot_io
from robot_io.bench.stations import two_arms

BLIND = "extends: so101\ndevices:\n  wrist: null\n"
INTO_THE_TABLE = [0.6, 0.9, 0, 0.7, 0]
FRICTION = 0.05 / 6  # radians: the SO-101's friction over its servos' stiffness


@pytest.fixture
def so101(write):
    return lambda more="": robot_io.start(write("a.yaml", BLIND + more), clock="lockstep")


def watch(robot, seconds, measure):
    return [robot.sleep(0.01) or measure() for _ in range(round(seconds * 100))]


def touched(robot, seconds):
    return set().union(*watch(robot, seconds, lambda: contacts(robot))) - {("cube", "table")}


def tool_track(robot, seconds):
    return np.array(watch(robot, seconds, world(robot)[1].site("arm_tool").xpos.copy))


def settled(robot):
    """The arm's measured joints, with their sag taken out."""
    position = robot.observe()["arm"].position
    return position + components(robot)["sim"]._actuation["arm"].guard.tracking.sag(position)


def filters_of(commands):
    return {name for command in commands.take() for name in command.filters}


def is_tool(name):
    return any(part in name for part in ("palm", "finger", "jaw"))


def reach_at_random(station, reaches):
    """Both arms at once, mostly toward each other. Counts contacts, faults and arrivals."""
    random = np.random.default_rng(0)
    bad = 0
    faults = 0
    arrived = 0
    with robot_io.start(station, clock="lockstep") as robot:
        left = sent(robot, "left")
        for _ in range(reaches // 2):
            if robot.status()["state"] != "active":
                faults += 1
                robot.enable()
            for side in ("left", "right"):
                limits = robot.devices[side].limits
                lower, upper = np.multiply([limits.lower, limits.upper], [0.4, 1, 1, 1, 1])
                robot.command(side, position=(goal := random.uniform(lower, upper)))
                robot.command(f"{side}_gripper", position=random.uniform(0, 1.5))
            pairs = touched(robot, random.uniform(0.3, 1.2))
            bad += not all(other == "table" and is_tool(name) for name, other in pairs)
            arrived += np.abs(robot.observe()["right"].position - goal)[:4].max() < 0.05
        if not faults:
            assert_within_limits(positions(left), robot.devices["left"])
    return bad, faults, arrived


@pytest.mark.no_cover
@pytest.mark.timeout(900)
@pytest.mark.parametrize("reaches", [100, pytest.param(1000, marks=pytest.mark.long)])
def test_random_reaches_of_two_arms_touch_nothing(tmp_path, reaches):
    bad, faults, arrived = reach_at_random(two_arms(tmp_path), reaches)
    assert (bad, faults) == (0, 0)
    assert arrived > reaches / 100, "the arms are not just kept still"


@pytest.mark.no_cover
@pytest.mark.timeout(900)
@pytest.mark.parametrize("reaches", [20, pytest.param(300, marks=pytest.mark.long)])
def test_two_arms_that_lag_and_sag_touch_only_the_table_and_with_their_tools(tmp_path, reaches):
    station = two_arms(tmp_path, {"servo": {"stiffness": 6, "damping": 0.61, "effort": 2.2}})
    assert reach_at_random(station, reaches)[:2] == (0, 0)


@pytest.mark.no_cover
@pytest.mark.parametrize("reaches", [40, pytest.param(200, marks=pytest.mark.long)])
def test_without_the_filter_the_same_reaches_collide(tmp_path, reaches):
    station = two_arms(tmp_path, {"avoid_collisions": False})
    assert reach_at_random(station, reaches)[0] > reaches / 8


def test_arms_that_meet_head_on_each_take_half_and_come_to_rest(tmp_path):
    with robot_io.start(two_arms(tmp_path), clock="lockstep") as robot:
        for side in ("left", "right"):
            robot.command(side, position=[0, 0.3, -0.5, 0, 0])
        assert not touched(robot, 6)
        frame = robot.observe()
        assert frame["left"].position == pytest.approx(frame["right"].position, abs=0.2)
        assert robot.status()["devices"]["left"]["owner"] == "", "a blocked goal ends"


def test_a_motion_in_free_space_is_left_to_the_joint_filters(so101):
    tracks = []
    for more in ("", "  arm: {avoid_collisions: false, limits: {tool_speed: off}}"):
        with so101(more) as robot:
            commands = sent(robot, "arm")
            robot.command("arm", position=[1, -0.4, 0, 0.3, 1])
            robot.sleep(1.5)
            tracks.append(positions(commands))
    assert (tracks[0] == tracks[1]).all()


def test_the_tool_may_touch_the_table_but_slowly_and_not_hard(so101):
    with so101() as robot:
        commands = sent(robot, "arm")
        robot.command("arm", position=INTO_THE_TABLE)
        heights = []
        while contacts(robot) <= {("cube", "table")} and len(heights) < 300:
            heights.extend(tool_track(robot, 0.01)[:, 2])
        robot.sleep(2)
        assert contacts(robot) - {("cube", "table")} == {("fixed_finger", "table")}
        assert "collision" in filters_of(commands)
        assert robot.status()["state"] == "active"
    assert 0 < (heights[-2] - heights[-1]) * 100 < 0.08


@pytest.mark.parametrize(
    ("collisions", "expected"),
    [("", set()), (", allow: [[gripper_link, table]]", {("fixed_finger", "table")})],
)
def test_with_no_tool_contact_only_listed_contacts_are_allowed(so101, collisions, expected):
    with so101(f"collisions: {{tool_contact: false{collisions}}}") as robot:
        robot.command("arm", position=INTO_THE_TABLE)
        assert touched(robot, 2) - {("moving_finger", "table")} == expected


@pytest.mark.parametrize("avoid", [True, False])
def test_an_arm_does_not_hit_itself(so101, avoid):
    with so101(f"  wrist_ft: null\n  arm: {{avoid_collisions: {avoid}}}\nscene: null") as robot:
        robot.command("arm", position=[0, -0.6, 1.69, 1.65, 0])
        assert bool(touched(robot, 2)) != avoid


@pytest.mark.parametrize("shape", ["box: [0.4, 0.02, 1]", "sphere: 0.06", "cylinder: [0.03, 1]"])
def test_a_keep_out_shape_stops_a_velocity(so101, shape):
    with so101(
        f"collisions: {{keep_out: {{wall: {{{shape}, xyz: [0.2, -0.13, 0.14]}}}}}}"
    ) as robot:
        model, data = world(robot)
        links = [model.geom(n).id for n in ("palm", "wrist", "fixed_finger")]
        wall = model.geom("keep_out/wall").id
        robot.command("arm", velocity=[2, 0, 0, 0, 0], period=1)

        def clearance():
            return min(mujoco.mj_geomDistance(model, data, link, wall, 1, None) for link in links)

        assert 0.004 < min(watch(robot, 1, clearance)) < 0.03


def test_the_tool_stays_in_its_workspace_and_may_come_back_into_it(so101):
    box = "{min: [0.1, -0.05, 0.15], max: [0.3, 0.08, 0.25]}"
    with so101(f"  arm: {{avoid_collisions: false, limits: {{workspace: {box}}}}}") as robot:
        commands = sent(robot, "arm")
        start = tool_track(robot, 0.3)[-1]
        robot.command("arm", position=INTO_THE_TABLE)
        assert 0.15 > tool_track(robot, 1)[:, 2].min() > start[2] - 0.002
        robot.command("arm", position=[0, -0.6, 0, 0.9, 0])
        assert tool_track(robot, 2)[-1, 2] > 0.16
        random = np.random.default_rng(0)
        track = []
        for _ in range(20):
            robot.command("arm", position=random.uniform(-1.5, 1.5, 5))
            track.extend(tool_track(robot, 0.7))
        assert "workspace" in filters_of(commands)
    assert np.min(track, axis=0)[1:] == pytest.approx([-0.05, 0.15], abs=0.004)
    assert np.max(track, axis=0) == pytest.approx([0.3, 0.08, 0.25], abs=0.004)


def test_the_tool_keeps_its_speed_limit_and_still_arrives(so101):
    goal = [1.5, 0.3, -0.8, 0, 0]
    with so101("  arm: {avoid_collisions: false, limits: {tool_speed: 0.2}}") as robot:
        commands = sent(robot, "arm")
        robot.command("arm", position=goal)
        speeds = np.linalg.norm(np.diff(tool_track(robot, 5)[::5], axis=0), axis=1) * 20
        assert settled(robot) == pytest.approx(goal, abs=0.01 + FRICTION)
        assert "tool_speed" in filters_of(commands)
    assert speeds.max() == pytest.approx(0.2, rel=0.05)


def test_with_no_solution_it_stops(so101, monkeypatch):
    monkeypatch.setattr(daqp, "solve", lambda *_: (np.ones(5), 0, -1, {}))
    with so101("collisions: {tool_contact: false}") as robot:
        robot.command("arm", position=INTO_THE_TABLE)
        assert not touched(robot, 3)
        assert 0 < tool_track(robot, 0.01)[0, 2] < 0.04


def test_an_arm_that_falls_toward_the_table_under_effort_is_caught(so101):
    with so101("collisions: {tool_contact: false}") as robot:
        robot.command("arm", position={"shoulder_pan": 1})
        robot.sleep(1)
        robot.command("arm", effort=[0, 0.2, 0.2, 0, 0], period=1)
        assert not touched(robot, 2)
        assert "its collision limit" in robot.status()["reason"]


@pytest.mark.parametrize(
    "model", [None, pytest.param("so101_new_calib.urdf", marks=pytest.mark.long)]
)
@pytest.mark.parametrize("folded", [[0, -1.77, 1.6, 1.1, 0], [0.1, -1.78, 1.71, 0.8, 1.5]])
def test_a_folded_so101_unfolds_works_and_parks_again(so101, data, model, folded):
    home = dict(
        zip(
            ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"),
            folded,
            strict=True,
        )
    )
    with so101(f"home: {home}\n" + (f"model: {data}/urdf_so101/{model}" if model else "")) as robot:
        robot.sleep(0.3)
        assert robot.observe()["arm"].position[1] < robot.devices["arm"].limits.lower[1]
        for goal, within in (
            ([0] * 5, 0.01 + FRICTION),
            ([0.5, -0.3, 0.3, 1, 1], 0.01 + FRICTION),
            (folded, 0.2),
            ([0] * 5, 0.01 + FRICTION),
        ):
            robot.command("arm", position=goal)
            robot.sleep(3)
            position = robot.observe()["arm"].position if goal is folded else settled(robot)
            assert position == pytest.approx(goal, abs=within)
        assert robot.status()["state"] == "active"


SLIDER = """
<mujoco>
  <asset><hfield name="hills" nrow="2" ncol="2" size="1 1 0.1 0.1"/></asset>
  <worldbody>
    <geom type="hfield" hfield="hills" pos="0 0 -2"/>
    <geom name="rail" type="box" size="2 0.1 0.1" pos="0 0 -0.152"/>
    <geom name="wall" type="box" size="0.1 1 1" pos="0.6 0 0"/>
    <geom name="picture" size="0.1" pos="0.2 0 0" contype="0" conaffinity="0"/>
    <body name="cart"><joint name="x" type="slide" axis="1 0 0" range="-1 1"/><geom size="0.05"/>
      <body><joint name="x2" type="slide" axis="1 0 0"/><geom size="0.04" pos="0.1 0 0"/></body>
    </body>
  </worldbody>
  <equality><joint joint1="x2" joint2="x" polycoef="0.02 0.5 0 0 0"/></equality>
</mujoco>"""


def test_slides_and_mimics_count_but_images_and_a_rail_that_it_rides_on_do_not(write):
    write("slider.xml", SLIDER)
    text = "model: slider.xml\ndevices: {arm: {kind: arm}}\ncollisions: {tool_contact: false}"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.command("arm", position=1)
        assert not touched(robot, 3)
        x = robot.observe()["arm"].position[0]
        assert 1.5 * x + 0.02 + 0.14 == pytest.approx(0.5 - 0.01, abs=0.001)


def test_the_makers_gripper_opens_and_closes(so101, data):
    with so101(f"model: {data}/urdf_so101/so101_new_calib.urdf") as robot:
        for goal in (0.3, 1.2, -0.1, 0.8, 0):
            robot.command("gripper", position=goal)
            robot.sleep(1)
            assert robot.observe()["gripper"].position == pytest.approx([goal], abs=0.02)


def test_a_soft_arm_that_creeps_out_of_its_workspace_is_stopped(so101):
    with so101("  arm: {limits: {workspace: {min: [0, -0.02, 0], max: [1, 0.02, 1]}}}") as robot:
        soft = {"kp": [0.01, 20, 20, 20, 20], "kd": [2, 1, 1, 1, 1], "effort": [0.27, 0, 0, 0, 0]}
        robot.command("arm", position=robot.devices["arm"].home, period=2, **soft)
        assert np.abs(tool_track(robot, 4)[:, 1]).max() < 0.023
        assert "its workspace limit" in robot.status()["reason"]

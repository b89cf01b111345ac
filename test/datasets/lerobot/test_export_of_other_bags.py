import numpy as np
import pytest
from foreign_bags import DELAY, JOINTS, ForeignBag, position, robot_bag
from stored_datasets import columns, features

URDF = """<robot name="bar"><link name="base"/>
  <link name="upper">{0}</link><link name="lower">{0}</link>
  <joint name="lift" type="revolute"><parent link="base"/><child link="upper"/>{1}</joint>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="lower"/>
    <origin xyz="0.5 0 0"/>{1}</joint></robot>""".format(
    '<inertial><mass value="1"/>'
    '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>',
    '<axis xyz="0 0 1"/><limit lower="-2" upper="2" effort="9" velocity="2"/>',
)
STATION = """model: bar.urdf
devices:
  arm:
    kind: arm
    hardware:
      driver: ros2
      topic: /joint_states
      command: /forward_position_controller/commands
      order: [wrist, elbow, shoulder]
      joints: {lift: {name: shoulder, scale: -1, offset: 0.1}}
  eye:
    kind: camera
    size: [48, 32]
    mount: {link: base}
    hardware: {driver: ros2, topic: /front/color/image_raw}
"""


def expected(dataset, key, rows, ahead=0.0):
    joints = [name.removesuffix(".pos") for name in features(dataset)[key]["names"]]
    return np.transpose([position(joint, rows["timestamp"] + ahead) for joint in joints])


def test_a_mapping_is_proposed_and_bags_of_any_kind_and_order_agree(tmp_path, cli):
    robot_bag(tmp_path / "runs/a", "sqlite", 1)
    with ForeignBag(tmp_path / "runs/b", "ros1") as bag:
        bag.states(-0.01, -0.01, JOINTS[::-1])  # so that its joints first come in another order
        bag.robot(1)
    said = cli("export", "lerobot", tmp_path / "runs", "--out", tmp_path / "d")
    assert "--camera front=/front/color/image_raw --state arm=/joint_states" in said
    assert "By their motion, it has wrist, elbow, shoulder." in said
    assert (
        "no task description in 2" in said and "Wrote 2 of 2 episodes, 22 frames at 10 Hz" in said
    )
    for file in (0, 1):
        rows = columns(tmp_path / "d", file)
        for key, ahead in (("observation.state", 0), ("action", DELAY)):
            np.testing.assert_allclose(
                rows[key], expected(tmp_path / "d", key, rows, ahead), atol=1e-5
            )


def test_without_commands_the_action_is_the_next_position(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", seconds=1)
    words = ("--state", "/joint_states", "--omit", "wrist")
    said = cli("export", "lerobot", bag, "--out", tmp_path / "d", *words)
    assert "the action is the next frame's position" in said
    rows = columns(tmp_path / "d")
    assert rows["action"].shape == (31, 2)
    assert np.array_equal(rows["action"][:-1], rows["observation.state"][1:])


def test_a_bag_with_a_gap_is_poor_and_holds_its_last_value(tmp_path, cli):
    with ForeignBag(tmp_path / "bag") as bag:
        bag.states(0, 0.5)
        bag.states(1.5, 2)
    words = ("export", "lerobot", bag.path, "--out", tmp_path / "d")
    assert "/joint_states is stale in 15 of 61 frames" in cli(*words, status=2)
    cli(*words, "--include-poor")
    assert columns(tmp_path / "d")["observation.state"][25] == pytest.approx(
        [position(name[:-4], 0.5) for name in features(tmp_path / "d")["action"]["names"]]
    )


def test_a_stations_ros2_devices_name_the_topics_and_its_model_gives_the_tool(tmp_path, write, cli):
    write("bar.urdf", URDF)
    words = ("--station", write("bar.yaml", STATION), "--add", "tool_pose")
    cli(
        "export", "lerobot", robot_bag(tmp_path / "bag", seconds=1), "--out", tmp_path / "d", *words
    )
    assert features(tmp_path / "d")["action"]["names"] == ["lift.pos", "elbow.pos"]
    assert features(tmp_path / "d")["observation.images.eye"]["shape"] == [32, 48, 3]
    rows = columns(tmp_path / "d")
    for key, ahead in (("observation.state", 0), ("action", DELAY)):
        times = rows["timestamp"] + ahead
        ours = np.transpose([0.1 - position("shoulder", times), position("elbow", times)])
        np.testing.assert_allclose(rows[key], ours, atol=1e-5)
    lift = rows["observation.state"][:, 0]
    elbow = 0.5 * np.transpose([np.cos(lift), np.sin(lift)])
    np.testing.assert_allclose(rows["observation.tool_pose.arm"][:, :2], elbow, atol=1e-5)


def test_latency_and_view_take_such_a_bag(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", "humble", 4)
    assert cli("latency", bag, "--json")["delay"] == pytest.approx(DELAY, abs=0.011)
    assert "Proposed" in cli("view", bag, "--save", tmp_path / "a.rrd")
    assert b"/front/image_raw" in (tmp_path / "a.rrd").read_bytes()


def test_damaged_images_do_not_pass_for_a_still_scene(tmp_path, cli):
    with ForeignBag(tmp_path / "bag") as bag:
        bag.states(0, 2)
        for step in range(21):
            encoding = "rgba8" if 4 < step < 16 else "rgb8"  # which has too few bytes for it
            bag.image("/image_raw", step / 10, np.zeros((8, 8, 3), np.uint8), encoding)
    said = cli("export", "lerobot", bag.path, "--out", tmp_path / "d", status=2)
    assert "In 5 of its 21 frames, a stream has no message that can be read." in said

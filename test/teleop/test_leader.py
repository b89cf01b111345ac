"""Leader arms, and control passing between them and a policy."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from desk_rig import ask, home, joints, owner, pose_leader, teleop
from policies import save_linear
from world import assert_within_limits, components, positions, sent

import robot_io
from robot_io import StationError
from robot_io.datasets.lerobot.export import Options, export_dataset
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding

AWAY = np.array([1.0, -0.2, 0, 0, 0.5, 0.4])
GLIDE = 0.35 * 2.0 * 1.1  # rad/s: a share of the velocity limit, and a tenth for the filters


def fastest(track):
    return np.abs(np.diff(track, axis=0)).max() * 100


@pytest.fixture
def robot(tmp_path):
    with teleop(tmp_path, on_drivers=["hand"]) as robot:
        yield robot


def test_the_follower_glides_to_a_leader_that_is_a_radian_away_and_then_keeps_up(robot):
    setpoints = sent(robot, "arm")
    pose_leader(robot, start := home(robot) + AWAY)
    robot.sleep(3)
    track = positions(setpoints)
    assert 0.5 < fastest(track) < GLIDE
    assert_within_limits(track, robot.devices["arm"])
    assert joints(robot) == pytest.approx(start, abs=0.01)
    for time in np.arange(0, 1, 0.01):
        pose_leader(robot, now := start + 0.1 * (1 - np.cos(4 * time)))
        robot.sleep(0.01)
        assert joints(robot)[:5] == pytest.approx(now[:5], abs=0.03)


@pytest.mark.parametrize("how", ["pause", "estop", "leap", "another source"])
def test_it_glides_whenever_it_has_lost_the_leader(robot, how):
    robot.sleep(0.35)
    if how == "pause":
        ask(robot, "hand_back")
    elif how == "estop":
        robot.estop()
    elif how == "another source":
        robot.command("arm", position=home(robot)[:5] + 0.01, takeover=True)
        robot.sleep(0.1)
    setpoints = sent(robot, "arm")
    pose_leader(robot, away := home(robot) + 0.4 * AWAY)
    if how != "leap":
        robot.sleep(0.5)
        assert joints(robot)[:5] == pytest.approx(home(robot)[:5], abs=0.02)
    if how == "estop":
        robot.reset()
        robot.enable()
    elif how != "leap":
        ask(robot, "take_over")
    robot.sleep(1.3)
    assert fastest(positions(setpoints)) < GLIDE
    assert joints(robot) == pytest.approx(away, abs=0.01)


def test_a_leader_brought_to_its_follower_does_not_drive_it_away(robot):
    setpoints = sent(robot, "arm")
    for share in np.linspace(1, 0, 50):
        pose_leader(robot, home(robot) + share * AWAY)
        robot.sleep(0.01)
    robot.sleep(0.3)
    assert positions(setpoints)[:, 0].min() > -0.01


def test_a_jog_waits_for_the_leaders_to_be_paused(robot):
    jog = {"input": "page", "device": "gripper", "space": "joints", "axes": [1], "lease": 9}
    robot.sleep(0.2)
    with pytest.raises(StationError, match="pause the leaders"):
        ask(robot, "jog", **jog)
    ask(robot, "toggle")
    robot.sleep(0.05)
    ask(robot, "jog", **jog)
    robot.sleep(1)
    assert joints(robot)[5] - home(robot)[5] == pytest.approx(
        0.4 * 3.0 * 0.4, abs=0.03
    )  # one lease
    assert not owner(robot, "gripper")


def test_a_leader_that_vanishes_is_a_stale_source(robot):
    robot.sleep(0.2)
    components(robot)["hand_driver"]._driver.script = lambda _: {"unplugged": True}
    robot.sleep(0.3)
    assert (robot.status()["state"], robot.status()["cause"]) == ("fallback", "stale_command")


def test_a_take_over_and_a_hand_back_are_smooth_and_marked_through_to_the_export(tmp_path, write):
    save_linear(tmp_path / "p.onnx", [[0.3, 0, 0, 0, 0], [0, 0, 0, 0, 0]])
    manifest = """
        model: p.onnx
        rate: 50
        inputs: {obs: [{term: phase, frequency: 0.25, offsets: [1.5708]}]}
        outputs: {action: {device: arm, mode: position, offset: home}}"""
    with teleop(tmp_path, on_drivers=["hand"], policy=write("p.yaml", manifest)) as robot:
        pose_leader(robot, home(robot) + AWAY)
        robot.sleep(0.1)
        robot.start_policy()
        robot.sleep(1)
        setpoints = sent(robot, "arm")
        episode = robot.start_episode()
        robot.sleep(1)
        assert owner(robot) == "policy"
        with pytest.raises(StationError, match="take over first"):
            ask(robot, "jog", input="page", device="arm", space="world", axes=[1] * 7, lease=1)
        ask(robot, "toggle")
        robot.sleep(3.5)
        assert joints(robot) == pytest.approx(home(robot) + AWAY, abs=0.01)
        ask(robot, "toggle")
        robot.sleep(3.5)
        assert owner(robot) == "policy" and abs(joints(robot)[0]) < 0.31
        track = positions(setpoints)
        assert fastest(track) < GLIDE + 0.3 * np.pi / 2  # and the policy's
        assert_within_limits(track, robot.devices["arm"])
        robot.stop_episode("success")
    assert summarize(episode)["reasons"] == []
    marks = np.array([frame.control for frame in robot_io.read_frames(episode)])
    changes = np.flatnonzero(marks[1:] != marks[:-1]) + 1
    assert list(marks[[0, *changes]]) == ["policy", "teleop", "policy"]
    assert changes / 30 == pytest.approx([1, 4.5], abs=0.15)
    numbers = [{"teleop": 1, "policy": 2}[mark] for mark in marks]
    with Bag(episode) as bag:
        decode = Decoding(bag).sample
        live = [decode(m).streams[-1].values[0] for m in bag.messages() if m.topic == "/sync/frame"]
    assert live == numbers
    export_dataset([episode], tmp_path / "out", Options(), lambda _: None)
    table = pq.read_table(tmp_path / "out/data/chunk-000/file-000.parquet")
    assert table["control"].to_pylist() == numbers

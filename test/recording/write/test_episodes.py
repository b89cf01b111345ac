import hashlib
import json
import subprocess
import sys

import av
import mujoco
import numpy as np
import pytest
import yaml
import zstandard
from bags import counts, counts_by_rosbags, decoded, lockstep, mcap_of, seconds, wave
from geometry_msgs.msg import TransformStamped
from mcap.reader import make_reader
from paths import ROOT
from tf2_msgs.msg import TFMessage

import robot_io
from robot_io import InputError, StationError
from robot_io.hal import Wrench
from robot_io.hal.commands import JointCommand
from robot_io.hal.status import Serialized
from robot_io.recording.format.layout import FORMAT_VERSION, Topic
from robot_io.recording.read.bag import Bag
from robot_io.recording.write.episodes import Episodes
from robot_io.station.resolve.files import config_folder
from robot_io.transport import streams
from robot_io.transport.ros import cdr
from robot_io.transport.streams import Stream


def test_other_readers_decode_every_message_and_count_the_same(episode, cli):
    summary = cli("inspect", episode, "--json")
    assert counts(summary) == counts_by_rosbags(episode)
    read = {topic: len(found) for topic, found in decoded(episode).items()}
    assert counts(summary) == {"/arm/tool_command": 0, **read}
    for name, rate in {
        "/arm/joint_states": 100,
        "/arm/command": 50,
        "/wrist/image_raw": 30,
    }.items():
        assert summary["topics"][name]["rate"] == pytest.approx(rate, abs=0.1)
    assert all(t["dropped"] == 0 and t["sent"] == t["count"] for t in summary["topics"].values())
    assert (summary["verdict"], summary["duration"], summary["seed"]) == ("good", 3, 7)


def test_the_folder_is_one_that_rosbag2_accepts(episode):
    listing = yaml.safe_load((episode / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (listing["version"], listing["relative_file_paths"]) == (8, [mcap_of(episode).name])
    topics = {
        t["topic_metadata"]["name"]: t["topic_metadata"]
        for t in listing["topics_with_message_count"]
    }
    assert {topic["serialization_format"] for topic in topics.values()} == {"cdr"}
    (qos,) = yaml.safe_load(topics["/tf_static"]["offered_qos_profiles"])
    assert (qos["durability"], qos["history"], len(qos)) == (1, 1, 9)


def test_a_program_that_never_closes_its_robot_leaves_a_whole_bag(write, tmp_path):
    station = write("small.yaml", "extends: so101\ndevices: {wrist: {size: [64, 48]}}")
    arguments = f"{str(station)!r}, clock='lockstep', record={str(tmp_path)!r}"
    program = f"import robot_io; robot = robot_io.start({arguments}); robot.sleep(0.5)"
    subprocess.run([sys.executable, "-c", program], check=True)
    with Bag(tmp_path / "episode_000000") as bag:
        assert not bag.torn
        assert sum(message.topic == "/wrist/image_raw" for message in bag.messages()) >= 15


def test_a_bag_stands_alone(write, tmp_path):
    write("arm.json", '{"calibrated": true}')
    text = "extends: so101\ndevices: {wrist: null, arm: {hardware: {calibration: arm.json}}}"
    with lockstep(write("mine.yaml", text), policy="so101_demo", record=tmp_path / "r") as robot:
        write("arm.json", "edited during the run")
        robot.sleep(0.2)
    with mcap_of(tmp_path / "r/episode_000000").open("rb") as file:
        reader = make_reader(file)
        files = {item.name: item.data for item in reader.iter_attachments()}
        metadata = {k: json.loads(v) for m in reader.iter_metadata() for k, v in m.metadata.items()}
    assert files["station/0/mine.yaml"] == text.encode() and "station/1/so101.yaml" in files
    assert files["calibration/gripper/arm.json"] == b'{"calibrated": true}'
    compiled = {"m.mjb": zstandard.decompress(files["model.mjb.zst"])}
    assert mujoco.MjModel.from_binary_path("m.mjb", compiled).joint("elbow_flex")
    policy = (config_folder() / "policies/so101_demo.onnx").read_bytes()
    assert metadata["policy_sha256"] == hashlib.sha256(policy).hexdigest()
    assert (metadata["format"], metadata["versions"]["mujoco"]) == (
        FORMAT_VERSION,
        mujoco.__version__,
    )


@pytest.mark.parametrize(
    ("stored", "size", "error"),
    [("raw", [96, 64], 0), ("jpeg", [97, 63], 3), ("h264", [96, 64], 3), ("h264", [97, 63], 3)],
)
def test_images_come_back_and_depth_is_lossless(write, tmp_path, stored, size, error):
    text = f"extends: so101\ndevices: {{wrist: {{size: {size}, depth: true}}}}\n"
    text += f"recording: {{cameras: {stored}}}"
    with lockstep(write("s.yaml", text), record=tmp_path) as robot:
        robot.command("arm", position={"shoulder_pan": 0.8})
        seen = []
        for _ in range(5):
            seen.append(robot.observe()["wrist"])
            robot.sleep(0.1)
    bag = tmp_path / "episode_000000"
    frames = list(robot_io.read_frames(bag, rate=10))
    assert np.abs(seen[0].image.astype(int) - seen[4].image).mean() > 3
    for live, frame in zip(seen, frames[:5], strict=True):
        assert np.abs(frame["wrist"].image.astype(int) - live.image).mean() <= error
        assert frame["wrist"].depth.tobytes() == live.depth.tobytes()
    assert counts_by_rosbags(bag) == {
        topic: len(decoded(bag).get(topic, ())) for topic in counts_by_rosbags(bag)
    }


def test_each_video_message_is_one_image_from_a_keyframe_on(session):
    codec = av.CodecContext.create("h264", "r")
    for message in decoded(session / "episode_000001")["/wrist/image_raw"]:
        assert (message.format, message.frame_id) == ("h264", "wrist_optical_frame")
        assert [f.width for f in codec.decode(av.Packet(bytes(message.data)))] == [96]


def test_episodes_follow_each_other_with_no_sample_lost(blind_so101, tmp_path):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        bags = []
        for _ in range(3):
            bags.append(robot.start_episode())
            wave(robot, 0.5)
            robot.stop_episode()
        assert robot.status()["state"] == "active"
    assert [bag.name for bag in bags] == ["episode_000000", "episode_000001", "episode_000002"]
    for number, bag in enumerate(bags):
        stamps = [seconds(m.header.stamp) for m in decoded(bag)["/arm/joint_states"]]
        assert stamps == pytest.approx(1 + number / 2 + np.arange(51) / 100)
        assert next(robot_io.read_frames(bag)).time == 0
        assert len(decoded(bag)["/tf_static"]) == 1
        assert seconds(decoded(bag)["/sync/frame"][0].header.stamp) == 1 + number / 2


def test_an_episode_starts_with_the_command_in_force(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        robot.command("gripper", position=0.2)
        robot.sleep(0.1)
        with pytest.raises(StationError, match="episode_000000 is being recorded"):
            robot.start_episode()
        robot.stop_episode()
        robot.sleep(5)
        bag = robot.start_episode()
        robot.sleep(0.5)
    assert next(robot_io.read_frames(bag))["gripper"].command.position == [0.2]
    assert cli("inspect", bag, "--json")["duration"] == 0.5


@pytest.mark.parametrize("pause", [0.1, 3])
def test_a_refused_command_does_not_hide_the_one_in_force(blind_so101, tmp_path, pause):
    with lockstep(blind_so101, record=tmp_path) as robot:
        robot.command("gripper", position=0.2)
        robot.sleep(0.1)
        robot.stop_episode()
        for _ in range(2):
            with pytest.raises(StationError):
                robot.command("gripper", position=1e9)
            robot.sleep(pause)
        bag = robot.start_episode()
        robot.sleep(0.2)
    assert next(robot_io.read_frames(bag))["gripper"].command.position == [0.2]
    assert len(decoded(bag)["/gripper/command"]) == 1


def test_an_episode_has_the_commands_that_were_planned_before_it(blind_so101, tmp_path):
    with lockstep(blind_so101, record=tmp_path) as robot:
        robot.sleep(0.1)
        robot.stop_episode()
        run = robot._session.run
        publisher = run.bus.publisher(streams.command(robot.devices["gripper"]))
        for step in range(1, 5):
            target = np.array([step / 10])
            stamp = run.now + step * 10**9
            publisher.publish(JointCommand(stamp=stamp, name=("gripper",), position=target))
        robot.sleep(1.5)
        bag = robot.start_episode()
        robot.sleep(3)
    asked = [frame["gripper"].command for frame in robot_io.read_frames(bag, rate=2)]
    assert [c and c.position[0] for c in asked] == [0.1, 0.2, 0.2, 0.3, 0.3, 0.4]


def test_a_goal_that_a_stop_voided_is_no_part_of_the_next_episode(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path) as robot:
        robot.command("arm", position={"shoulder_pan": 1.5})
        robot.sleep(0.1)
        robot.estop()
        robot.stop_episode("failure")
        robot.sleep(1)
        robot.reset()
        robot.enable()
        bag = robot.start_episode()
        robot.sleep(0.5)
    assert all(frame["arm"].command is None for frame in robot_io.read_frames(bag))
    assert "holds no commands" in cli("replay", bag, status=2)


def test_every_episode_has_the_static_transforms_of_every_other_node(tmp_path):
    topics = {"/tf_static": Topic(streams.foreign("/tf_static", "tf2_msgs/msg/TFMessage"))}
    episodes = Episodes(tmp_path, topics, 0, {"files": {}}, 0, blocking=True)
    episodes.latch("/tf_static")
    for second, child in enumerate(("camera", "table", "tool"), 1):
        data = cdr.serialize(TFMessage(transforms=[TransformStamped(child_frame_id=child)]))
        episodes.put("/tf_static", Serialized(stamp=second * 10**10, data=data), second * 10**10)
    bag = episodes.start(10**11, {})
    episodes.close(10**11 + 1)
    children = [m.transforms[0].child_frame_id for m in decoded(bag)["/tf_static"]]
    assert children == ["camera", "table", "tool"]


def test_an_idle_episode_that_lost_samples_is_not_taken_over(tmp_path):
    episodes = Episodes(tmp_path, {"/w": Topic(Stream("w", Wrench))}, 0, {"files": {}}, 0, True)
    episodes.start_unasked(1)
    episodes.count_lost("/w", 3)
    bag = episodes.start(2, {})
    episodes.close(3)
    with Bag(bag) as opened:
        assert (bag.name, opened.metadata["dropped"]) == ("episode_000001", {"/w": 0})


def test_an_idle_first_episode_is_taken_over_from_that_moment(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        robot.sleep(2)
        bag = robot.start_episode("Later")
        robot.sleep(1)
    summary = cli("inspect", bag, "--json")
    assert (bag.name, summary["task"], summary["duration"]) == ("episode_000000", "Later", 1)
    assert summary["frames"] == len(list(robot_io.read_frames(bag))) == 31


def test_discarding_moves_aside_and_numbering_resumes(blind_so101, tmp_path, cli):
    folder = tmp_path / "r"
    with lockstep(blind_so101, record=folder) as robot:
        robot.sleep(0.2)
        robot.stop_episode("success", "Kept.")
        robot.start_episode()
        robot.sleep(0.2)
        assert robot.discard_episode() == folder / "discarded/episode_000001"
        robot.start_episode()
        robot.sleep(0.2)
        robot.stop_episode()
        aside = robot.discard_episode()
        with pytest.raises(StationError, match="no episode to discard"):
            robot.discard_episode()
        with pytest.raises(StationError, match="No episode is being recorded"):
            robot.stop_episode()
    assert cli("inspect", aside, "--json")["reasons"] == ["It was discarded."]
    with lockstep(blind_so101, record=folder) as robot:
        assert robot.start_episode().name == "episode_000003"
    kept, _ = cli("inspect", folder, "--json")["episodes"]
    assert (kept["outcome"], kept["notes"]) == ("success", "Kept.")


def test_bad_labels_are_refused_and_the_episode_goes_on(blind_so101, tmp_path):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        robot.sleep(0.1)
        with pytest.raises(InputError, match='Did you mean "success"'):
            robot.stop_episode("sucess")
        with pytest.raises(InputError, match="limit of 10000"):
            robot.stop_episode(notes="x" * 10_001)
        assert robot.stop_episode(notes="caf\udce9").name == "episode_000000"
    with lockstep(blind_so101) as robot, pytest.raises(StationError, match="record:=FOLDER"):
        robot.start_episode()


def test_free_space_is_checked_before_anything_starts(write, tmp_path):
    station = write("s.yaml", "extends: so101\nrecording: {min_free_mb: 1e9}")
    with pytest.raises(InputError, match="MB free, and an episode needs 1000000000 MB"):
        lockstep(station, record=tmp_path / "r")
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_bag_of_every_format_version_still_opens(version, cli, tmp_path):
    bag = ROOT / f"test/recording/formats/version_{version}"
    summary = cli("inspect", bag, "--json")
    assert (summary["format"], summary["verdict"], summary["task"]) == (version, "good", "Turn")
    assert counts(summary) == counts_by_rosbags(bag)
    last = list(robot_io.read_frames(bag))[-1]
    assert last["arm"].command.position[0] == 0.1 and 0.05 < last["arm"].position[0] < 0.11
    assert last["wrist"].image.shape == (16, 16, 3)
    assert cli("export", "lerobot", bag, "--out", tmp_path / "d", "--json")["frames"] == 7

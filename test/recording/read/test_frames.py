import numpy as np
import pytest
from bags import SMALL, decoded, lockstep, seconds

import robot_io


def test_the_reader_gives_the_very_frames_that_were_made_live(episode):
    live = decoded(episode)["/sync/frame"]
    frames = list(robot_io.read_frames(episode))
    assert len(live) == len(frames) == 91
    for message, frame in list(zip(live, frames, strict=True))[:-1]:
        parts = {part.topic: part for part in message.streams}
        arm = frame["arm"]
        assert frame.time == pytest.approx(seconds(message.header.stamp) - 1)
        assert parts["arm/joint_states"].values[:5] == arm.position.tolist()
        assert parts["arm/joint_states"].skew == arm.skew
        assert parts["arm/command"].values[:5] == arm.command.position.tolist()
        assert parts["wrist/image_raw"].sequence == frame["wrist"].sequence
        assert parts["safety/status"].values == [1] and frame.state == "active"


def test_the_reader_resamples_and_picks_devices(episode):
    frames = list(robot_io.read_frames(episode, rate=100, devices=["arm"]))
    measured = [m.position for m in decoded(episode)["/arm/joint_states"]]
    assert [frame["arm"].position.tolist() for frame in frames] == measured
    assert set(frames[0]) == {"arm"}
    slow = list(robot_io.read_frames(episode, rate=5))
    assert [frame.time for frame in slow] == pytest.approx(np.arange(16) / 5)
    with pytest.raises(robot_io.InputError, match='Did you mean "wrist"'):
        robot_io.read_frames(episode, devices=["rist"])
    with pytest.raises(robot_io.InputError, match="rate"):
        robot_io.read_frames(episode, rate=float("nan"))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("sync: {camera: wrst}", 'sync.camera: there is no camera "wrst". Did you mean "wrist"'),
        ("sync: {camera: wrist, rate: 10}", "not both"),
        ("recording: {cameras: h265}", 'Did you mean "h264"'),
        ("recording: {cameras: {arm: raw}}", 'no camera "arm"'),
        ("recording: {topics: {/a: std_msgs/msg/Strin}}", 'Did you mean "String"'),
        ("recording: {topics: {/a: no_such_msgs/Thing}}", "no_such_msgs is not installed"),
        ("recording: {topics: {a b: std_msgs/String}}", "not a topic's name"),
    ],
)
def test_wrong_keys_are_explained(write, keys, complaint):
    with pytest.raises(robot_io.InputError, match=rf"s\.yaml:2: .*{complaint}"):
        lockstep(write("s.yaml", f"extends: so101\n{keys}"))


def test_a_camera_has_the_intrinsics_and_pose_that_it_had_live(write, tmp_path):
    with lockstep(write("s.yaml", SMALL), record=tmp_path) as robot:
        robot.command("arm", position={"shoulder_pan": 0.3})
        robot.sleep(0.8)
        live = robot.observe()["wrist"]
    first, *_, last = robot_io.read_frames(tmp_path / "episode_000000", 10, devices="wrist")
    assert list(last) == ["wrist"]
    for field in ("intrinsics", "position", "orientation"):
        assert getattr(last["wrist"], field) == pytest.approx(getattr(live, field), abs=1e-3)
    assert first["wrist"].intrinsics == pytest.approx(live.intrinsics)
    assert np.linalg.norm(first["wrist"].position - live.position) > 0.02

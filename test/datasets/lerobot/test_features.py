import av
import numpy as np
import pytest
import yaml
from bags import SMALL, lockstep, wave
from stored_datasets import columns, features

import robot_io
from robot_io.geometry.rotation_forms import from_form

EXTRAS = ("velocity", "effort", "tool_pose", "depth", "force_samples")


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    """An episode with depth and the cube's pose."""
    folder = tmp_path_factory.mktemp("rich")
    station = yaml.safe_load(SMALL)
    station["devices"]["wrist"]["depth"] = True
    station["devices"]["cube"] = {"kind": "pose", "mount": {"link": "cube"}}
    (folder / "s.yaml").write_text(yaml.safe_dump(station))
    with lockstep(folder / "s.yaml", record=folder, task="Wave") as robot:
        wave(robot, 0.6)
    return folder / "episode_000000"


def test_further_features_hold_what_was_recorded(rich, tmp_path, cli):
    out = tmp_path / "d"
    said = cli("export", "lerobot", rich, "--out", out, *(f"--add={extra}" for extra in EXTRAS))
    assert "observation.pose.cube is the simulator's truth" in said and said.count("truth") == 1
    rows = columns(out)
    frames = list(robot_io.read_frames(rich))
    for field in ("velocity", "effort"):
        expected = [getattr(frame["arm"], field) for frame in frames]
        np.testing.assert_allclose(rows[f"observation.{field}.arm"], expected, atol=1e-5)
    for pose, frame in zip(rows["observation.tool_pose.arm"], frames, strict=True):
        assert pose[:3] == pytest.approx(frame["arm"].tool_position, abs=1e-6)
        rotation = from_form(frame["arm"].tool_orientation, "quaternion")
        assert from_form(pose[3:], "6d") == pytest.approx(rotation, abs=1e-5)

    recorded = np.concatenate([frame["wrist_ft"].samples for frame in frames])
    times, first = np.unique(rows["capture_time.force_samples.wrist_ft"], return_index=True)
    assert len(recorded) > 2 * len(frames) and times == pytest.approx(recorded[:, 0])
    wrenches = rows["observation.force_samples.wrist_ft"].reshape(-1, 6)
    np.testing.assert_allclose(wrenches[first], recorded[:, 1:], atol=1e-5)

    info = features(out)["observation.depth.wrist"]["info"]
    shift = info["video.shift"]
    with av.open(out / "videos/observation.depth.wrist/chunk-000/file-000.mp4") as video:
        for image, frame in zip(video.decode(video=0), frames, strict=True):
            codes = np.frombuffer(image.planes[0], "<u2").reshape(64, -1)[:, :96]
            depth = shift * (1 + info["video.depth_max"] / shift) ** (codes / 4095) - shift
            np.testing.assert_allclose(depth, np.nan_to_num(frame["wrist"].depth), atol=0.002)


def test_cartesian_actions_are_where_the_commands_put_the_tool(stiff_so101, tmp_path, cli):
    with lockstep(stiff_so101, record=tmp_path / "r") as robot:
        robot.command("arm", position={"shoulder_pan": 0.3})
        robot.sleep(1)
    words = ("--cartesian", "--add", "tool_pose")
    report = cli("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d", *words, "--json")
    rows = columns(tmp_path / "d")
    tool = rows["observation.tool_pose.arm"]
    assert rows["action"][0, :9] == pytest.approx(tool[-1], abs=0.01)
    assert rows["action"][0, :9] != pytest.approx(tool[0], abs=0.02)
    assert features(tmp_path / "d")["action"]["names"][8:] == ["arm.y_axis.z", "gripper.pos"]
    with open(report["manifest"]) as file:
        arm = yaml.safe_load(file)["outputs"]["action"][0]
    assert arm == {"device": "arm", "mode": "pose", "rotation": "6d"}


def test_any_feature_device_or_joint_is_left_out(rich, tmp_path, cli):
    omitted = ("cube", "wrist_roll", "observation.images.*", "capture_time.*", "control")
    words = ("export", "lerobot", rich, "--out", tmp_path / "d")
    assert 'Did you mean "cube"?' in cli(*words, "--omit", "cub", status=2)
    assert cli(*words, *(f"--omit={name}" for name in omitted), "--json")["simulator_truth"] == []
    kept = {key: feature["shape"] for key, feature in features(tmp_path / "d").items()}
    assert list(kept.items())[:-5] == [
        ("action", [5]),
        ("observation.state", [5]),
        ("observation.wrench.wrist_ft", [6]),
    ]


def test_what_was_not_recorded_is_refused(episode, tmp_path, cli):
    said = cli("export", "lerobot", episode, "--out", tmp_path / "d", "--add", "depth", status=2)
    assert "--add depth: it has no device that gives this." in said

import json
import math
import sys
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from bags import lockstep, wave
from policies import save_linear
from stored_datasets import columns

import robot_io

CAMERA = "observation.images.wrist"


@pytest.fixture
def dataset(session, tmp_path, cli):
    said = cli("export", "lerobot", session, "--out", tmp_path / "dataset")
    assert "episode_000001: Its outcome is failure." in said and "Wrote 2 of 3 episodes" in said
    return tmp_path / "dataset"


def test_the_layout_is_lerobots(dataset):
    info = json.loads((dataset / "meta/info.json").read_text())
    totals = [info[f"total_{what}"] for what in ("episodes", "frames", "tasks")]
    assert (info["codebase_version"], info["fps"], totals) == ("v3.0", 30, [2, 122, 2])
    episodes = pq.read_table(dataset / "meta/episodes/chunk-000/file-000.parquet").to_pylist()
    assert [(e["dataset_from_index"], e["dataset_to_index"]) for e in episodes] == [
        (0, 91),
        (91, 122),
    ]
    tasks = pq.read_table(dataset / "meta/tasks.parquet")
    assert tasks.to_pydict() == {"task_index": [0, 1], "task": ["Wave", "Nod"]}
    assert tasks.schema.pandas_metadata["index_columns"] == ["task"]
    place = {name: episodes[1][f"data/{name}"] for name in ("chunk_index", "file_index")}
    table = pq.read_table(dataset / info["data_path"].format(**place))
    assert set(table.column_names) == set(info["features"]) - {CAMERA}
    assert table.schema.field("action").type == pa.list_(pa.float32(), 6)
    assert table.schema.field("timestamp").type == pa.float32()
    assert table["index"].to_pylist() == list(range(91, 122))
    assert set(table["task_index"].to_pylist()) == set(table["episode_index"].to_pylist()) == {1}


def test_rows_and_video_are_what_was_recorded(dataset, episode):
    rows = columns(dataset)
    frames = list(robot_io.read_frames(episode))
    state = [[*f["arm"].position, *f["gripper"].position] for f in frames]
    action = [[*f["arm"].command.position, *f["gripper"].command.position] for f in frames]
    wrench = [[*f["wrist_ft"].force, *f["wrist_ft"].torque] for f in frames]
    for key, expected in {
        "observation.state": state,
        "action": action,
        "observation.wrench.wrist_ft": wrench,
    }.items():
        np.testing.assert_allclose(rows[key], expected, atol=1e-6)
    assert rows["capture_time.arm"][:4] == pytest.approx([0, 0.03, 0.07, 0.1])
    with av.open(dataset / f"videos/{CAMERA}/chunk-000/file-000.mp4") as video:
        images = list(video.decode(video=0))
    assert [image.time for image in images] == pytest.approx(rows["timestamp"], abs=1e-5)
    for image, frame in zip(images, frames, strict=True):
        assert (
            np.abs(image.to_ndarray(format="rgb24") - frame["wrist"].image.astype(int)).mean() < 3
        )


def test_statistics_are_those_of_the_whole_dataset(dataset, session):
    statistics = json.loads((dataset / "meta/stats.json").read_text())
    actions = np.concatenate([columns(dataset, file)["action"] for file in (0, 1)])
    for name, measure in {"mean": np.mean, "std": np.std, "max": np.max, "q50": np.median}.items():
        assert statistics["action"][name] == pytest.approx(measure(actions, axis=0))
    bags = (session / "episode_000000", session / "episode_000002")
    pixels = np.array([f["wrist"].image for bag in bags for f in robot_io.read_frames(bag)]) / 255
    for name, measure in {"mean": np.mean, "std": np.std}.items():
        expected = measure(pixels, axis=(0, 1, 2)).reshape(3, 1, 1)
        np.testing.assert_allclose(statistics[CAMERA][name], expected, atol=0.01)
    assert statistics[CAMERA]["count"] == statistics["action"]["count"] == [122]


def test_options_choose_episodes_rate_and_actions(session, tmp_path, cli):
    options = ("--include-poor", "--fps", 10, "--action", "sent", "--json")
    report = cli("export", "lerobot", session, "--out", tmp_path / "d", *options)
    assert [episode["frames"] for episode in report["episodes"]] == [31, 11, 11]
    sent = [f["arm"].sent.position for f in robot_io.read_frames(session / "episode_000001", 10)]
    np.testing.assert_allclose(columns(tmp_path / "d", 1)["action"][:, :5], sent, atol=1e-6)


def test_rows_are_whole_across_batches(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        wave(robot, 2.5)
    cli("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d", "--fps", 1000)
    rows = columns(tmp_path / "d")
    frames = robot_io.read_frames(tmp_path / "r/episode_000000", 1000)
    assert rows["frame_index"].tolist() == list(range(2501))
    expected = [frame["arm"].position for frame in frames]
    np.testing.assert_allclose(rows["observation.state"][:, :5], expected, atol=1e-6)


def calibrated(write, tmp_path, file):
    text = f"extends: so101\ndevices: {{wrist: null, arm: {{hardware: {{calibration: {file}}}}}}}"
    with lockstep(write("s.yaml", text), record=tmp_path / "r") as robot:
        robot.command("arm", position={"shoulder_pan": (2500 - 2107) * math.tau / 4096})
        robot.command("gripper", position=0.5)
        robot.sleep(0.2)
    return tmp_path / "r"


def test_lerobots_units_follow_the_calibration_in_the_bag(data, write, tmp_path, cli):
    file = data / "lerobot_calibration/new/so_follower_a.json"
    cli(
        "export",
        "lerobot",
        calibrated(write, tmp_path, file),
        "--out",
        tmp_path / "d",
        "--units",
        "lerobot",
    )
    action = columns(tmp_path / "d")["action"][-1]
    gripper = json.loads(file.read_text())["gripper"]
    assert action[0] == pytest.approx((2500 - 2107) * 360 / 4095, abs=1e-4)
    ticks = (0.5 + 0.174533) * 4096 / math.tau
    assert action[5] == pytest.approx(
        100 * ticks / (gripper["range_max"] - gripper["range_min"]), abs=0.01
    )


@pytest.mark.parametrize(
    ("file", "complaint"),
    [("old/so100_follower", "old format"), ("odd/so100_interim_format_zero_range", "a range")],
)
def test_calibrations_that_give_no_units_are_refused(data, write, tmp_path, cli, file, complaint):
    bags = calibrated(write, tmp_path, data / f"lerobot_calibration/{file}.json")
    out = tmp_path / "out/d"
    assert complaint in cli("export", "lerobot", bags, "--out", out, "--units", "lerobot", status=2)
    assert not any(out.parent.iterdir())


def test_the_manifest_deploys_a_policy_trained_on_the_dataset(stiff_so101, tmp_path, cli):
    with lockstep(stiff_so101, record=tmp_path / "r") as robot:
        wave(robot, 0.5)
    report = cli("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d", "--json")
    manifest = tmp_path / "d/meta/robot_io_policy.yaml"
    assert (
        report["manifest"] == str(manifest) and yaml.safe_load(manifest.read_text())["rate"] == 30
    )
    goal = columns(tmp_path / "d")["action"][10]
    save_linear(manifest.with_name("policy.onnx"), np.zeros((6, 6)), goal)
    manifest.write_text(manifest.read_text().replace("observation.state", "obs"))
    with lockstep(stiff_so101, policy=manifest) as robot:
        robot.sleep(1.5)
        reached = [*robot.observe()["arm"].position, *robot.observe()["gripper"].position]
    assert reached == pytest.approx(goal, abs=0.03)


def test_episodes_of_another_station_are_left_out(episode, blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path / "r") as robot:
        robot.sleep(0.2)
    report = cli("export", "lerobot", episode, tmp_path / "r", "--out", tmp_path / "d", "--json")
    assert "does not match that of the first episode" in report["left_out"][0]["reason"]


def test_a_goal_is_no_action_once_a_stop_has_voided_it(stiff_so101, tmp_path, cli):
    with lockstep(stiff_so101, record=tmp_path / "r") as robot:
        robot.command("arm", position={"shoulder_pan": 1.5})
        robot.sleep(0.1)
        robot.disable()
        robot.sleep(0.5)
        robot.enable()
        robot.sleep(0.5)
    cli("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d")
    first, *_, last = pq.read_table(tmp_path / "d/data/chunk-000/file-000.parquet").to_pylist()
    assert first["action"][0] == 1.5
    assert last["action"] == pytest.approx(last["observation.state"], abs=0.02)


def test_an_empty_folder_is_filled_and_not_replaced(episode, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)  # nor could a mount point be replaced
    cli("export", "lerobot", episode, "--out", ".")
    assert sorted(path.name for path in Path().iterdir()) == ["data", "meta", "videos"]


def test_bad_requests_write_nothing(episode, data, write, tmp_path, cli, monkeypatch):
    precious = write("taken/file", "precious")
    assert "never overwritten" in cli(
        "export", "lerobot", episode, "--out", precious.parent, status=2
    )
    foreign = cli("export", "lerobot", data / "mcap_image", "--out", tmp_path / "d", status=2)
    assert "no topic looks like joint states" in foreign and "/camera/image_raw" in foreign
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in cli(
        "export", "lerobot", episode, "--out", tmp_path / "d", status=2
    )
    assert list(tmp_path.rglob("*")) == [precious.parent, precious]

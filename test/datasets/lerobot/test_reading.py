"""Every command that reads a LeRobot dataset."""

import json

import numpy as np
import pytest
from stored_datasets import CAMERA, FPS, write_dataset

import robot_io
from robot_io.datasets.episodes import open_episode
from robot_io.recording.read.frames import frames_of
from robot_io.recording.read.opening import TopicMapping
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.twin.replay import Twin
from robot_io.sim2real.twin.sources import files_in, read_recording
from robot_io.station.resolve.load import load_station

JOINTS = ("gripper", "shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
NAMES = [f"{joint}.pos" for joint in JOINTS]
VERSIONS = ("v2.1", "v3.0")


def motion(seconds, phase=0):
    """States in radians, which follow the actions by three frames."""
    times = np.arange(round(seconds * FPS) + 3)[:, None] / FPS + phase
    path = 0.3 + 0.1 * np.sin(times * np.arange(2, 8)) + 0.03 * np.sin(11 * times)
    return path[:-3], path[3:]


@pytest.mark.parametrize("version", VERSIONS)
def test_inspect_lists_the_episodes_and_their_faults(version, tmp_path, cli):
    states, actions = motion(1)
    holed = np.where(np.arange(30)[:, None] == 4, np.nan, states)
    root = write_dataset(tmp_path / "d", version, NAMES, [motion(2), (holed, actions)])
    summary = cli("inspect", root, "--json", "--html", tmp_path / "r.html")
    shown = [(e["index"], e["task"], e["frames"], e["verdict"]) for e in summary["episodes"]]
    assert shown == [(0, "Task 0", 60, "good"), (1, "Task 1", 30, "poor")]
    assert "observation.state is not a number in 1 of 30 frames." in cli("inspect", root)
    assert (tmp_path / "r.html").read_text().count("data:image/jpeg") == 8
    min(root.rglob("*.mp4")).unlink()
    (first,) = cli("inspect", root, "--episode", 0, "--json")["episodes"]
    assert "is missing" in first["reasons"][0]


@pytest.mark.parametrize("version", VERSIONS)
def test_each_row_has_its_own_image_and_action(version, tmp_path, cli):
    states, actions = motion(0.6, 5)
    root = write_dataset(tmp_path / "d", version, NAMES, [motion(0.8), (states, actions)])
    with open_episode(root / "episode_000001", TopicMapping()) as episode:
        frames = list(frames_of(episode, None, ["robot", "top"]))
    np.testing.assert_allclose([f["robot"].position for f in frames], states, atol=1e-6)
    np.testing.assert_allclose([f["robot"].command.position for f in frames], actions, atol=1e-6)
    greys = [frame["top"].image.mean() for frame in frames]
    assert greys == pytest.approx(100 + np.arange(18), abs=1.1)
    cli("view", root, "--episode", 1, "--save", tmp_path / "a.rrd")
    assert b"/top/image_raw" in (tmp_path / "a.rrd").read_bytes()
    assert "no episode 2" in cli(
        "view", root, "--episode", 2, "--save", tmp_path / "b.rrd", status=2
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_latency_is_found_over_the_episodes(version, tmp_path, cli):
    root = write_dataset(
        tmp_path / "d",
        version,
        NAMES[:2],
        [tuple(part[:, :2] for part in motion(4, phase)) for phase in (0, 9)],
    )
    assert cli("latency", root, "--json")["delay"] == pytest.approx(0.1, abs=0.02)


def test_a_replay_needs_the_units_of_a_dataset_in_degrees(blind_so101, tmp_path, cli):
    gripper = load_station(str(blind_so101)).devices["gripper"].model_joints[0]
    offset = np.array([gripper.lower, 0, 0, 0, 0, 0])
    scale = np.array([100 / (gripper.upper - gripper.lower), *[np.degrees(1)] * 5])
    home = [0, *load_station(str(blind_so101)).devices["arm"].home]
    states, actions = (part - 0.3 + home for part in motion(0.5))
    root = write_dataset(
        tmp_path / "d", "v2.1", NAMES, [[(a - offset) * scale for a in (states, actions)]]
    )
    words = ("replay", root, f"station:={blind_so101}", "clock:=lockstep", f"record:={tmp_path}/r")
    assert "Give the dataset's --units" in cli(*words, status=2)
    assert not (tmp_path / "r").exists()
    assert cli(*words, "--units", "lerobot", "--json")["commands"] == 30
    last = list(robot_io.read_frames(tmp_path / "r/episode_000000"))[-1]
    played = [*last["gripper"].command.position, *last["arm"].command.position]
    assert played == pytest.approx(actions[-1], abs=1e-5)


def test_steps_or_another_robots_joints_are_not_replayed(blind_so101, tmp_path, cli):
    states = motion(0.5)[0] + 1
    launch = (f"station:={blind_so101}", "clock:=lockstep")
    steps = write_dataset(tmp_path / "a", "v3.0", NAMES, [(states, np.gradient(states, axis=0))])
    assert "no positions" in cli("replay", steps, *launch, status=2)
    other = write_dataset(tmp_path / "b", "v3.0", list("abcdef"), [(states, states)])
    assert "has the joints a, b" in cli("replay", other, *launch, status=2)


def test_gap_and_identify_read_our_export_in_its_own_units(episode, tmp_path, cli):
    station = episode.parent.parent / "small.yaml"
    cli(
        "export",
        "lerobot",
        episode,
        "--out",
        tmp_path / "d",
        "--units",
        "lerobot",
        "--fps",
        50,
        "--action",
        "sent",
    )
    assert "Give --station" in cli("gap", tmp_path / "d", status=2)
    gap = cli("gap", tmp_path / "d", "--station", station, "--json")
    errors = [joint["position"]["rms"] for joint in gap["joints"].values()]
    assert len(errors) == 6 and max(errors) < 0.004
    (path,) = files_in([tmp_path / "d"])  # as identify does
    track = read_recording(path, Twin.of_station(str(station)), Columns()).tracks["gripper"]
    recorded = [frame["gripper"].position for frame in robot_io.read_frames(episode, 50)]
    np.testing.assert_allclose(track.position, recorded, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"codebase_version": "v1.6"}, "is v1.6"),
        ({"storage_format": "lance"}, "stored as lance"),
        ({"fps": "fast"}, "info.json can't be read"),
        ({"data_path": "../x.parquet"}, "leads out of the dataset"),
        ({"features": {CAMERA: {}}}, "'shape' is missing"),
    ],
)
def test_a_dataset_that_cant_be_read_says_why(tmp_path, cli, change, complaint):
    root = write_dataset(tmp_path / "d", "v3.0", NAMES, [motion(0.2)])
    info = root / "meta/info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | change))
    assert complaint in cli("latency", root, status=2)

"""Against the real LeRobot, in both directions."""

from pathlib import Path

import numpy as np
import pytest
import real_lerobot
from bags import lockstep, wave
from foreign_bags import DELAY, JOINTS, colour, position, robot_bag

import robot_io
from robot_io.datasets.episodes import open_episode
from robot_io.datasets.lerobot.export import export_dataset
from robot_io.datasets.lerobot.options import EXTRAS, Execution, Options
from robot_io.recording.read.frames import frames_of
from robot_io.recording.read.opening import TopicMapping

pytestmark = [pytest.mark.long, real_lerobot.needs_lerobot]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """LeRobot takes long to start, so it runs once."""
    folder = tmp_path_factory.mktemp("lerobot")
    for kind in ("ros1", "humble", "mcap"):
        bags = [robot_bag(folder / kind, kind, 1)]
        appending = Execution(append=True)
        export_dataset(
            bags, folder / "ours/foreign", Options(task=kind), print, execution=appending
        )
    (folder / "s.yaml").write_text(
        "extends: so101\ndevices: {wrist: {size: [96, 64], depth: true}}"
    )
    with lockstep(folder / "s.yaml", record=folder, task="Wave") as robot:
        wave(robot, 0.6)
    options = Options(add=EXTRAS, cartesian=True)
    export_dataset([folder / "episode_000000"], folder / "ours/rich", options, print)
    real_lerobot.run(folder, Path(__file__).with_name("in_lerobot.py"), folder)
    return folder


def test_lerobot_loads_what_was_made_of_other_softwares_bags(folder):
    rows = np.load(folder / "foreign.npz")
    assert rows["task"].tolist() == ["ros1"] * 11 + ["humble"] * 11 + ["mcap"] * 11
    for key, ahead in (("observation.state", 0), ("action", DELAY)):
        expected = [position(joint, rows["timestamp"] + ahead) for joint in JOINTS]
        np.testing.assert_allclose(rows[key].T, expected, atol=1e-5)
    colours = 255 * rows["observation.images.front"].mean(axis=(2, 3))
    np.testing.assert_allclose(colours, [colour(time) for time in rows["timestamp"]], atol=4)


def test_lerobot_loads_every_kind_of_feature(folder):
    rows = np.load(folder / "rich.npz")
    frames = list(robot_io.read_frames(folder / "episode_000000"))
    depth = np.nan_to_num([frame["wrist"].depth for frame in frames]).clip(0, 10)
    np.testing.assert_allclose(rows["observation.depth.wrist"][:, 0], depth, atol=0.003)
    velocity = [frame["gripper"].velocity[0] for frame in frames]
    np.testing.assert_allclose(rows["observation.velocity.gripper"], velocity, atol=1e-6)
    assert rows["action"].shape == (len(frames), 10)
    assert rows["observation.force_samples.wrist_ft"].shape[1] % 6 == 0


@pytest.mark.parametrize("kind", ["video", "image"])
def test_what_lerobot_wrote_is_read(folder, cli, kind):
    episodes = cli("inspect", folder / kind, "--json")["episodes"]
    shown = [(episode["task"], episode["frames"], episode["verdict"]) for episode in episodes]
    assert shown == [("Task 0", 12, "good"), ("Task 1", 12, "good")]
    with open_episode(folder / kind / "episode_000001", TopicMapping()) as episode:
        frames = list(frames_of(episode, None, ["robot", "top"]))
    assert [f["robot"].command.position.tolist() for f in frames] == [[2, i + 1] for i in range(12)]
    greys = [frame["top"].image.mean() for frame in frames]
    assert greys == pytest.approx(100 + 10 * np.arange(12), abs=3)

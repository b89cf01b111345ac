"""Folders of episodes at any depth, and commands that are killed while they write."""

import os
import shutil
from pathlib import Path

import pytest
from bags import cut, mcap_of
from killing import killed_at

from robot_io.datasets.lerobot.dataset import Dataset
from robot_io.recording.format import metadata
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.finding import find_bags
from robot_io.sim2real.twin.sources import files_in


@pytest.fixture
def short(session):
    return session / "episode_000002"


@pytest.fixture
def nested(short, tmp_path):
    for name in ("episode_000000", "day10/ann/episode_000000", "day2/episode_000000"):
        shutil.copytree(short, tmp_path / "runs" / name)
    for name in ("day2/discarded/episode_000001", ".trash/episode_000000"):
        shutil.copytree(short, tmp_path / "runs" / name)
    (tmp_path / "runs/day2/again").symlink_to(tmp_path / "runs")
    return tmp_path / "runs"


TAKEN = ["day2/episode_000000", "day10/ann/episode_000000", "episode_000000"]


def test_every_command_takes_nested_episodes(cli, nested, tmp_path):
    for words in (
        ("export", "lerobot", nested, "--out", tmp_path / "d"),
        ("inspect", nested),
        ("recover", nested),
    ):
        episodes = cli(*words, "--json")["episodes"]
        assert [os.path.relpath(episode["path"], nested) for episode in episodes] == TAKEN
    assert files_in([nested]) == [nested / name for name in TAKEN]
    assert "day10/ann/episode_000000" in cli("inspect", nested)
    assert len(find_bags(nested / "day2/discarded")) == 1


def test_episodes_inside_an_episode_are_taken(short, tmp_path):
    outer = shutil.copytree(short, tmp_path / "outer")
    inner = shutil.copytree(short, outer / "more/episode_000000")
    assert find_bags(outer) == [outer, inner]
    with Bag(outer) as bag:
        assert bag.paths == [mcap_of(outer)]


def test_a_nested_bag_that_cant_be_read_is_named(cli, nested, write, tmp_path):
    write("runs/day2/old/old_0.db3", "")
    report = cli("export", "lerobot", nested, "--out", tmp_path / "d", "--json")
    assert ["SQLite" in item["reason"] for item in report["left_out"]] == [True]


def test_nested_logs_are_taken(write, tmp_path):
    logs = [write(name, "") for name in ("logs/a.csv", "logs/b/c/d.json", "logs/b/e.tsv")]
    write("logs/fit/fit.json", "{}")
    assert files_in([tmp_path / "logs"]) == logs


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_an_export_that_was_killed_is_run_again(cli, short, tmp_path, is_there, moment):
    out = tmp_path / "out/dataset"
    (out if is_there else out.parent).mkdir(parents=True)
    words = ("export", "lerobot", short, "--out", out)
    if moment == "writing":
        killed_at(tmp_path, Dataset, "finish", lambda: cli(*words))
    else:
        last = ("meta", "dataset")
        killed_at(
            tmp_path, Path, "rename", lambda: cli(*words), lambda _, to: Path(to).name in last
        )
    assert not (out / "meta").exists()
    assert cli(*words, "--json")["frames"] == 31
    assert sorted(os.listdir(out)) == ["data", "meta", "videos"]
    assert os.listdir(out.parent) == ["dataset"]


def test_an_export_that_still_runs_is_left_alone(cli, short, tmp_path, monkeypatch):
    words = ("export", "lerobot", short, "--out", tmp_path)
    finish = Dataset.finish

    def finish_after_a_rival(dataset):
        assert "never overwritten" in cli(*words, status=2)
        finish(dataset)

    monkeypatch.setattr(Dataset, "finish", finish_after_a_rival)
    assert cli(*words, "--json")["frames"] == 31


@pytest.mark.parametrize("moment", ["replacing", "listing"])
def test_a_recovery_that_was_killed_is_run_again(cli, short, tmp_path, moment):
    torn = cut(short, tmp_path / "runs/episode_000000", mcap_of(short).stat().st_size - 20)
    before = mcap_of(torn).read_bytes()
    (torn / metadata.NAME).write_text(f"{metadata.ROOT}: {{message_count: 1}}")
    if moment == "replacing":
        killed_at(
            tmp_path,
            Path,
            "rename",
            lambda: cli("recover", torn),
            lambda _, to: to.suffix == ".mcap",
        )
    else:
        killed_at(tmp_path, metadata, "write_metadata", lambda: cli("recover", torn))
    report = cli("recover", torn, "--json")
    with Bag(torn) as bag:
        assert not bag.torn and bag.listing()["message_count"] == report["messages"] > 100
    assert next(torn.glob("*.mcap.torn")).read_bytes() == before


def test_a_killed_view_leaves_no_file(cli, short, tmp_path):
    from robot_io.recording.inspect import rerun_view

    killed_at(
        tmp_path, rerun_view, "_log", lambda: cli("view", short, "--save", tmp_path / "a.rrd")
    )
    assert not (tmp_path / "a.rrd").exists()

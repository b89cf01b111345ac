"""Exports that are resumed, appended to, and spread over processes."""

import json
import os
import shutil
from pathlib import Path

import pytest
from foreign_bags import robot_bag
from killing import killed_at
from stored_datasets import files_of

from robot_io.datasets.lerobot import parts


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for number in range(3):
        robot_bag(folder / f"take{number}", seconds=0.5 + 0.1 * number)
    return folder


@pytest.fixture
def export(cli, tmp_path):
    def export(*words, out="d", status=0):
        return cli("export", "lerobot", *words, "--out", tmp_path / out, "--json", status=status)

    return export


@pytest.fixture
def at_once(runs, export, tmp_path):
    export(runs, out="at_once")
    return files_of(tmp_path / "at_once")


def test_an_export_goes_on_where_it_was_killed(runs, export, at_once, tmp_path):
    is_last = lambda job, *_: job.path.name == "take2"  # noqa: E731
    killed_at(tmp_path, parts, "write_part", lambda: export(runs), is_last)
    assert not (tmp_path / "d").exists()
    assert export(runs)["resumed"] == 2
    assert files_of(tmp_path / "d") == at_once
    assert not list(tmp_path.glob(".d*"))


def test_parts_of_other_options_are_not_reused(runs, export, tmp_path):
    is_last = lambda job, *_: job.path.name == "take2"  # noqa: E731
    killed_at(tmp_path, parts, "write_part", lambda: export(runs), is_last)
    assert export(runs, "--action", "next")["resumed"] == 0


@pytest.mark.parametrize("killed_before", [None, "file-002.parquet", "meta"])
def test_appending_gives_what_one_export_does(runs, export, at_once, tmp_path, killed_before):
    export(runs / "take0")
    if killed_before:
        is_it = lambda _, to: Path(to).name == killed_before  # noqa: E731
        killed_at(tmp_path, Path, "rename", lambda: export(runs, "--append"), is_it)
    assert export(runs, "--append")["added"] == 2
    assert files_of(tmp_path / "d") == at_once
    copy = shutil.copytree(runs / "take1", tmp_path / "copy")
    assert export(copy, "--append")["added"] == 0


def test_what_is_appended_is_on_the_disk_before_the_old_meta_goes(runs, export, monkeypatch):
    dataset = Path(export(runs / "take0")["path"])
    old_meta = (dataset / "meta").stat().st_ino
    synced = set()

    def fsync(descriptor):
        if (dataset / "meta").stat().st_ino == old_meta:
            synced.add(os.readlink(f"/proc/self/fd/{descriptor}").rpartition("/dataset/")[2])

    monkeypatch.setattr(os, "fsync", fsync)
    export(runs / "take1", "--append")
    meta = {str(path.relative_to(dataset)) for path in (dataset / "meta").rglob("*")}
    assert meta | {"data/chunk-000/file-001.parquet"} <= synced


def test_appending_keeps_the_datasets_options_and_names_stale_labels(runs, export, cli, tmp_path):
    own = shutil.copytree(runs, tmp_path / "own")
    export(own / "take0", "--fps", 20)
    assert "or give --append" in export(own, status=2)
    assert "another --fps (20)" in export(own, "--append", "--fps", 5, status=2)
    assert "no dataset that robot_io exported" in export(own, "--append", out="own", status=2)
    cli("label", own / "take0", "--discard")
    report = export(own, "--append")
    assert [episode["frames"] for episode in report["episodes"]] == [11, 13, 15]
    assert "take0 is in the dataset with its old labels" in report["notes"][0]
    assert json.loads((tmp_path / "d/meta/info.json").read_text())["total_frames"] == 39


def tables(files):
    """The encoder's threads change a video's bytes."""
    return {name: name.endswith(".mp4") or data for name, data in files.items()}


@pytest.mark.long
def test_workers_write_the_same_dataset(runs, export, at_once, tmp_path):
    export(runs, "--workers", 2)
    assert tables(files_of(tmp_path / "d")) == tables(at_once)


def test_a_dask_cluster_writes_the_same_dataset(runs, export, at_once, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    options["worker_dashboard_address"] = None
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        export(runs, "--dask", cluster.scheduler_address)
    assert tables(files_of(tmp_path / "d")) == tables(at_once)

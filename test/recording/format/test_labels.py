import contextlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from bags import cut, lockstep, mcap_of, wave
from killing import killed_at

import robot_io
from robot_io.recording.format.labels import read_labels, set_labels
from robot_io.recording.inspect.summary import relabel, summarize


@pytest.fixture
def runs(session, tmp_path):
    return shutil.copytree(session, tmp_path / "runs")


@pytest.fixture
def take(runs):
    return runs / "episode_000002"


def test_labels_replace_what_was_recorded_and_travel_with_the_folder(take, cli, tmp_path):
    samples = mcap_of(take).read_bytes()
    before = json.loads(json.dumps(summarize(take)))
    cli("label", take, "--task", "Grüße <b>", "--notes", "Slipped.")
    said = cli("label", take, "--outcome", "failure")
    assert "task: Grüße <b>; outcome: failure; notes: Slipped." in said
    moved = take.rename(tmp_path / "elsewhere")
    summary = cli("inspect", moved, "--json")
    assert (summary["task"], summary["notes"]) == ("Grüße <b>", "Slipped.")
    assert summary["verdict"] == "poor"
    assert relabel(before, moved) == summary
    assert mcap_of(moved).read_bytes() == samples


def test_a_trim_is_obeyed_by_every_reader_and_can_be_undone(take, cli, tmp_path):
    whole = list(robot_io.read_frames(take, rate=10))
    before = summarize(take)
    cli("label", take, "--trim", "0.2:0.7")
    frames = list(robot_io.read_frames(take, rate=10))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 10)
    for frame, same in zip(frames, whole[2:8], strict=True):
        assert np.array_equal(frame["arm"].position, same["arm"].position)
        assert np.array_equal(frame["arm"].command.position, same["arm"].command.position)
        assert np.array_equal(frame["wrist"].image, same["wrist"].image)
    summary = cli("inspect", take, "--json")
    assert (summary["duration"], summary["recorded_duration"]) == (0.5, 1)
    assert relabel(before, take) is None
    report = cli("export", "lerobot", take, "--out", tmp_path / "d", "--fps", 10, "--json")
    assert report["frames"] == 6
    cli("label", take, "--trim", ":")
    assert summarize(take) == before


def test_trimming_off_a_stop_mends_the_verdict(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path) as robot:
        wave(robot, 0.4)
        robot.estop("Smoke.")
        robot.sleep(0.2)
    episode = tmp_path / "episode_000000"
    whole = summarize(episode)
    assert whole["verdict"] == "poor"
    cli("label", episode, "--trim", "0.2:")
    assert summarize(episode)["reasons"][0] == whole["reasons"][0] == "At 0.4 s, estopped: Smoke."
    cli("label", episode, "--trim", ":0.35")
    assert summarize(episode)["verdict"] == "good"


def test_any_episode_is_discarded_and_restored(runs, take, cli, tmp_path):
    cli("label", runs / "episode_000000", runs / "episode_000001", "--discard")
    report = cli("export", "lerobot", runs, "--out", tmp_path / "d", "--include-poor", "--json")
    assert [episode["path"] for episode in report["episodes"]] == [str(take)]
    (runs / "discarded").mkdir()
    take.rename(runs / "discarded" / take.name)  # as the running station discards
    cli("label", runs, take, "--restore")
    summaries = cli("inspect", runs, "--json")["episodes"]
    assert [summary["discarded"] for summary in summaries] == [False] * 3


def test_a_take_that_nobody_stopped_waits_for_an_outcome(blind_so101, tmp_path, cli):
    with contextlib.suppress(KeyboardInterrupt), lockstep(blind_so101, record=tmp_path) as robot:
        interrupted = Path(robot.start_episode("Wave"))
        wave(robot, 0.2)
        raise KeyboardInterrupt
    size = mcap_of(interrupted).stat().st_size
    killed = cut(interrupted, tmp_path / "killed", size - 20)
    for episode in (interrupted, killed):
        assert "unfinished" in summarize(episode)["left_out"]
        cli("label", episode, "--outcome", "success")
        assert summarize(episode)["left_out"] == ""


def test_a_teleoperated_take_needs_a_command(blind_so101, tmp_path):
    with lockstep(blind_so101, record=tmp_path, teleop=True) as robot:
        robot.start_episode("Wave")
        wave(robot, 0.2)
        waved = robot.stop_episode("success")
        robot.sleep(0.1)
        robot.start_episode("Wave")
        robot.sleep(0.3)
        idle = robot.stop_episode("success")
    assert summarize(waved)["left_out"] == ""
    assert "Nothing was commanded" in summarize(idle)["left_out"]


def test_labels_survive_a_kill_and_a_rival(take, cli, tmp_path):
    cli("label", take, "--task", "Old")
    killed_at(tmp_path, Path, "replace", lambda: cli("label", take, "--task", "New"))
    assert summarize(take)["task"] == "Old"
    changes = [{"task": "New"}, {"notes": "Fine."}, {"outcome": "success"}, {"discarded": True}]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda change: set_labels(take, **change), changes))
    labels = read_labels(take)
    assert labels.texts == {"task": "New", "outcome": "success", "notes": "Fine."}
    assert labels.discarded


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--trim", "2"], "is not FROM:TO"),
        (["--trim", "2:1"], "the earlier first"),
        (["--trim", "nan:"], "is not FROM:TO"),
        (["--trim", "2:3"], "lasts 1 s"),
        (["--notes", "x" * 10_001], "longer than the limit"),
        (["--discard", "--restore"], "not both"),
        (["missing", "--task", "Wave"], "no such episode"),
    ],
)
def test_bad_requests_change_nothing(runs, cli, words, complaint):
    assert complaint in cli("label", runs, *words, status=2)
    assert not list(runs.rglob("labels.json"))


def test_a_damaged_labels_file_is_named(take, cli):
    (take / "labels.json").write_text('{"outcome": "great"}')
    assert "labels.json: Invalid enum value" in cli("inspect", take, status=2)

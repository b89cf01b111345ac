"""A result that is unfinished, or no better than none, is never passed off as the real thing."""

import json
import os
import signal

import numpy as np
import pytest
import slider
import yaml
from click.testing import CliRunner
from delay_logs import latency, log, wander
from killing import killed_at
from slider_task import TASK

from robot_io import InputError
from robot_io.cli import command
from robot_io.recording.read.finding import find_bags
from robot_io.sim2real.evaluation import folder as evaluation_folder
from robot_io.sim2real.evaluation import trial
from robot_io.sim2real.evaluation.comparison import compare, in_words
from robot_io.sim2real.sysid import fit_folder
from robot_io.sim2real.sysid.fitting import fit_device
from robot_io.station.resolve.load import load_station

JOINT = """<body pos="0 {y} 0"><joint name="{name}" range="-170 170" armature="0.01"/>
  <geom size="0.02"/></body>"""
MODEL = f"""<mujoco><option integrator="implicitfast"/>
<worldbody>{JOINT.format(name="a", y=0)}{JOINT.format(name="b", y=1)}</worldbody>
<actuator><position joint="a" kp="50" kv="1"/><position joint="b" kp="50" kv="1"/></actuator>
</mujoco>"""
STATION = """model: two.xml
devices: {first: {kind: hand, joints: [a]}, second: {kind: hand, joints: [b]}}"""
TIMES = np.arange(0, 6, 0.02)
LASTING = np.full(len(TIMES), 0.15)
PASSING = np.where(TIMES < 4, 0.15, 0.02)


def invoke(*words):
    result = CliRunner().invoke(command, [*map(str, words), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


@pytest.fixture
def identify(write, tmp_path):
    """Fits a log in which each joint that is named follows its command by that lag."""
    write("two.xml", MODEL)
    station = write("two.yaml", STATION)

    def identify(*words, **lags):
        columns = {"time": TIMES}
        for joint, lag in lags.items():
            columns[f"{joint}_target"] = 0.5 * wander(TIMES)
            columns[joint] = 0.5 * wander(np.maximum(TIMES - lag, 0))
        rows = [columns, *zip(*columns.values(), strict=True)]
        file = write("log.csv", "\n".join(",".join(map(str, row)) for row in rows))
        return invoke("identify", file, "--station", station, "--out", tmp_path / "fit", *words)

    return identify


def test_a_fit_to_a_lag_that_has_passed_is_not_written(identify, tmp_path):
    status, result = identify("--no-residual", a=PASSING)
    assert result["held_out"]["rms"]["fit"] > 2 * result["held_out"]["rms"]["model"]
    assert os.listdir(tmp_path / "fit") == ["rejected.html"]
    assert (status, result["written"]) == (1, False)
    status, result = identify(a=LASTING)
    assert (status, result["written"]) == (0, True)
    assert not (tmp_path / "fit/rejected.html").exists()
    assert (tmp_path / "fit/hybrid.yaml").exists() == result["residual_helps"]


def test_one_devices_gain_does_not_carry_anothers_bad_fit(identify, tmp_path):
    status, result = identify("--no-residual", a=2 * LASTING, b=PASSING / 2)
    assert list(yaml.safe_load((tmp_path / "fit/dynamics.yaml").read_text())) == ["first"]
    assert status == 0 and any("second" in note for note in result["notes"])


def test_a_fit_that_was_killed_is_run_again(identify, tmp_path, monkeypatch):
    fits = []

    def fit_once(*arguments):
        fits[:] = fits or [fit_device(*arguments)]
        return fits[0]

    def fit():
        return identify("--no-residual", a=LASTING)

    monkeypatch.setattr("robot_io.sim2real.sysid.identify.fit_device", fit_once)
    for _ in ("into a new folder", "over a finished fit"):
        killed_at(tmp_path, fit_folder, "write_whole", fit, lambda to, _: to.stem == "dynamics")
        assert not {"station.yaml", "report.html"} & set(os.listdir(tmp_path / "fit"))
        assert fit()[0] == 0
        station = load_station(str(tmp_path / "fit/station.yaml"))
        assert station.devices["first"].dynamics.delay == fits[0].delay > 0.1


def test_a_delay_that_is_no_better_than_the_stations_is_not_written(write):
    station = write("a.yaml", "extends: so101\ndevices: {arm: {actuation_latency: 0.12}}\n")
    before = station.read_text()
    found = latency(write("log.csv", log()), "--write", station, "--device", "arm")
    assert abs(found["delay"] - 0.12) < found["uncertainty"]
    assert (found["written"], station.read_text()) == ({}, before)


@pytest.fixture
def evaluate(write, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    slider.station(write)
    slider.policy(write)
    words = ("evaluate", write("task.yaml", TASK), "--out", tmp_path / "out", "--workers", 1)
    return lambda *more: invoke(*words, *more)[1]


def test_an_evaluation_that_was_killed_while_it_grew_is_not_complete(evaluate, tmp_path):
    out = tmp_path / "out"
    assert evaluate()["complete"]
    killed_at(
        tmp_path,
        evaluation_folder,
        "add",
        lambda: evaluate("--trials", 4),
        lambda _, r: r.seed == 3,
    )
    assert not json.loads((out / "report.json").read_text())["complete"]
    assert "Some trials are missing" in (out / "report.html").read_text()
    with pytest.raises(InputError, match="lacks some of its trials"):
        compare(str(out), "1/2")
    assert evaluate("--trials", 4)["complete"]
    assert compare(str(out), "1/2")["a"]["trials"] == 4


def test_the_bag_of_a_trial_that_was_killed_is_not_among_the_others(evaluate, tmp_path):
    def is_second(episode, bench, killed):
        return killed.seed == 1

    killed_at(tmp_path, trial, "keep_bag", lambda: evaluate("--bags", "all"), is_second)
    assert len(find_bags(tmp_path / "out")) == 1


def test_an_evaluation_that_was_interrupted_is_compared_as_such(evaluate, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    evaluate()
    monkeypatch.setattr(evaluation_folder, "add", interrupt)
    assert not evaluate("--trials", 4)["complete"]
    result = compare(str(tmp_path / "out"), "1/2")
    assert (result["a"]["trials"], result["a"]["complete"]) == (2, False)
    assert "A's evaluation was interrupted, and lacks some of its trials." in in_words(result)

"""`robot_io.evaluate`."""

import json

import numpy as np
import pytest
import slider
from slider_task import TASK

import robot_io
from robot_io import InputError


@pytest.fixture
def task(write):
    slider.station(write)
    slider.policy(write)
    return write("task.yaml", TASK)


def test_a_function_gets_the_report_that_its_model_would(task, tmp_path):
    class Go:
        def __init__(self):
            self.runs = []

        def reset(self):
            self.runs.append([])

        def __call__(self, observation):
            self.runs[-1].append(observation)
            return {"rail": 0.3}

    go = Go()
    report = robot_io.evaluate(task, policy=go, rate=50, out=tmp_path / "out")
    assert report == json.loads((tmp_path / "out/report.json").read_text())
    of_model = robot_io.evaluate(task)
    assert report.keys() == of_model.keys() and report["policy"].endswith("Go")
    ours, theirs = report["conditions"][0], of_model["conditions"][0]
    assert ours.pop("measures") == pytest.approx(theirs.pop("measures"), abs=1e-6)
    assert ours == theirs and ours["rate"] == 1
    first, second, *_ = go.runs[-1]
    assert (first["time"], second["time"]) == (0, pytest.approx(0.02))
    assert first["rail.position"] != go.runs[-2][0]["rail.position"], "each has its own start"
    assert first["puck.position"] == pytest.approx([0, 1, 0.05])
    with pytest.raises(InputError, match="holds trials already"):
        robot_io.evaluate(task, policy=go, out=tmp_path / "out")


def test_a_function_may_give_chunks_and_observe_a_body(task):
    seen = []

    def chunks(observation):
        seen.append(observation)
        return np.full((30, 1), 0.35)

    report = robot_io.evaluate(task, chunks, observe=["carriage.position"], trials=1)
    assert report["conditions"][0]["rate"] == 1
    assert seen[-1].keys() == {"time", "task", "carriage.position"}
    assert seen[-1]["time"] - seen[-2]["time"] == pytest.approx(10 / 30, abs=1e-3)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda observation: observation["arm"], "KeyError: 'arm'"),
        (lambda observation: [1, 2], "2 values, for 1 joints"),
    ],
)
def test_a_function_that_fails_is_a_failure_of_the_policy(task, policy, words):
    (failure,) = robot_io.evaluate(task, policy, trials=1)["failed"]
    assert failure["kind"] == "policy" and words in failure["reason"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"policy": print, "observe": ["rial"]}, 'Did you mean "rail"'),
        ({"policy": print, "workers": 2}, "runs in this process"),
        ({"rate": 10}, "are for a function"),
        ({"trials": 0}, "trials: 0"),
        ({"bags": "some"}, "bags:"),
    ],
)
def test_mistakes(task, keys, words):
    with pytest.raises(InputError, match=words):
        robot_io.evaluate(task, **keys)

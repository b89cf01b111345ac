"""Runs docs/loop.md as it is written."""

import json
import shlex
import subprocess

import pytest
from manual import example
from processes import ROBOT_IO

from robot_io.sim2real.evaluation.comparison import compare
from robot_io.station.resolve.load import load_station

PAGE = "docs/loop.md"


def commands():
    return [shlex.split(line) for block in example(PAGE, "sh") for line in block.splitlines()]


def check_results(folder):
    twin = load_station(str(folder / "fit/randomised.yaml"))
    assert not any(file.endswith("worn.yaml") for file in twin.files), "the wear is hidden"
    result = compare(str(folder / "twin_trials"), str(folder / "plain_trials"))
    assert result["a"]["backend"] == result["b"]["backend"] == "emulated"
    assert result["difference"] > 0 and result["p_value"] < 0.05
    envelope = json.loads((folder / "plain_envelope/report.json").read_text())["envelope"]
    assert envelope["identified"]["inside"] is False


@pytest.mark.long
@pytest.mark.realtime
@pytest.mark.timeout(3600)
def test_a_policy_from_the_twin_beats_one_from_the_plain_model(write, tmp_path):
    pytest.importorskip("jax")
    write("worn.yaml", example(PAGE, "yaml")[0])
    for _, *words in commands():
        subprocess.run([*ROBOT_IO, *words], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    check_results(tmp_path)

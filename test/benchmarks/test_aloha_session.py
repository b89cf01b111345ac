"""The short form of benchmarks/aloha_session.py."""

import json
import subprocess
import sys

import pytest
from paths import ROOT

BENCHMARKS = ROOT / "benchmarks"


@pytest.mark.long
@pytest.mark.realtime
def test_two_emulated_leaders_collect_a_dataset(tmp_path, write):
    absent = dict.fromkeys(["left_wrist", "right_wrist", "left_ft", "right_ft"])
    parts = [side + part for side in ("left", "right") for part in ("", "_gripper", "_leader")]
    slower = {name: {"rate": 50} for name in parts}
    station = {"extends": str(BENCHMARKS / "aloha_light.yaml"), "devices": absent | slower}
    options = ["--episodes", "2", "--seconds", "1"]
    options += ["--station", write("station.yaml", json.dumps(station))]
    command = [sys.executable, BENCHMARKS / "aloha_session.py", tmp_path, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["exported"] == 2

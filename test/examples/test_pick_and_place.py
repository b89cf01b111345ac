"""examples/pick_and_place, cut short. Its evaluate.py is the long run."""

import importlib

import numpy as np
import pytest
import yaml
from paths import ROOT

from robot_io.policy.engines.onnx import OnnxEngine
from robot_io.station.resolve.files import config_folder


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/pick_and_place")
    return importlib.import_module


def test_from_a_demonstration_to_a_packed_policy(script, report, tmp_path):
    script("demonstrate").main(str(tmp_path / "demos"), 1)
    exported = report("export", "lerobot", tmp_path / "demos", "--out", tmp_path / "data")
    assert [episode["outcome"] for episode in exported["episodes"]] == ["success"]
    script("train").main(tmp_path / "data", tmp_path / "trained", 400)
    manifest = tmp_path / "trained/policy.yaml"
    packed = tmp_path / "cube.onnx"
    report("policy", "pack", manifest, "--station", "so101", "--out", packed)
    states, chunks = script("train").load(tmp_path / "data")
    engine = OnnxEngine(packed)
    predicted = np.vstack([engine.infer({"state": s[None]}, ["action"])[0] for s in states])
    standing_still = np.abs(chunks - states[:, None, :6]).mean()
    assert np.abs(predicted - chunks).mean() < standing_still / 3
    demo = yaml.safe_load((config_folder() / "policies/so101_pick.yaml").read_text())
    assert yaml.safe_load(manifest.read_text()) == demo | {"model": "policy.onnx"}


def test_the_demos_policy_succeeds_on_a_start_that_it_has_not_seen(script):
    assert script("evaluate").succeeds("so101_pick", 1000)

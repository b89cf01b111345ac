import json

import numpy as np
import onnx
import pytest
from policies import save_linear, save_lstm
from turntable import ANGLE, TIME, run

from robot_io import InputError


@pytest.fixture
def packed(manifest, net, turntable, write, tmp_path, report):
    save_linear(net, [[0], [1]], 1)
    write("stats.json", json.dumps({"action": {"mean": [0.2], "std": [0.1]}}))
    path = manifest([ANGLE, TIME | {"scale": 0}], normalize={"action": {"file": "stats.json"}})
    report("policy", "pack", path, "--station", turntable(), "--out", tmp_path / "far/one.onnx")
    for name in ("net.onnx", "policy.yaml", "stats.json"):
        (tmp_path / name).unlink()
    return tmp_path / "far/one.onnx"


def test_one_file_deploys(packed, turntable, tmp_path, report):
    checked = report("check", turntable(), packed)["policy"]
    assert checked["sample_error"] == 0 and checked["inference"]["fits"]
    assert [(part["term"], part["start"]) for part in checked["inputs"]["obs"]] == [
        ("joint_position", 0),
        ("time", 1),
    ]
    with run(turntable(), packed, record=tmp_path / "r") as robot:
        robot.sleep(0.5)
        assert robot.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)
    assert report("policy", "verify", tmp_path / "r")["largest"] == 0


def test_changed_weights_are_caught_by_the_sample(packed, turntable):
    model = onnx.load(packed)
    model.graph.initializer[0].CopyFrom(
        onnx.numpy_helper.from_array(np.ones((2, 1), "f"), "matrix")
    )
    onnx.save(model, packed)
    with pytest.raises(InputError, match="on the sample packed with it, action is off by"):
        run(turntable(), packed)


@pytest.mark.parametrize("key", ["robot_io.manifest", "robot_io.sample"])
def test_damaged_metadata(packed, turntable, key):
    model = onnx.load(packed)
    next(entry for entry in model.metadata_props if entry.key == key).value = '["half'
    onnx.save(model, packed)
    with pytest.raises(InputError, match="is damaged"):
        run(turntable(), packed)


def test_a_manifest_that_reorders_a_packed_models_input(packed, manifest, turntable):
    with pytest.raises(InputError, match="not those packed in the model"):
        run(turntable(), manifest([TIME, ANGLE], model=str(packed)))
    run(turntable(), manifest([ANGLE, TIME], model=str(packed), rate=25)).close()


def test_packing_again_and_refusals(manifest, net, turntable, report):
    save_lstm(net, 1, 1)
    with pytest.raises(InputError, match="carries no manifest"):
        run(turntable(), net)
    words = ("--station", turntable(), "--out", net)
    with pytest.raises(InputError, match="add --force"):
        report("policy", "pack", manifest(TIME), *words)
    for source in (manifest(TIME), net):
        report("policy", "pack", source, *words, "--force")
    keys = [entry.key for entry in onnx.load(net).metadata_props]
    assert len(keys) == len(set(keys)) == 3
    assert report("check", turntable(), net)["policy"]["state"] == {
        "c_in": "c_out",
        "h_in": "h_out",
    }

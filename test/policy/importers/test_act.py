import json
import sys

import numpy as np
import pytest
from policies import save_constant

from robot_io import InputError


@pytest.fixture
def checkpoint(write, tmp_path):
    state = {"type": "STATE", "shape": [6]}
    features = {"observation.state": state, "observation.images.hand": {"type": "VISUAL"}}
    config = {"type": "act", "chunk_size": 20, "n_action_steps": 20, "input_features": features}
    folder = "run/checkpoints/last/pretrained_model"
    write(f"{folder}/config.json", json.dumps(config | {"output_features": {"action": state}}))
    write(f"{folder}/model.safetensors", "")
    write(f"{folder}/train_config.json", json.dumps({"dataset": {"root": str(tmp_path / "d")}}))
    return tmp_path / "run"


def test_an_act_checkpoint_asks_what_its_dataset_would_have_said(checkpoint, imported):
    with pytest.raises(InputError, match=r"(?s)--rate.*--units.*--joints shoulder_pan,.*hand=NAME"):
        imported(checkpoint, "so101")


def test_an_act_checkpoint_that_names_python_to_run_is_refused(checkpoint, imported):
    file = checkpoint / "checkpoints/last/pretrained_model/policy_postprocessor.json"
    file.write_text('{"steps": [{"registry_name": "device_processor"}, {"class": "mine.Step"}]}')
    with pytest.raises(InputError, match=r"names Python to run \(mine.Step\)"):
        imported(checkpoint, "so101")


@pytest.mark.parametrize("off", [0, 0.01, None])
def test_an_act_conversion_is_kept_only_if_it_matches(checkpoint, imported, write, tmp_path, off):
    """A script stands in for the Python that has LeRobot, and hands over what that would make."""
    names = ["wrist_flex", "shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_roll", "gripper"]
    feature = {"names": [f"{name}.pos" for name in names]}
    info = {"fps": 25, "features": {"action": feature, "observation.state": feature}}
    write("d/meta/info.json", json.dumps(info))
    write("d/meta/robot_io.json", '{"units": "lerobot"}')
    shapes = {"observation.state": [1, 6], "observation.images.hand": [1, 3, 12, 16]}
    save_constant(tmp_path / "model.onnx", action := np.zeros((1, 20, 6)), shapes)
    inputs = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    np.savez(tmp_path / "sample.npz", action=action + (off or 0), **inputs)
    python = write("python", f'#!/bin/sh\ncp "{tmp_path}/model.onnx" "{tmp_path}/sample.npz" "$4"')
    python.chmod(0o755)
    words = ("--device", "hand=wrist", "--python", sys.executable if off is None else python)
    if off == 0:
        manifest = imported(checkpoint, "so101", *words)
        assert (manifest["rate"], manifest["units"], manifest["chunks"]["every"]) == (
            25,
            "lerobot",
            10,
        )
        assert [entry["joints"] for entry in manifest["outputs"]["action"]] == [
            names[:5],
            names[5:],
        ]
        (tmp_path / "imported.yaml").unlink()  # as if it had been killed before it wrote that
        assert imported(checkpoint, "so101", *words) == manifest
        (tmp_path / "imported.yaml").unlink()
        write("imported.onnx", "another model")
        with pytest.raises(InputError, match="add --force"):
            imported(checkpoint, "so101", *words)
    else:
        with pytest.raises(InputError, match="off from PyTorch's" if off else "It needs LeRobot"):
            imported(checkpoint, "so101", *words)
    assert (tmp_path / "imported.onnx").exists() == (off == 0)

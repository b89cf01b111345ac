import json

import pytest

from robot_io import InputError

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
CAMERA = "observation.images.camera1"


@pytest.fixture
def checkpoint(write, tmp_path):
    """As one is after fine-tuning: it keeps its base model's cameras and sizes."""

    def checkpoint(more=(), **config):
        image = {"type": "VISUAL", "shape": [3, 256, 256]}
        padded = {"type": "STATE", "shape": [32]}
        inputs = {"observation.state": padded, CAMERA: image, "observation.images.camera2": image}
        config |= {"input_features": inputs | dict(more), "output_features": {"action": padded}}
        renames = {"rename_map": {"observation.images.wrist": CAMERA}}
        steps = [{"registry_name": "rename_observations_processor", "config": renames}]
        joints = {"names": [f"{joint}.pos" for joint in JOINTS]}
        features = {"observation.images.wrist": {"shape": [48, 64, 3]}}
        features |= {"observation.state": joints, "action": joints}
        write("run/config.json", json.dumps(config))
        write("run/model.safetensors", "")
        write("run/policy_preprocessor.json", json.dumps({"steps": steps}))
        write("run/train_config.json", json.dumps({"dataset": {"root": str(tmp_path / "d")}}))
        write("d/meta/info.json", json.dumps({"fps": 30, "features": features}))
        write("d/meta/robot_io.json", '{"units": "si"}')
        return tmp_path / "run"

    return checkpoint


def test_a_manifest_for_policy_serve_needs_no_server_yet(checkpoint, imported):
    manifest = imported(checkpoint(type="diffusion", n_obs_steps=2, n_action_steps=8), "so101")
    assert (manifest["server"], manifest["chunks"]["every"]) == ("ws://localhost:8000", 4)
    assert list(manifest["inputs"]) == ["observation.state", CAMERA, "task"]
    image = {"term": "image", "device": "wrist", "size": [64, 48]}
    assert manifest["inputs"][CAMERA] == {"history": 2, "terms": [image]}


def test_act_is_not_converted_for_a_server_and_another_computer_needs_a_key(checkpoint, imported):
    folder = checkpoint(type="smolvla", chunk_size=50, n_action_steps=50)
    manifest = imported(folder, "so101", "--server", "ws://gpu.invalid:8000")
    assert manifest["server"] == {"url": "ws://gpu.invalid:8000", "api_key_env": "ROBOT_IO_API_KEY"}
    folder = checkpoint(type="act", chunk_size=50, n_action_steps=50)
    words = ("--server", "lerobot://localhost:7447/act", "--device", "camera2=wrist", "--force")
    assert imported(folder, "so101", *words)["server"] == "lerobot://localhost:7447/act"


def test_lerobots_server_is_sent_zeros_only_for_what_the_policy_never_reads(checkpoint, imported):
    more = {"observation.effort": {"type": "STATE", "shape": [5]}}
    words = ("so101", "--server", "lerobot://localhost:7447/a", "--force")
    manifest = imported(checkpoint(more, type="smolvla", chunk_size=50), *words)
    assert "constant" in str(manifest["inputs"]["observation.effort"])
    folder = checkpoint(more, type="feels_forces", chunk_size=50)
    with pytest.raises(InputError, match=r"What is observation\.effort"):
        imported(folder, *words)
    term = "observation.effort={term: joint_effort, device: arm}"
    assert "joint_effort" in str(imported(folder, *words, "--term", term)["inputs"])


def test_an_export_with_cartesian_actions(checkpoint, imported, write, tmp_path):
    folder = checkpoint(type="diffusion", n_action_steps=8)
    info = json.loads((tmp_path / "d/meta/info.json").read_text())
    info["features"]["action"]["names"] = [*(f"arm.{i}" for i in range(9)), "gripper.pos"]
    outputs = {
        "action": [{"device": "arm", "mode": "pose", "rotation": "6d"}, {"device": "gripper"}]
    }
    write("d/meta/info.json", json.dumps(info))
    write("d/meta/robot_io.json", '{"units": "si", "cartesian": true}')
    write("d/meta/robot_io_policy.yaml", json.dumps({"outputs": outputs}))
    assert imported(folder, "so101")["outputs"] == outputs

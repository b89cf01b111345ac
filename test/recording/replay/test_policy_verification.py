"""`policy verify` on a policy that looks through a camera, whose images the bag has compressed."""

import numpy as np
import onnx
import pytest
from onnx import helper
from policies import save_network
from turntable import ANGLE, run
from world import world

IMAGE = {"term": "image", "device": "eye"}
STEPS = 6


def save_looker(path, nudge=0.0):
    """As ACT is, in small: convolutions of an image, and the joints, give a chunk."""
    random = np.random.default_rng(0)
    shapes = {"kernels": (8, 3, 4, 4), "head": (8 * 12 * 16, STEPS), "joints": (1, STEPS)}
    scales = {"kernels": 0.3, "head": 0.01, "joints": 0.3}
    constants = {k: random.normal(0, scales[k], s).astype(np.float32) for k, s in shapes.items()}
    constants |= {"nudge": np.float32(nudge), "shape": np.array([1, STEPS, 1])}
    nodes = [
        helper.make_node("Conv", ["image", "kernels"], ["maps"], strides=[4, 4]),
        helper.make_node("Relu", ["maps"], ["features"]),
        helper.make_node("Flatten", ["features"], ["flat"]),
        helper.make_node("MatMul", ["flat", "head"], ["seen"]),
        helper.make_node("MatMul", ["state", "joints"], ["felt"]),
        helper.make_node("Sum", ["seen", "felt", "nudge"], ["sum"]),
        helper.make_node("Reshape", ["sum", "shape"], ["action"]),
    ]
    inputs = {"image": [1, 3, 48, 64], "state": 1}
    save_network(path, nodes, constants, inputs, {"action": [1, STEPS, 1]})


@pytest.fixture
def record(manifest, turntable, write, tmp_path, report):
    """Records a run, and returns what verifies it with these keys on the two terms."""

    def policy(image=(), state=()):
        inputs = {"image": IMAGE | dict(image), "state": ANGLE | dict(state)}
        return manifest(inputs=inputs, rate=30)

    def record(settings=""):
        eye = {"kind": "camera", "size": [64, 48], "mount": {"xyz": [0.7, 0, 0]}}
        station = write("station.yaml", f"extends: {turntable(eye=eye)}\n{settings}")
        with run(station, policy(), record=tmp_path / "r") as robot:
            for step in range(20):
                world(robot)[1].mocap_pos[0, 1] = 0.005 * step
                robot.sleep(1 / 30)
        return lambda **keys: report("policy", "verify", tmp_path / "r", policy(**keys))

    return record


@pytest.fixture
def verify(record, net, request):
    save_looker(net)
    return record(getattr(request, "param", ""))


@pytest.mark.parametrize("verify", ["", "recording: {cameras: jpeg}"], indirect=True)
def test_a_healthy_run_passes(verify):
    result = verify()
    assert result["steps"] >= 8 and result["differing"] == 0
    assert result["compression"] > 1e-3


def test_other_weights_and_other_terms_are_caught(verify, net):
    for keys in ({"image": {"channels": "bgr"}}, {"state": {"offset": 1}}):
        assert verify(**keys)["differing"] > 0
    save_looker(net, nudge=0.002)
    result = verify()
    assert result["differing"] > 0 and "not the model file" in " ".join(result["notes"])


def test_weights_that_were_swapped_beside_the_same_model_are_caught(record, net):
    def save_apart(nudge):
        save_looker(net, nudge)
        net.with_name("net.data").unlink(missing_ok=True)
        model = onnx.load(net)
        for tensor in model.graph.initializer:
            if tensor.name == "nudge":
                onnx.external_data_helper.set_external_data(tensor, "net.data")
        onnx.save(model, net)
        return net.read_bytes()

    model = save_apart(0.0)
    verify = record()
    assert verify()["differing"] == 0
    assert save_apart(0.002) == model
    assert verify()["differing"] > 0


def test_packed_copies_of_the_weights_that_ran_pass(verify, report, tmp_path):
    source = verify()["policy"]
    for name in ("packed.onnx", "repacked.onnx"):
        station = tmp_path / "station.yaml"
        source = report("policy", "pack", source, "--station", station, "--out", tmp_path / name)
        source = source["path"]
        assert report("policy", "verify", tmp_path / "r", source)["differing"] == 0

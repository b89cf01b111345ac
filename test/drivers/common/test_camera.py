"""Cameras that vanish or freeze under a policy, in a station that records."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from processes import wait_for

import robot_io
from robot_io.emulation import inject
from robot_io.recording.inspect.summary import summary_of
from robot_io.recording.read.bag import Bag

GAP = 0.7  # seconds, at least, for which both cameras send nothing new
STATION = """
extends: so101
devices:
  wrist: {size: [96, 64], hardware: {driver: uvc}}
  top: &top {kind: camera, size: [96, 64], mount: {xyz: [0.2, 0, 0.6], rpy: [0, 1.57, 0]},
             depth: true, hardware: {driver: realsense, sync: master}}
  side: {<<: *top, depth: false, hardware: {driver: realsense, sync: slave}}
  wrist_ft: null
  leader: null
"""
POLICY = """
model: still.onnx
rate: 10
inputs:
  wrist: [{term: image, device: wrist}]
  top: [{term: image, device: top}]
outputs:
  action: {device: gripper, mode: position, offset: home}
"""


def save_policy(path):
    def tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    zero = numpy_helper.from_array(np.zeros((1, 1), np.float32))
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["action"], value=zero)],
        "still",
        [tensor(name, [1, 3, 64, 96]) for name in ("wrist", "top")],
        [tensor("action", [1, 1])],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


@pytest.mark.parametrize(
    ("gone", "frozen"), [("wrist", "top"), pytest.param("top", "wrist", marks=pytest.mark.long)]
)
def test_one_camera_vanishes_and_the_other_freezes(launch, write, tmp_path, gone, frozen):
    save_policy(tmp_path / "still.onnx")
    station = launch(
        "policy",
        station=write("a.yaml", STATION),
        policy=write("policy.yaml", POLICY),
        backend="sim,wrist:emulated,top:emulated,side:emulated",
        record=tmp_path / "bags",
        enable="false",
    )
    link = station.run.path / "emulation/wrist.camera"
    first_index = link.resolve()
    with robot_io.connect(station.namespace) as robot:

        def fresh(*names):
            asked = robot.time
            wait_for(lambda: all(robot.observe()[name].stamp > asked for name in names))

        def repeats():
            return robot.status()["devices"][frozen]["dropped"].get("repeated_frames", 0)

        episode = robot.start_episode()  # or the policy's commands start one
        robot.enable()
        robot.start_policy()
        wait_for(lambda: robot.status()["devices"]["gripper"]["owner"])
        fresh(gone, frozen)
        inject(gone, "unplug", namespace=station.namespace)
        assert f"no fresh data from {gone}" in station.wait_for_state("fallback")["reason"]
        assert robot.observe()[gone].stale
        wait_for(lambda: f"{gone} has sent no data" in str(robot.status()["warnings"]))
        inject(frozen, "freeze", namespace=station.namespace)
        wait_for(lambda: repeats() > 5)
        robot.sleep(GAP)
        for name in (gone, frozen):
            inject(name, "none", namespace=station.namespace)
        fresh(gone, frozen, "side")
        robot.sleep(0.2)
        assert robot.status()["state"] == "fallback", "the policy went on by itself"
        robot.stop_episode()
    assert (link.resolve() != first_index) == (gone == "wrist")
    with Bag(episode) as bag:
        summary = summary_of(bag)
    assert summary["verdict"] == "poor"
    for name in (gone, frozen):
        topic = summary["topics"][f"/{name}/image_raw"]
        assert topic["longest_interval"] > GAP and topic["stale"]
        assert any(f"/{name}/image_raw has a gap" in reason for reason in summary["reasons"])

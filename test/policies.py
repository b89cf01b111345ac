"""Small ONNX policies, and the stations and manifests of the public ones."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def save_network(path, nodes, constants, inputs, outputs):
    def tensors(sizes):
        kind = onnx.TensorProto.FLOAT
        return [helper.make_tensor_value_info(name, kind, [1, n]) for name, n in sizes.items()]

    weights = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "test", tensors(inputs), tensors(outputs), weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def save_linear(path, matrix, bias=0.0):
    """action = obs @ matrix + bias"""
    matrix = np.asarray(matrix, np.float32)
    nodes = [
        helper.make_node("MatMul", ["obs", "matrix"], ["product"]),
        helper.make_node("Add", ["product", "bias"], ["action"]),
    ]
    constants = {"matrix": matrix, "bias": np.float32(bias)}
    return save_network(path, nodes, constants, {"obs": len(matrix)}, {"action": len(matrix[0])})


_BODY = """
    - {term: linear_velocity, device: base}
    - {term: angular_velocity, device: imu}
    - {term: gravity, device: imu}"""
_JOINTS = """
    - {term: joint_position, device: legs, offset: home}
    - {term: joint_velocity, device: legs}
    - {term: last_action}"""
_COMMAND = "\n    - {term: command, default: [0.5, 0, 0]}"
_PHASE = "\n    - {term: phase, frequency: 1.5, offsets: [0, 3.14159265]}"
_WALKERS = {
    "go1": ("home", "imu", _BODY + _JOINTS + _COMMAND),
    "g1": ("knees_bent", "imu_in_pelvis", _BODY + _COMMAND + _JOINTS + _PHASE),
}


def walker(name, data, write, more_devices="", more_manifest=""):
    home, site, terms = _WALKERS[name]
    station = f"""
name: {name}
model: {data}/policy_{name}/scene_mjx_feetonly_flat_terrain.xml
home: {home}
devices:
  legs: {{kind: legs, rate: 250}}
  imu: {{kind: imu, site: {site}, rate: 250}}
  base: {{kind: pose, site: {site}, rate: 250}}
  {more_devices}
"""
    manifest = f"""
model: {data}/policy_{name}/{name}_policy.onnx
rate: 50
inputs:
  obs:{terms}
outputs:
  continuous_actions: {{device: legs, mode: position, scale: 0.5, offset: home}}
{more_manifest}
"""
    return write(f"{name}.yaml", station), write(f"{name}_policy.yaml", manifest)

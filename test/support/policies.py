"""Small ONNX policies, and the stations and manifests of the public ones."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def save_network(path, nodes, constants, inputs, outputs):
    """A tensor is given as a size, a shape, or a shape and a type."""

    def tensor(name, form):
        shape, kind = form if isinstance(form, tuple) else (form, "float32")
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        return helper.make_tensor_value_info(name, kind, [1, form] if type(form) is int else shape)

    def tensors(forms):
        return [tensor(*item) for item in forms.items()]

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


def save_constant(path, action, inputs):
    """It takes these inputs, and ignores them."""
    action = np.asarray(action, np.float32)
    nodes = [helper.make_node("Identity", ["constant"], ["action"])]
    return save_network(path, nodes, {"constant": action}, inputs, {"action": list(action.shape)})


def save_chunker(path, matrix, bias=0.0):
    """action[step] = obs @ matrix[:, step] + bias[step], for one joint."""
    matrix = np.asarray(matrix, np.float32)
    size, steps = matrix.shape
    nodes = [
        helper.make_node("Gemm", ["obs", "matrix", "bias"], ["flat"]),
        helper.make_node("Reshape", ["flat", "shape"], ["action"]),
    ]
    bias = np.broadcast_to(np.float32(bias), steps)
    constants = {"matrix": matrix, "bias": bias, "shape": np.array([1, steps, 1])}
    return save_network(path, nodes, constants, {"obs": size}, {"action": [1, steps, 1]})


def save_lstm(path, size, actions, hidden=8):
    """As rsl_rl exports one."""
    random = np.random.default_rng(0)
    shapes = {"w": (1, 4 * hidden, size), "r": (1, 4 * hidden, hidden), "head": (hidden, actions)}
    constants = {k: random.normal(0, 0.6, shape).astype(np.float32) for k, shape in shapes.items()}
    nodes = [
        helper.make_node("Unsqueeze", ["obs", "zero"], ["x"]),
        helper.make_node(
            "LSTM",
            ["x", "w", "r", "", "", "h_in", "c_in"],
            ["", "h_out", "c_out"],
            hidden_size=hidden,
        ),
        helper.make_node("Squeeze", ["h_out", "zero"], ["h"]),
        helper.make_node("MatMul", ["h", "head"], ["action"]),
    ]
    state = [1, 1, hidden]
    inputs = {"obs": size, "c_in": state, "h_in": state}
    outputs = {"action": actions, "h_out": state, "c_out": state}
    return save_network(path, nodes, constants | {"zero": np.array([0])}, inputs, outputs)


def roughness(values):
    """The largest second difference."""
    return np.abs(np.diff(values, 2, axis=0)).max()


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

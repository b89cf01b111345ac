"""Trains a small chunking policy on an export, with numpy: `python train.py DATASET FOLDER`.

It writes FOLDER/policy.onnx and its manifest, policy.yaml. It needs pyarrow and onnx.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pyarrow.parquet
from onnx import helper, numpy_helper

CHUNK = 30
WIDTH = 128
BATCH = 256
NOISE = np.array([0.015] * 5 + [0.03] + [0.001] * 3, np.float32)
"""On what it sees, so that it learns to come back from where no demonstration went."""
MANIFEST = """\
model: policy.onnx
rate: 30
start: home
inputs:
  state:
    - {term: joint_position, device: arm}
    - {term: joint_position, device: gripper}
    - {term: object_pose, object: cube, part: position}
outputs:
  action: [{device: arm, mode: position}, {device: gripper, mode: position}]
chunks: {join: blend, every: 15}
"""


def load(dataset: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's joints and cube, and the actions from there on; the last one is repeated."""
    table = pyarrow.parquet.read_table(dataset / "data").to_pydict()
    joints, cube, actions = (
        np.array(table[name], np.float32)
        for name in ("observation.state", "observation.pose.cube", "action")
    )
    episode = np.array(table["episode_index"])
    last = np.searchsorted(episode, episode, "right") - 1
    ahead = np.minimum(np.arange(len(episode))[:, None] + np.arange(CHUNK), last[:, None])
    return np.hstack([joints, cube[:, :3]]), actions[ahead]


def fit(states: np.ndarray, chunks: np.ndarray, steps: int) -> list[np.ndarray]:
    """The weights and biases of a network that gives each action's distance from the joints."""
    random = np.random.default_rng(0)
    mean = states.mean(0)
    std = states.std(0)
    sizes = (states.shape[1], WIDTH, WIDTH, WIDTH, chunks[0].size)
    layers = []
    for fan_in, fan_out in pairwise(sizes):
        layers += [random.normal(0, fan_in**-0.5, (fan_in, fan_out)), np.zeros(fan_out)]
    layers = [layer.astype(np.float32) for layer in layers]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    for step in range(steps):
        rows = random.integers(len(states), size=BATCH)
        seen = states[rows] + NOISE * random.standard_normal((BATCH, len(NOISE)), np.float32)
        values = [(seen - mean) / std]
        for weight, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            values.append(np.maximum(values[-1] @ weight + bias, 0))
        wanted = (chunks[rows] - seen[:, None, :6]).reshape(BATCH, -1)
        error = values[-1] @ layers[-2] + layers[-1] - wanted
        slope = np.clip(error / 0.02, -1, 1)  # of Huber's loss
        speed = 2e-3 * min(step / 200, 1 - step / steps)
        for index, value in reversed(list(enumerate(values))):
            gradients = value.T @ slope, slope.sum(0)
            slope = slope @ layers[2 * index].T * (value > 0)
            for own, gradient in enumerate(gradients, 2 * index):  # Adam
                first, second = moments[own]
                first += 0.1 * (gradient - first)
                second += 0.01 * (gradient**2 + 1e-12 - second)
                layers[own] -= speed * first / np.sqrt(second)
                first += 1e-20  # or a dead unit's would shrink until it is slow to compute with
        if step % 2000 == 0 or step == steps - 1:
            print(f"step {step}: off by {np.abs(error).mean():.4f} rad")
    layers[0] /= std[:, None]  # the normalisation goes into the first layer
    layers[1] -= mean @ layers[0]
    return layers


def as_onnx(layers: list[np.ndarray]) -> onnx.ModelProto:
    size = len(layers[0])
    constants = {f"p{index}": layer for index, layer in enumerate(layers)}
    constants |= {"joints": np.tile(np.eye(size, 6, dtype=np.float32), CHUNK)}
    constants |= {"shape": np.array([1, CHUNK, 6])}
    nodes = []
    last = "state"
    for index in range(0, len(layers), 2):
        nodes.append(helper.make_node("Gemm", [last, f"p{index}", f"p{index + 1}"], [f"s{index}"]))
        if index < len(layers) - 2:
            nodes.append(helper.make_node("Relu", [f"s{index}"], [last := f"h{index}"]))
    nodes.append(helper.make_node("Gemm", ["state", "joints", f"s{index}"], ["flat"]))
    nodes.append(helper.make_node("Reshape", ["flat", "shape"], ["action"]))
    graph = helper.make_graph(
        nodes,
        "pick_and_place",
        [helper.make_tensor_value_info("state", onnx.TensorProto.FLOAT, [1, size])],
        [helper.make_tensor_value_info("action", onnx.TensorProto.FLOAT, [1, CHUNK, 6])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main(dataset: str, folder: str, steps: int = 20_000) -> None:
    network = as_onnx(fit(*load(Path(dataset)), steps))
    Path(folder).mkdir(parents=True, exist_ok=True)
    onnx.save(network, Path(folder, "policy.onnx"))
    Path(folder, "policy.yaml").write_text(MANIFEST)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))

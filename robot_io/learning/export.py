"""Writes an actor as a packed ONNX policy."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from robot_io.files.atomic import draft_folder, write_whole
from robot_io.files.yaml_file import Document
from robot_io.learning.networks import Actor
from robot_io.learning.problem import INPUT, OUTPUT, Problem
from robot_io.policy.packing import pack
from robot_io.policy.policy import Policy


def export(actor: Actor, problem: Problem, path: Path) -> None:
    with draft_folder(path.parent, "network") as folder:
        write_whole(folder / "network.onnx", _network(actor, problem.outputs))
        document = Document(folder / path.name, {**problem.manifest, "model": "network.onnx"})
        policy = Policy(document, problem.station)
        try:
            pack(policy, path)
        finally:
            policy.engine.close()


def _network(actor: Actor, outputs: int) -> bytes:
    """The outputs beyond the actor's own are zero, for the devices that are held still."""
    *hidden, (weights, bias) = actor.layers
    joints = len(bias) // 2
    held = (0, outputs - joints)
    last = np.pad(weights[:, :joints], ((0, 0), held)), np.pad(bias[:joints], held)
    steps = [("Sub", [actor.mean]), ("MatMul", [actor.projection])]
    for layer in hidden:
        steps += [("Gemm", list(layer)), ("Elu", [])]
    steps += [("Gemm", list(last)), ("Tanh", [])]
    names = [INPUT, *(f"step_{index}" for index in range(1, len(steps))), OUTPUT]
    nodes = []
    constants = []
    for index, (kind, arrays) in enumerate(steps):
        own = [
            numpy_helper.from_array(np.asarray(array, np.float32), f"constant_{index}_{number}")
            for number, array in enumerate(arrays)
        ]
        constants += own
        given = [names[index], *(constant.name for constant in own)]
        nodes.append(helper.make_node(kind, given, [names[index + 1]]))
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, len(actor.mean)])],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [1, outputs])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()

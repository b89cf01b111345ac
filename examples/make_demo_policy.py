"""Writes the built-in policy so101_demo, which picks up the cube, shows it, and puts it back.

Nothing is trained. Inverse kinematics gives a row of poses; the network blends them by the phase
of a 12 s cycle, and steps toward the result from the measured joints. It needs `pip install onnx`.

    python examples/make_demo_policy.py config/policies/so101_demo.onnx
"""

import sys
from pathlib import Path

import mujoco
import numpy as np
import onnx
from onnx import helper, numpy_helper

MODEL = Path(__file__).resolve().parents[1] / "config/models/so101.xml"
HOME = [0, -0.6, 0.4, 1.2, 0, 0.6]
OPEN = 0.6
SHUT = 0.0
GRASP_POINT = np.array([0.011, 0, -0.092])  # between the fingers, in gripper_link
STIFFNESS = 6.0  # of the servos, in N m/rad
KNOTS = 96
LONGEST_STEP = 0.4


def reach(model: mujoco.MjModel, x: float, y: float, z: float, jaw: float) -> np.ndarray:
    """The goals that put the grasp point there, with the fingers pointing down."""
    data = mujoco.MjData(model)
    hand = model.body("gripper_link").id
    data.qpos[:] = HOME
    linear = np.zeros((3, 6))
    angular = np.zeros((3, 6))
    for _ in range(200):
        mujoco.mj_forward(model, data)
        rotation = data.xmat[hand].reshape(3, 3)
        point = data.xpos[hand] + rotation @ GRASP_POINT
        mujoco.mj_jac(model, data, linear, angular, point, hand)
        error = np.concatenate([[x, y, z] - point, 0.1 * np.cross(rotation[:, 2], [0, 0, 1])])
        jacobian = np.vstack([linear, 0.1 * angular])[:, :4]
        data.qpos[:4] += 0.3 * np.linalg.lstsq(jacobian, error, rcond=None)[0]
    sag = data.qfrc_bias[:5] / STIFFNESS
    return np.append(data.qpos[:5] + sag, jaw)


def poses_over_the_cycle() -> np.ndarray:
    model = mujoco.MjModel.from_xml_path(str(MODEL))
    plan = {
        0.0: HOME,
        0.3: HOME,
        1.4: reach(model, 0.22, 0, 0.07, OPEN),
        2.4: reach(model, 0.22, 0, 0.018, OPEN),
        2.7: reach(model, 0.22, 0, 0.018, OPEN),
        3.4: reach(model, 0.22, 0, 0.018, SHUT),
        3.7: reach(model, 0.22, 0, 0.018, SHUT),
        4.6: reach(model, 0.22, 0, 0.08, SHUT),
        5.6: reach(model, 0.19, 0.1, 0.08, SHUT),
        7.0: reach(model, 0.19, -0.1, 0.08, SHUT),
        8.0: reach(model, 0.22, 0, 0.08, SHUT),
        9.0: reach(model, 0.22, 0, 0.019, SHUT),
        9.3: reach(model, 0.22, 0, 0.019, SHUT),
        9.9: reach(model, 0.22, 0, 0.019, OPEN),
        10.7: reach(model, 0.22, 0, 0.07, OPEN),
        11.7: HOME,
        12.0: HOME,
    }
    times = np.arange(KNOTS) * 12 / KNOTS
    return np.array(
        [np.interp(times, list(plan), joint) for joint in np.array([*plan.values()]).T]
    ).T


def network() -> onnx.ModelProto:
    angles = np.arange(KNOTS) * 2 * np.pi / KNOTS
    weights = {
        "knots": (KNOTS / (2 * np.pi)) ** 2 * np.array([np.cos(angles), np.sin(angles)]),
        "poses": poses_over_the_cycle(),
        "low": np.array(-LONGEST_STEP),
        "high": np.array(LONGEST_STEP),
    }
    nodes = [
        helper.make_node("MatMul", ["phase", "knots"], ["nearness"]),
        helper.make_node("Softmax", ["nearness"], ["blend"]),
        helper.make_node("MatMul", ["blend", "poses"], ["goal"]),
        helper.make_node("Sub", ["goal", "joints"], ["error"]),
        helper.make_node("Clip", ["error", "low", "high"], ["step"]),
        helper.make_node("Add", ["joints", "step"], ["action"]),
    ]

    def tensor(name: str, size: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])

    constants = [numpy_helper.from_array(v.astype(np.float32), name) for name, v in weights.items()]
    inputs = [tensor("phase", 2), tensor("joints", 6)]
    outputs = [tensor("action", 6)]
    graph = helper.make_graph(nodes, "so101_demo", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    onnx.save(network(), sys.argv[1] if len(sys.argv) > 1 else "so101_demo.onnx")

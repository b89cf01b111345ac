"""Learns the effort that the fitted model still misses: one small network for each joint."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from robot_io.hal.dynamics import RESIDUAL_INPUTS
from robot_io.sim2real.sysid.fitting import NAMES, Fit
from robot_io.sim2real.sysid.refining import Networks, refine
from robot_io.sim2real.twin.motion import Motion, Motors
from robot_io.sim2real.twin.rollouts import Rollouts

_HIDDEN = 12
_DECAY = 1e-3
_MOST_SAMPLES = 4000
_MOST_IN_ALL = 32_000
_ITERATIONS = 150
_AT_REST = 0.03  # of the joint's usual speed
_STEPS = 12  # along the range of positions that was seen
_SPEEDS = (0.15, 0.4, 1, 3)  # of the joint's usual speed
_FIXED = _STEPS + len(_SPEEDS) + 3
_SHAPES = ((len(RESIDUAL_INPUTS), _HIDDEN), (1, _HIDDEN), (_HIDDEN, 1))


def learn_residual(motions: Sequence[Motion], motors: Motors, fit: Fit) -> bytes:
    """As ONNX, from samples with torque on and no contact: those are MuJoCo's to explain."""
    inputs, missing = (
        np.concatenate(parts)
        for parts in zip(*(_examples(motion, motors, fit) for motion in motions), strict=True)
    )
    usable = np.concatenate([motion.usable for motion in motions])
    usable &= np.concatenate([m.track.in_force(m.times)[:, 2:4].any(axis=1) for m in motions])
    usable &= np.isfinite(fit.deviations).any(axis=0)
    most = min(_MOST_SAMPLES, _MOST_IN_ALL // len(usable.T))
    each = [_start(inputs[u, joint], missing[u, joint], most) for joint, u in enumerate(usable.T)]
    *layers, scales = (np.array(layer, np.float32) for layer in zip(*each, strict=True))
    return _export(*refine(Networks(*layers), scales, Rollouts(motions, motors), fit))


def _start(inputs: np.ndarray, missing: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """One joint's layers before they are refined, and the scale of each output weight."""
    if len(missing) < 10 * _HIDDEN or not missing.any():
        units = _HIDDEN + _FIXED
        first = np.zeros((len(RESIDUAL_INPUTS), units))
        return first, np.zeros((1, units)), np.zeros((units, 1)), np.ones(units)
    stride = len(missing) // most + 1
    first, bias, second = _train(inputs[::stride], missing[::stride])
    more_first, more_bias = _fixed_units(inputs)
    second = np.vstack([second, np.zeros((_FIXED, 1))])
    scales = np.maximum(np.abs(second[:, 0]), np.abs(missing).mean())
    return np.hstack([first, more_first]), np.hstack([bias, more_bias]), second, scales


def _fixed_units(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Units of one input each, for any curve of the position, any of the speed, and the loads."""
    low, high = np.quantile(inputs[:, 0], (0.02, 0.98))
    mean = inputs.mean(axis=0)
    spread = inputs.std(axis=0)
    units = [(0, at, (high - low) / (_STEPS - 1)) for at in np.linspace(low, high, _STEPS)]
    units += [(1, 0, share * spread[1]) for share in _SPEEDS]
    units += [(load, mean[load], 3 * spread[load]) for load in (2, 3)]
    first = np.zeros((len(RESIDUAL_INPUTS), _FIXED))
    bias = np.ones((1, _FIXED))  # the last is a constant
    for unit, (index, centre, width) in enumerate(units):
        if width > 1e-4:
            first[index, unit] = 1 / width
            bias[0, unit] = -centre / width
    return first, bias


def _examples(motion: Motion, motors: Motors, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs, and inverse dynamics less what the fitted motor gave."""
    of = dict(zip(NAMES, fit.values, strict=True))
    velocity = motion.velocity + motion.acceleration * motors.step / 2  # damping is implicit
    # The smoothed motion answers to the mean of a stepped command, not to its newest value.
    spread = np.linspace(-0.95, 0.95, 20) * (motion.times[1] - motion.times[0]) + motors.step / 2
    drives = sum(motors.drive(motion, motion.times - fit.delay + shift) for shift in spread)
    pull, lead, effort, kp, kd, replaced = np.divide(drives, len(spread))
    motor = of["kp_scale"] * (pull - kp * motion.position) + effort
    motor += of["kd_scale"] * (lead - kd * velocity)
    motor = np.clip(motor, -of["saturation"] * motion.supply, of["saturation"] * motion.supply)
    damping = np.maximum(of["damping"] - replaced * of["kd_scale"], 0) + motors.mimic_damping
    damping += of["back_emf"] * (kp != 0)
    needed = motion.rigid + (of["armature"] + motors.mimic_armature) * motion.acceleration
    # Each new setpoint is a jolt, which the smoothed acceleration lacks. Left in, the jolts would
    # teach the network to cancel the motor.
    missing = needed + motion.blurred(damping * velocity - motor)
    motor = motor + motion.support
    grip = of["friction"] + of["load_friction"] * np.abs(motor + motion.bias)
    grip += motors.mimic_friction
    # At rest, friction gives whatever is needed, up to its limit.
    moving = np.abs(velocity) > _AT_REST * np.abs(velocity).mean(axis=0) + 1e-4
    missing += np.where(moving, grip * np.sign(velocity), np.clip(-missing, -grip, grip))
    return np.stack([motion.position, velocity, motor, motion.bias], axis=2), missing


def _train(inputs: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, ...]:
    """One joint's layers, by inverse dynamics."""
    mean = inputs.mean(axis=0)
    spread = inputs.std(axis=0)
    size = np.abs(missing).mean()
    spread[spread < 1e-4] = np.inf  # what never varied can't be learned from
    inputs = ((inputs - mean) / spread).astype(np.float32)  # which is far quicker
    wanted = (missing[:, None] / size).astype(np.float32)
    ends = np.cumsum([rows * columns for rows, columns in _SHAPES])

    def unpack(point: np.ndarray) -> list[np.ndarray]:
        return [p.reshape(s) for p, s in zip(np.split(point, ends[:-1]), _SHAPES, strict=True)]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        first, bias, second = unpack(point.astype(np.float32))
        hidden = np.tanh(inputs @ first + bias)
        error = hidden @ second - wanted
        softened = np.sqrt(error**2 + 1)  # differentiating a position twice makes outliers
        slope = error / softened / len(error)
        back = slope @ second.T * (1 - hidden**2)
        gradient = np.r_[(inputs.T @ back).ravel(), back.sum(axis=0), (hidden.T @ slope).ravel()]
        cost = softened.mean(dtype=float) + _DECAY * point @ point
        return cost, gradient + 2 * _DECAY * point

    start = np.random.default_rng(0).normal(0, 0.4, ends[-1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    first, bias, second = unpack(found.x)
    return first / spread[:, None], bias - (mean / spread) @ first, second * size


def _export(first: np.ndarray, bias: np.ndarray, second: np.ndarray) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    joints = len(first)
    constants = {"first": first, "bias": bias, "second": second}
    constants |= {"rows": np.array([joints, 1, -1]), "flat": np.array([joints])}
    steps = [("Reshape", "rows"), ("MatMul", "first"), ("Add", "bias"), ("Tanh",)]
    steps += [("MatMul", "second"), ("Reshape", "flat")]
    names = ["state", *(f"step_{index}" for index in range(1, len(steps))), "effort"]
    graph = helper.make_graph(
        [
            helper.make_node(kind, [names[at], *more], [names[at + 1]])
            for at, (kind, *more) in enumerate(steps)
        ],
        "residual",
        [helper.make_tensor_value_info("state", TensorProto.FLOAT, first.shape[:2])],
        [helper.make_tensor_value_info("effort", TensorProto.FLOAT, [joints])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()

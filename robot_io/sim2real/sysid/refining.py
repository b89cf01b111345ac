"""Fits the residual's output weights to simulated positions, each joint by itself.

Inverse dynamics alone can mislead. A light joint's motor gives just what friction takes, so a
network can explain the missing effort by cancelling the motor, and the joint then drifts away.
"""

from typing import NamedTuple

import numpy as np

from robot_io.sim2real.sysid.fitting import NAMES, Fit, error_weights
from robot_io.sim2real.twin.rollouts import Residual, Rollouts

_ROUNDS = 5
_NUDGE = 0.02  # of a weight's scale
_DAMPINGS = np.array([0, 1e-3, 3e-2, 1.0])  # Levenberg's, all tried at once
_CLEARLY_LESS = 0.8  # of the fit's own error: less of a gain may be the rollouts' own error


class Networks(NamedTuple):
    """For each joint, effort = tanh(inputs @ first + bias) @ second. No input can make it large."""

    first: np.ndarray
    """(joints, inputs, units)"""
    bias: np.ndarray
    """(joints, 1, units)"""
    second: np.ndarray
    """(joints, units, 1)"""

    def hidden(self, inputs: np.ndarray) -> np.ndarray:
        """From (inputs, ..., joints) to (joints, all the rest, units)."""
        rows = inputs.reshape(len(inputs), -1, len(self.first)).T.astype(np.float32, order="C")
        return np.tanh(rows @ self.first + self.bias)


def refine(networks: Networks, scales: np.ndarray, rollouts: Rollouts, fit: Fit) -> Networks:
    """By Gauss-Newton. `scales` (joints, units) say how large each weight may be expected to be."""
    joints = np.arange(len(scales))
    identity = np.eye(scales.shape[1])

    def values(sets: int) -> dict[str, np.ndarray]:
        return {n: np.tile(row, (sets, 1)) for n, row in zip(NAMES, fit.values, strict=True)}

    def errors(sets: int, residual: Residual) -> np.ndarray:
        with np.errstate(all="ignore"):
            return rollouts.run(values(sets), np.full(sets, fit.delay), residual)[0]

    def errors_of(points: np.ndarray) -> np.ndarray:
        return errors(len(points), _each_of(networks, points * scales))

    with np.errstate(all="ignore"):
        rollouts.leave_out_upsets(values(1), fit.delay)
    starts = np.array([np.zeros_like(scales), networks.second[..., 0] / scales])
    squares = (errors_of(starts) ** 2).sum(axis=(0, 2))
    without = squares[0]
    point = starts[squares.argmin(axis=0), joints]
    for _ in range(_ROUNDS):
        runs = errors(len(identity) + 1, _nudged(networks, point * scales, _NUDGE * scales))
        weights = error_weights(runs[:, 0], rollouts)
        runs = np.transpose(runs * weights, (3, 1, 0, 2)).reshape(len(joints), runs.shape[1], -1)
        slopes = (runs[:, 1:] - runs[:, :1]) / _NUDGE
        curvature = slopes @ slopes.swapaxes(1, 2) + identity
        gradient = slopes @ runs[:, 0, :, None] + point[..., None]
        damped = curvature * (1 + _DAMPINGS[:, None, None, None] * identity)
        tried = np.array([point, *(point - np.linalg.solve(damped, gradient[None])[..., 0])])
        squares = (errors_of(tried) ** 2).sum(axis=(0, 2))
        best = (squares * weights**2 + (tried**2).sum(axis=2)).argmin(axis=0)
        point = tried[best, joints]
        helps = squares[best, joints] < _CLEARLY_LESS**2 * without
    second = point * scales * helps[:, None]
    return networks._replace(second=second[..., None].astype(np.float32))


def _each_of(networks: Networks, weights: np.ndarray) -> Residual:
    """Each set has its own output weights. They are (sets, joints, units)."""
    second = weights.swapaxes(0, 1)[..., None].astype(np.float32)

    def residual(inputs: np.ndarray) -> np.ndarray:
        hidden = networks.hidden(inputs).reshape(len(second), *inputs.shape[1:3], -1)
        return (hidden @ second)[..., 0].transpose(1, 2, 0)

    return residual


def _nudged(networks: Networks, weights: np.ndarray, nudges: np.ndarray) -> Residual:
    """The first set has `weights`, and each other has one of them nudged.

    Those stay near the first, so the network is only linearised for them.
    """
    second = weights[..., None].astype(np.float32)
    through = networks.first.swapaxes(1, 2) * second

    def residual(inputs: np.ndarray) -> np.ndarray:
        hidden = networks.hidden(inputs[:, 0])
        slopes = ((1 - hidden**2) @ through).T
        efforts = np.einsum("iswj,iwj->swj", inputs, np.ascontiguousarray(slopes, float))
        efforts += (hidden @ second)[..., 0].T - efforts[0]
        efforts[1:] += (hidden * nudges[:, None]).T
        return efforts

    return residual

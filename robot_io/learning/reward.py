"""The reward for a task's checks: a smooth function of the quantities, in JAX."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from robot_io.learning.problem import Approach, Problem
from robot_io.learning.quantities import is_length, kind_of
from robot_io.sim2real.evaluation.task import Check

_INSIDE = 1.5  # scales: how far within a check's bounds the cost ends
_LEAST_SCALE = 1e-3
_APPROACH = 0.5
_CLEAR = 2.8  # radii from an object's centre, at which a tool passes it
_PUSH_HEIGHT = 0.15  # radii over its centre; fingertips end a little beyond the tool's point
_TOP = 1.15  # radii
_ON_TOP = 2.5
_POSTURE = 0.1  # for each square radian from the start; it settles joints that no check does
_ACTION = 0.1
_STOPPING = 0.25
BREACH = 0.5


class Aim(NamedTuple):
    """A check costs nothing from `low` to `high`, and the more the more scales it is outside."""

    low: float
    high: float
    scale: float


def aim_for(check: Check, is_failure: bool, start: float) -> Aim:
    """`start` is its usual value when an episode begins."""
    entry = check.entry
    low = -math.inf if entry.above is None else entry.above
    high = math.inf if entry.below is None else entry.below
    if entry.negated != is_failure:  # it is to stay outside, on the nearer side
        is_under = high == math.inf or (low > -math.inf and start < (low + high) / 2)
        low, high = (-math.inf, low) if is_under else (high, math.inf)
    if high - low < math.inf:
        scale = (high - low) / 4
    else:
        bound = high if high < math.inf else low
        scale = abs(start - bound) / (3 if is_failure else 10)
        if is_length(check) and bound == high and not is_failure:
            scale = high / 2
        scale = max(scale, min(_LEAST_SCALE, abs(bound) / 10 or _LEAST_SCALE))
    return Aim(low + _INSIDE * scale, high - _INSIDE * scale, scale)


class Reward:
    """Call it with the quantities after a step, and with that step's action."""

    def __init__(self, problem: Problem, starts: np.ndarray) -> None:
        """`starts` has the quantities at the beginnings of some episodes."""
        self._problem = problem
        self._posture = starts[:, problem.joints].mean(axis=0)
        self._aims = {}
        for check, place in problem.checks.items():
            values = starts[:, place]
            usual = np.linalg.norm(values, axis=1).mean() if is_length(check) else values.mean()
            self._aims[check] = aim_for(check, check in problem.task.failure, float(usual))

    def __call__(self, truth: jax.Array, action: jax.Array) -> jax.Array:
        problem = self._problem
        costs = {check: self._check_cost(check, truth) for check in self._aims}
        stops = [check for check in problem.task.success if self._asks_for_rest(check)]
        total = sum((cost for check, cost in costs.items() if check not in stops), jnp.zeros(()))
        # To be rewarded for rest on the way would keep it from setting out.
        arrived = jax.lax.stop_gradient(jnp.exp(-2 * total))
        total += _STOPPING * arrived * sum(costs[check] for check in stops)
        for approach in problem.approaches:
            unmet = 1 - jnp.exp(-2 * costs[approach.check])
            total += _APPROACH * unmet * self._approach_cost(approach, truth)
        posture = (truth[..., problem.joints] - self._posture) / problem.per_radian
        return -(total + _POSTURE * (posture**2).sum(-1) + _ACTION * (action**2).sum(-1))

    def _asks_for_rest(self, check: Check) -> bool:
        return kind_of(check) == "speed" and check in self._aims and self._aims[check].low < 0

    def _check_cost(self, check: Check, truth: jax.Array) -> jax.Array:
        aim = self._aims[check]
        values = truth[..., self._problem.checks[check]]
        value = _length(values) if is_length(check) else values[..., 0]
        outside = jnp.maximum(aim.low - value, 0) + jnp.maximum(value - aim.high, 0)
        return _cost(outside / aim.scale)

    def _approach_cost(self, approach: Approach, truth: jax.Array) -> jax.Array:
        """Without touch an object gives no gradient, so the tool is drawn to it.

        To push it to a place, the tool is drawn down beside it, round to its far side, and only
        then in. Lengths are in radii of the object.
        """
        away = (truth[..., approach.tool] - truth[..., approach.centre]) / approach.radius
        if not approach.sign:
            return _cost(_length(away))
        behind = approach.sign * truth[..., self._problem.checks[approach.check]][..., :2]
        # That side swings fast near the goal, which must not put the policy off arriving.
        behind = jax.lax.stop_gradient(behind)
        apart = _length(away[..., :2])
        turn = _length(away[..., :2] / apart[..., None] - behind / _length(behind)[..., None])
        height = away[..., 2]
        may_touch = jax.nn.sigmoid(6 * (0.85 - height)) * jnp.exp(-((turn / 1.1) ** 4))
        way_in = jnp.abs(apart - 1) + 2 * (1 - may_touch) * jax.nn.relu(_CLEAR - apart)
        errors = jnp.stack([way_in, 2 * turn, 1.5 * (height - _PUSH_HEIGHT)], axis=-1)
        on_top = jax.nn.relu(1 - apart / 2.2) * jnp.exp(-(((height - _TOP) / 0.6) ** 2))
        return _cost(2 * _length(errors)) + _ON_TOP * on_top


def _length(vector: jax.Array) -> jax.Array:
    return jnp.sqrt((vector**2).sum(-1) + 1e-10)


def _cost(error: jax.Array) -> jax.Array:
    """Quadratic nearby, and like a square root far off, so that the last millimetres count."""
    return (1 + error**2) ** 0.25 - 1

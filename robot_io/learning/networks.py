"""The policy's and the critics' networks, as plain arrays and pure functions."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from robot_io.learning.problem import Problem

HIDDEN = (128, 128)
Layers = list[tuple[Any, Any]]
"""The weights and the bias of each."""

_LOG_DEVIATION = (-4.0, 0.0)


class Actor(NamedTuple):
    """Its first layer is given `(observation - mean) @ projection`."""

    mean: Any
    projection: Any
    layers: Layers


def inputs(actor: Actor, observation: Any) -> jax.Array:
    return (observation - actor.mean) @ actor.projection


def features(actor: Actor, observation: Any) -> jax.Array:
    """The last hidden layer, for an observation as the policy runner gives it."""
    return _hidden(actor.layers, inputs(actor, observation))


def distribution(actor: Actor, observation: Any) -> tuple[jax.Array, jax.Array]:
    """The mean and the log of the deviation of a Gaussian, whose tanh is the action."""
    weights, bias = actor.layers[-1]
    mean, spread = jnp.split(features(actor, observation) @ weights + bias, 2, axis=-1)
    least, most = _LOG_DEVIATION
    return mean, least + (most - least) * jax.nn.sigmoid(spread + 1)


def act(actor: Actor, observation: Any) -> jax.Array:
    """The action that the exported policy takes."""
    return jnp.tanh(distribution(actor, observation)[0])


def evaluate(layers: Layers, values: jax.Array) -> jax.Array:
    weights, bias = layers[-1]
    return _hidden(layers, values) @ weights + bias


def new_layers(random: np.random.Generator, sizes: Sequence[int]) -> Layers:
    """Its outputs start near zero."""
    layers: Layers = []
    for given, made in itertools.pairwise(sizes):
        gain = 0.01 if len(layers) == len(sizes) - 2 else 1.0
        weights = random.normal(0, gain / np.sqrt(given), (given, made))
        layers.append((weights.astype(np.float32), np.zeros(made, np.float32)))
    return layers


def new_actor(random: np.random.Generator, problem: Problem, starts: np.ndarray) -> Actor:
    """`starts` has the observations at the beginnings of some episodes.

    Besides the observation, the network is given the way from the first place to each other one.
    """
    joints = len(problem.step)
    tool = problem.home.pose(problem.devices[0].name)[0]
    model = problem.model
    base = problem.home.data.xpos[model.body_rootid[model.dof_bodyid[problem.robot_dofs[0]]]]
    length = max(float(np.linalg.norm(tool - base)), 0.2) / 5
    scales = np.ones(starts.shape[1])
    scales[problem.joints] = 0.5 * problem.per_radian
    scales[problem.sensed : problem.sensed + joints] = 0.2 * problem.per_radian
    for place in problem.positions:
        scales[place] = length
    identity = np.eye(len(scales))
    columns = [identity / scales]
    for place in problem.positions[1:]:
        columns.append((identity[:, place] - identity[:, problem.positions[0]]) / (length / 2))
    projection = np.hstack(columns).astype(np.float32)
    layers = new_layers(random, (projection.shape[1], *HIDDEN, 2 * joints))
    return Actor(starts.mean(axis=0).astype(np.float32), projection, layers)


def _hidden(layers: Layers, values: jax.Array) -> jax.Array:
    for weights, bias in layers[:-1]:
        values = jax.nn.elu(values @ weights + bias)
    return values

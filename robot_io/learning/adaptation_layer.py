"""Fits an input layer for the real robot, so that a frozen actor's features are as in the twin.

A layer that both sides shared could not tell a biased reading from a true one. It could only align
them by ignoring the sensor.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.spatial.distance import pdist

from robot_io.learning.networks import Actor, Layers, evaluate, features, new_layers

_STEPS = 1500
_BATCH = 128
_WIDTHS = (0.125, 0.25, 0.5, 1.0)  # of the kernels, in median distances
_LEARNING_RATE = 0.01
_CRITIC_RATE = 0.001
_CRITIC_SIZE = 64
_STIFFNESS = {"mmd": 0.003, "coral": 0.003, "dann": 0.1}
"""It keeps the gain at 1 where the recordings don't tell. There, a critic would chase it away."""
_STILL = 0.01  # the spread of an input that does not vary, as the actor scales it


class Layer(NamedTuple):
    """It adds `offset + x @ gain` to x, which is an input as the actor scales it."""

    offset: Any
    gain: Any


def mmd(real: jax.Array, twin: jax.Array) -> jax.Array:
    """Squared, for features whose median distance is 1."""

    def mean_kernel(first: jax.Array, second: jax.Array) -> jax.Array:
        apart = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
        return jnp.mean(jnp.stack([jnp.exp(-apart / (2 * width**2)) for width in _WIDTHS]))

    return mean_kernel(real, real) + mean_kernel(twin, twin) - 2 * mean_kernel(real, twin)


def coral(real: jax.Array, twin: jax.Array) -> jax.Array:
    """With the distance of the means, since covariances are blind to an offset."""
    covariances = jnp.cov(real, rowvar=False) - jnp.cov(twin, rowvar=False)
    return jnp.sum(covariances**2) + jnp.sum((real.mean(0) - twin.mean(0)) ** 2)


def dann(critic: Layers, real: jax.Array, twin: jax.Array) -> jax.Array:
    """The critic learns to tell the sides apart. What made `real` gets its gradient reversed."""
    reversed_real = 2 * jax.lax.stop_gradient(real) - real
    size = np.sqrt(real.shape[1])  # so that each feature is near 1
    wrong = -evaluate(critic, size * reversed_real), evaluate(critic, size * twin)
    return jnp.mean(jax.nn.softplus(jnp.stack(wrong)))


_LOSSES: dict[str, Callable[[Layers, jax.Array, jax.Array], jax.Array]] = {
    "mmd": lambda critic, real, twin: mmd(real, twin),
    "coral": lambda critic, real, twin: coral(real, twin),
    "dann": dann,
}


def fit(
    actor: Actor,
    real: np.ndarray,
    twin: np.ndarray,
    sensors: Sequence[slice],
    method: str,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and an offset, for `observation @ matrix + offset`.

    Only the values in `sensors` change, and each only by those of its own sensor. Or the layer
    could make up a sensor's values from the commands, and the policy would be blind.
    """
    size = real.shape[1]
    mask = np.zeros((size, size), np.float32)
    for sensor in sensors:
        mask[sensor, sensor] = 1
    centre = real.mean(axis=0)
    scale = 1 / np.linalg.norm(actor.projection, axis=1)
    has_offset = mask.diagonal().copy()
    # A gain would hide noise by shrinking it, and blind the policy once that input does vary.
    is_only_noise = (twin.std(axis=0) < _STILL * scale) & (real.std(axis=0) >= _STILL * scale)
    mask[is_only_noise] = 0
    random = np.random.default_rng(seed)
    wanted = np.asarray(features(actor, twin))
    middle = wanted.mean(axis=0)
    distances = pdist(np.vstack([wanted, features(actor, real)])[:: len(real) // 250 + 1])
    width = max(float(np.median(distances)), 1e-6)

    def affine(layer: Layer) -> tuple[jax.Array, jax.Array]:
        change = mask * layer.gain * scale / scale[:, None]
        return np.eye(size) + change, has_offset * layer.offset * scale - centre @ change

    def loss(learned: tuple[Layer, Layers], seen: jax.Array, simulated: jax.Array) -> jax.Array:
        layer, critic = learned
        matrix, offset = affine(layer)
        sides = features(actor, seen @ matrix + offset), simulated
        apart = _LOSSES[method](critic, *((side - middle) / width for side in sides))
        return apart + _STIFFNESS[method] * jnp.sum(layer.gain**2)

    rates = {"layer": optax.cosine_decay_schedule(_LEARNING_RATE, _STEPS), "critic": _CRITIC_RATE}
    adams = {name: optax.adam(rate, b1=0.5) for name, rate in rates.items()}
    optimiser = optax.multi_transform(adams, ("layer", "critic"))

    def step(carried: Any, rows: jax.Array) -> tuple[Any, None]:
        learned, state = carried
        slopes = jax.grad(loss)(learned, jnp.asarray(real)[rows], jnp.asarray(wanted)[rows])
        changes, state = optimiser.update(slopes, state)
        return (optax.apply_updates(learned, changes), state), None

    critic = new_layers(random, (wanted.shape[1], _CRITIC_SIZE, 1))
    first = Layer(jnp.zeros(size), jnp.zeros((size, size))), critic
    batches = jnp.asarray(random.integers(len(real), size=(_STEPS, _BATCH)))
    ((layer, _), _), _ = jax.lax.scan(step, (first, optimiser.init(first)), batches)
    matrix, offset = affine(layer)
    return np.asarray(matrix, float), np.asarray(offset, float)


def behind(actor: Actor, matrix: np.ndarray, offset: np.ndarray) -> Actor:
    """The actor with that layer folded into its own scaling."""
    mean = np.linalg.solve(matrix.T, actor.mean - offset)
    projection = matrix @ actor.projection
    return actor._replace(mean=mean.astype(np.float32), projection=projection.astype(np.float32))

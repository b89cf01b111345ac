"""SAPO (Xing, Luk and Oh, 2025): reward, entropy and value, ascended through the dynamics.

A window of an episode comes with its derivatives. The policy is rolled out in that linear model, so
for the policy that made the window, the gradient is the one through the simulator. Simulating costs
far more than learning, so recent windows are used again, as long as the policy stays near them.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from robot_io.learning import networks
from robot_io.learning.networks import Actor, Layers
from robot_io.learning.reward import BREACH, Reward

DISCOUNT = 0.9
_TRACE = 0.9  # the λ of TD(λ)
_VALUE_SCALE = 1 / (1 - DISCOUNT)
_FIRST_TEMPERATURE = 0.02
_ENTROPY = -0.5  # the aim, for each joint
_TRUST = 1.0  # units of deviation, at which a linear model counts for 1/e
_AVERAGING = 0.03
_SLOWING = 500  # updates, after which the rates fall as their root


class Window(NamedTuple):
    """Some steps of one episode. The first four have one more row, for the tick after the last."""

    observation: Any
    truth: Any
    observation_slope: Any
    truth_slope: Any
    transition: Any
    action: Any
    noise: Any
    """Standard normal, or zero in an episode that does not explore."""
    breaches: Any


class Weights(NamedTuple):
    """What is learned."""

    actor: Layers
    critics: list[Layers]
    log_temperature: Any


class State(NamedTuple):
    """All that the learner keeps from one update to the next."""

    weights: Weights
    optimiser: Any
    average: Actor
    """The actor of the latest updates, which is steadier. It is the one that is tried and kept."""
    updates: Any


class Sapo:
    """The updates, compiled for one problem."""

    def __init__(self, reward: Reward) -> None:
        self._reward = reward
        self._optimisers = (
            optax.chain(optax.clip_by_global_norm(1.0), _actor_optimiser()),
            optax.chain(optax.clip_by_global_norm(1.0), _adam(2e-3)),
            optax.adam(0.01),
        )
        self.update = jax.jit(self._update)
        self.actions = jax.jit(self._actions)

    def start(self, actor: Actor, random: np.random.Generator) -> State:
        sizes = (actor.projection.shape[1], *networks.HIDDEN, 1)
        critics = [networks.new_layers(random, sizes) for _ in range(2)]
        weights = Weights(actor.layers, critics, np.float32(math.log(_FIRST_TEMPERATURE)))

        def optimisers(weights: Weights) -> list[Any]:
            return [each.init(part) for each, part in zip(self._optimisers, weights, strict=True)]

        return jax.device_put(State(weights, jax.jit(optimisers)(weights), actor, np.int32(0)))

    @staticmethod
    def _actions(state: State, observations: jax.Array, noise: jax.Array) -> jax.Array:
        actor = state.average._replace(layers=state.weights.actor)
        mean, log_deviation = networks.distribution(actor, observations)
        explored = jnp.tanh(mean + jnp.exp(log_deviation) * noise)
        explores = noise.any(axis=-1, keepdims=True)
        return jnp.where(explores, explored, networks.act(state.average, observations))

    def _update(self, state: State, windows: Window) -> tuple[State, jax.Array]:
        """Also returns the windows' mean reward."""
        windows = jax.tree.map(lambda array: array.swapaxes(0, 1), windows)
        rewards = self._reward(windows.truth[1:], windows.action) - BREACH * windows.breaches

        def loss(weights: Weights) -> jax.Array:
            fixed = jax.lax.stop_gradient(weights)
            actor = state.average._replace(layers=weights.actor)
            returns, surplus = self._roll_out(actor, fixed, windows)
            surplus = jax.lax.stop_gradient(surplus)
            soft = rewards + jnp.exp(fixed.log_temperature) * surplus
            inputs = networks.inputs(actor, windows.observation)
            misfit = _critic_loss(weights.critics, inputs, soft)
            return -returns + misfit + weights.log_temperature * surplus.mean()

        gradients = jax.grad(loss)(state.weights)
        parts = []
        optimiser = []
        for each, part, gradient, before in zip(
            self._optimisers, state.weights, gradients, state.optimiser, strict=True
        ):
            change, after = each.update(jax.tree.map(jnp.nan_to_num, gradient), before, part)
            parts.append(optax.apply_updates(part, change))
            optimiser.append(after)
        weights = Weights(parts[0], parts[1], jnp.clip(parts[2], -9, 0))
        share = _slowed(_AVERAGING, state.updates)
        layers = optax.incremental_update(weights.actor, state.average.layers, share)
        average = state.average._replace(layers=layers)
        return State(weights, optimiser, average, state.updates + 1), rewards.mean()

    def _roll_out(self, actor: Actor, fixed: Weights, windows: Window) -> tuple[jax.Array, ...]:
        """The mean soft return, and by how much each step's entropy is over its aim."""

        def advance(deviation: jax.Array, step: tuple[Any, ...]) -> tuple[jax.Array, Any]:
            observation, slope, transition, recorded, noise = step
            mean, log_deviation = networks.distribution(
                actor, observation + _times(slope, deviation)
            )
            drawn = mean + jnp.exp(log_deviation) * noise
            action = jnp.tanh(drawn)
            squashing = 2 * (math.log(2) - drawn - jax.nn.softplus(-2 * drawn))
            entropy = log_deviation + 0.5 * math.log(math.tau * math.e) + squashing
            surplus = (entropy - _ENTROPY).sum(-1) * noise.any(axis=-1)
            deviation = _times(transition, jnp.concatenate([deviation, action - recorded], -1))
            deviation = _with_clipped_adjoint(jnp.clip(deviation, -10, 10))
            return deviation, (deviation, action, surplus)

        steps = (
            windows.observation[:-1],
            windows.observation_slope[:-1],
            windows.transition,
            windows.action,
            windows.noise,
        )
        start = jnp.zeros(windows.transition.shape[1:3])
        last, (deviations, actions, surplus) = jax.lax.scan(advance, start, steps)
        truth = windows.truth[1:] + _times(windows.truth_slope[1:], deviations)
        soft = self._reward(truth, actions) + jnp.exp(fixed.log_temperature) * surplus
        observation = windows.observation[-1] + _times(windows.observation_slope[-1], last)
        value = _values(fixed.critics, networks.inputs(actor, observation)).mean(axis=0)
        strayed = jax.lax.cummax((deviations[..., : actions.shape[-1]] ** 2).sum(-1))
        trust = jax.lax.stop_gradient(jnp.exp(-strayed / _TRUST**2))
        discounts = DISCOUNT ** jnp.arange(len(soft))[:, None]
        returns = (discounts * trust * soft).sum(0) + DISCOUNT ** len(soft) * trust[-1] * value
        return returns.mean(), surplus


def _slowed(rate: float, updates: Any) -> jax.Array:
    return rate / jnp.sqrt(1 + updates / _SLOWING)


def _adam(rate: float) -> optax.GradientTransformation:
    return optax.adam(partial(_slowed, rate), 0.8, 0.99)


def _actor_optimiser() -> optax.GradientTransformation:
    """Muon for the hidden layers' weights, and Adam for the rest.

    The inputs are strongly correlated, and Adam is slow to learn from their small differences.
    """
    muon = optax.contrib.muon(partial(_slowed, 0.01), ns_steps=4, beta=0.9)
    labels = [("muon", "adam")] * len(networks.HIDDEN) + [("adam", "adam")]
    return optax.multi_transform({"muon": muon, "adam": _adam(1e-3)}, labels)


def _times(matrices: jax.Array, vectors: jax.Array) -> jax.Array:
    return (matrices * vectors[..., None, :]).sum(-1)


def _values(critics: list[Layers], inputs: jax.Array) -> jax.Array:
    return _VALUE_SCALE * jnp.stack([networks.evaluate(c, inputs)[..., 0] for c in critics])


def _critic_loss(critics: list[Layers], inputs: jax.Array, rewards: jax.Array) -> jax.Array:
    """Against TD(λ) returns, from the lower of the two critics and with no target network."""
    values = _values(critics, inputs)
    lower = jax.lax.stop_gradient(values.min(axis=0))

    def back(later: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        reward, value = step
        target = reward + DISCOUNT * ((1 - _TRACE) * value + _TRACE * later)
        return target, target

    _, targets = jax.lax.scan(back, lower[-1], (rewards, lower[1:]), reverse=True)
    return optax.huber_loss(values[:, :-1], targets[None]).mean()


@jax.custom_vjp
def _with_clipped_adjoint(deviation: jax.Array) -> jax.Array:
    """One knock can give a window a gradient that drowns all others. This holds it to twice their
    median."""
    return deviation


def _clip_adjoint(_: None, adjoint: jax.Array) -> tuple[jax.Array]:
    sizes = jnp.linalg.norm(adjoint, axis=-1, keepdims=True)
    return (adjoint * jnp.minimum(1, 2 * jnp.median(sizes) / (sizes + 1e-12)),)


_with_clipped_adjoint.defvjp(lambda deviation: (deviation, None), _clip_adjoint)

"""Improves commands by the cross-entropy method, which the kinks of contact don't mislead."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from scipy.interpolate import CubicSpline

from robot_io.errors import InputError
from robot_io.twin.inputs import Arrays, Inputs
from robot_io.twin.losses import Loss, value_of
from robot_io.twin.motion import Motion
from robot_io.twin.simulation import BLEW_UP, Rolled, Simulation

_ELITE = 0.2  # the share of the samples that the next are drawn around
_MOST_KNOTS = 100
_MEMORY = 0.6  # of the spread, so that it does not collapse within a few rounds


@dataclass(frozen=True)
class Plan:
    """The best commands that were found."""

    commands: Arrays
    loss: float
    motion: Motion
    rounds: int
    within_limits: bool
    """Whether its positions keep the velocity, acceleration and jerk limits, from rest to rest."""


def plan(
    simulation: Simulation,
    loss: Loss,
    inputs: Inputs,
    until: float,
    spread: float,
    knots: int,
    samples: int,
    rounds: int,
    seed: int,
) -> Plan:
    for name, value, least in (("knots", knots, 1), ("samples", samples, 4), ("rounds", rounds, 1)):
        if not (isinstance(value, Integral) and value >= least):
            raise InputError(f"{name}: give a whole number, {least} or more.")
    if knots > _MOST_KNOTS:
        raise InputError(f"knots: give at most {_MOST_KNOTS}.")
    if not 0 < spread < math.inf:
        raise InputError("spread: give a number above zero.")
    if inputs.is_batch:
        raise InputError("A plan is made for one start and one set of parameters, not a batch.")
    bounds = _bounds(simulation, inputs)
    simulation.require_room(samples, inputs.steps)
    sizes = [len(lower) for lower, _ in bounds.values()]
    curves = _curves(knots, inputs.steps)
    batch = inputs.take([0] * samples)
    random = np.random.default_rng(seed)
    mean = np.zeros((knots, sum(sizes)))
    deviation = np.full(mean.shape, float(spread))
    best = mean
    for done in range(1, rounds + 1):  # noqa: B007
        tried = random.normal(mean, deviation, (samples, *mean.shape))
        tried[:2] = best, mean
        offsets = np.split(curves @ tried, np.cumsum(sizes)[:-1], axis=2)
        varied = {
            key: np.clip(batch.commands[key] + offset, *bounds[key])
            for key, offset in zip(bounds, offsets, strict=True)
        }
        rolled = simulation.roll(replace(batch, commands=batch.commands | varied))
        motions = [rolled.motion.select(index) for index in range(samples)]
        losses = np.array([math.inf if m.failed else value_of(loss, m) for m in motions])
        excess = np.where(np.isfinite(losses), _excess(simulation, rolled), math.inf)
        order = np.lexsort((losses, excess))
        first = order[0]
        if not math.isfinite(losses[first]):
            raise InputError(BLEW_UP if motions[0].failed else f"The loss is {losses[0]}.")
        best = tried[first]
        if losses[first] <= until and not excess[first]:
            break
        elites = tried[order[: max(round(_ELITE * samples), 2)]]
        # Measured from the old mean, the spread stays wide for as long as the search is travelling.
        scatter = np.sqrt(np.mean((elites - mean) ** 2, axis=0))
        deviation = _MEMORY * deviation + (1 - _MEMORY) * scatter
        mean = elites.mean(axis=0)
    commands = {key: np.array(array) for key, array in motions[first].commands.items()}
    return Plan(commands, float(losses[first]), motions[first], done, not excess[first])


def _bounds(simulation: Simulation, inputs: Inputs) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each command that is varied: a device's position, or else its effort."""
    bounds = {}
    for device in simulation.physics.devices:
        limits = device.limits
        if f"{device.name}.position" in inputs.commands:
            bounds[f"{device.name}.position"] = np.array(limits.lower), np.array(limits.upper)
        elif f"{device.name}.effort" in inputs.commands:
            bounds[f"{device.name}.effort"] = -np.array(limits.effort), np.array(limits.effort)
    if not bounds:
        raise InputError("commands: give a first guess at a device's positions or efforts.")
    return bounds


def _curves(knots: int, steps: int) -> np.ndarray:
    """(steps, knots): each knot's share of a smooth offset that starts at zero and ends at rest."""
    values = np.eye(knots + 1)[:, 1:]
    spline = CubicSpline(np.linspace(0, steps, knots + 1), values, bc_type="clamped")
    return spline(np.arange(1, steps + 1))


def _excess(simulation: Simulation, rolled: Rolled) -> np.ndarray:
    """For each world, by what share its positions pass the limits that the filters enforce."""
    physics = simulation.physics
    positions = np.pad(rolled.setpoints.position, ((0, 0), (2, 2), (0, 0)), mode="edge")
    excess = np.zeros(len(positions))
    for device in physics.devices:
        if not physics.station.rules[device.name].smooth:
            continue
        rates = positions[:, :, physics.columns_of(device.name)]
        for limit in (device.limits.velocity, device.limits.acceleration, device.limits.jerk):
            rates = np.diff(rates, axis=1) * physics.rate
            excess = np.maximum(excess, (np.abs(rates) / limit).max(axis=(1, 2)) - 1)
    return excess

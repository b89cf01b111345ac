"""A loss's gradient, by chaining the steps' Jacobians backwards along the true motion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.twin.differences import Differences, Jacobians
from robot_io.twin.inputs import Arrays, Inputs
from robot_io.twin.losses import Loss, slopes_of, value_of
from robot_io.twin.motion import Motion, Probe
from robot_io.twin.servos import Setpoints
from robot_io.twin.simulation import BLEW_UP, SPEED_WEIGHTS, Rolled, Simulation
from robot_io.twin.worlds import Worlds

_PROBES_AT_ONCE = 512
_LARGEST_STATE = 2000
_LINEAR = ("position", "velocity", "effort")


@dataclass(frozen=True)
class Gradient:
    """A loss and its slopes. In a batch, each has the batch's axis first."""

    loss: Any
    start: Arrays
    """By every key that a start can have, whether it was given or not."""
    commands: Arrays
    """By each command that was given, as (steps, size), but for gains."""
    parameters: dict[str, Any]
    """By each parameter that was given."""
    motion: Motion


def differentiate(simulation: Simulation, loss: Loss, inputs: Inputs) -> Gradient:
    if simulation.physics.size > _LARGEST_STATE:
        raise InputError(
            f"This model's state has {simulation.physics.size} numbers, and a gradient takes at "
            f"most {_LARGEST_STATE}. Give its soft bodies fewer vertices, or use `plan`."
        )
    rolled = simulation.roll(inputs)
    if rolled.motion.failed.any():
        raise InputError(BLEW_UP)
    each = [_Adjoint(simulation, inputs, rolled, i).run(loss) for i in range(inputs.count)]
    if not inputs.is_batch:
        return each[0]

    def stacked(part: str) -> Arrays:
        return {k: np.array([getattr(g, part)[k] for g in each]) for k in getattr(each[0], part)}

    losses = np.array([gradient.loss for gradient in each])
    return Gradient(
        losses, stacked("start"), stacked("commands"), stacked("parameters"), rolled.motion
    )


class _Adjoint:
    """The backward pass of one motion of a batch."""

    def __init__(self, simulation: Simulation, inputs: Inputs, rolled: Rolled, world: int) -> None:
        self._simulation = simulation
        self._physics = simulation.physics
        self._inputs = inputs
        self._rolled = rolled
        self._world = world
        self._pushed = simulation.pushed(inputs)

    def run(self, loss: Loss) -> Gradient:
        physics = self._physics
        steps = self._inputs.steps
        depth = self._rolled.depth
        motion = self._rolled.motion.select(self._world)
        value, by_fields, by_commands = self._differentiate_loss(loss, motion)
        by_outputs = np.hstack([np.zeros((steps + 1, 0)), *by_fields.values()])

        by_state = np.zeros(physics.size + physics.model.nv)
        by_setpoint = {field: np.zeros((depth + steps, len(physics.joints))) for field in _LINEAR}
        by_forces = np.zeros((steps + 1, 3 * len(self._pushed)))
        by_parameters = np.zeros(len(self._inputs.parameters))
        for step, jacobians in self._backwards(list(by_fields)):
            weights = np.r_[by_state, by_outputs[step + 1]]
            by_state = weights @ jacobians.state
            for field, array in by_setpoint.items():
                array[step + 1 : step + 1 + depth] += np.tensordot(
                    weights, getattr(jacobians, field), 1
                )
            by_forces[step + 1] = weights @ jacobians.forces
            by_parameters += weights @ jacobians.parameters

        for index, key in enumerate(self._pushed):
            by_commands[key] += by_forces[1:, 3 * index : 3 * index + 3]
        by_targets = self._add_setpoints(by_setpoint, by_commands, by_state)
        parameters = dict(zip(self._inputs.parameters, by_parameters.tolist(), strict=True))
        return Gradient(
            value, self._by_start(by_state) | by_targets, by_commands, parameters, motion
        )

    def _differentiate_loss(self, loss: Loss, motion: Motion) -> tuple[float, Arrays, Arrays]:
        """Its value, and its slopes by MuJoCo's flattened arrays and by the commands themselves."""
        probe = Probe(motion)
        value = value_of(loss, probe)
        if not math.isfinite(value):
            raise InputError(f"The loss is {value}, which has no gradient.")
        if np.asarray(loss(probe)).dtype in (np.float16, np.float32):
            raise InputError("The loss must be in double precision, or its slopes are lost.")

        def again() -> float:
            return loss(probe)

        by_fields: Arrays = {}
        for key, array in list(probe.used.items()):
            cells = self._simulation.names.readings[key]
            slopes = slopes_of(again, value, array)
            if cells.matrix is not None:
                slopes = slopes @ cells.matrix.T
            if cells.field not in by_fields:
                by_fields[cells.field] = np.zeros(probe.shape_of(cells.field))
            by_fields[cells.field][:, cells.indices] += slopes
        by_commands = {
            key: slopes_of(again, value, array)
            for key, array in probe.sent.items()
            if not key.endswith((".kp", ".kd"))
        }
        return value, by_fields, by_commands

    def _backwards(self, fields: list[str]) -> Iterator[tuple[int, Jacobians]]:
        """Each step's Jacobians, from the last one's to those of the beginning, which is step -1.

        The motion is known, so several steps are differenced side by side.
        """
        simulation = self._simulation
        inputs = self._inputs
        states = self._rolled.states[self._world]
        count = min(max(_PROBES_AT_ONCE // (3 * self._physics.size + 1), 1), inputs.steps)
        count = math.ceil(inputs.steps / math.ceil(inputs.steps / count))
        worlds = Worlds(self._physics, count, fields)
        worlds.set(simulation.values_of(inputs.take([self._world])))
        differences = Differences(
            worlds,
            [simulation.parameters[name] for name in inputs.parameters],
            [(body, axis) for body, axes in self._pushed.values() for axis in axes],
        )
        for last in range(inputs.steps - 1, -1, -count):
            steps = np.maximum(last - np.arange(count), 0)
            forces = simulation.forces(inputs, self._world, steps)
            jacobians = differences.of_step(states[steps + 1], self._windows(steps), forces)
            for index in range(min(count, last + 1)):
                yield last - index, Jacobians(*(array[index] for array in jacobians))
        before = np.full(count, -1)
        jacobians = differences.of_beginning(states[before + 1], self._windows(before))
        yield -1, Jacobians(*(array[0] for array in jacobians))

    def _windows(self, steps: np.ndarray) -> Setpoints:
        rows = steps[:, None] + 1 + np.arange(self._rolled.depth)
        arrays = (None if a is None else a[self._world, rows] for a in self._rolled.setpoints)
        return Setpoints(*arrays)  # type: ignore[arg-type]

    def _add_setpoints(
        self, by_setpoint: Arrays, by_commands: Arrays, by_state: np.ndarray
    ) -> Arrays:
        """Passes the setpoints' slopes on to what they came from. Returns those of the targets."""
        physics = self._physics
        depth = self._rolled.depth
        by_targets = {}
        for device in physics.devices:
            name = device.name
            columns = physics.columns_of(name)
            own = {field: array[:, columns] for field, array in by_setpoint.items()}
            if self._simulation.is_given_speed(name, self._inputs):
                by_speed = own["velocity"][depth:] * physics.rate
                by_change = SPEED_WEIGHTS[0] * by_speed
                by_change[:-1] += SPEED_WEIGHTS[1] * by_speed[1:]
                own["position"][depth:] += by_change
                own["position"][depth - 1 : -1] -= by_change
            for field, slopes in own.items():
                if f"{name}.{field}" in by_commands:
                    by_commands[f"{name}.{field}"] += slopes[depth:]
            held = slice(depth if f"{name}.position" in by_commands else None)
            by_targets[f"{name}.target"] = own["position"][held].sum(axis=0)
            if f"{name}.target" not in self._inputs.start:
                by_state[physics.qpos[columns]] += by_targets[f"{name}.target"]
        return by_targets

    def _by_start(self, by_state: np.ndarray) -> Arrays:
        simulation = self._simulation
        by_start = {}
        for key in simulation.names.starts:
            slopes = by_state.copy()
            for leader, follower, _, multiplier in simulation.followers(key):
                slopes[leader] += multiplier * slopes[follower]
            by_start[key] = slopes[simulation.columns_of(key)]
        return by_start

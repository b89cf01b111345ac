"""Rolls checked inputs forward."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.hal.imperfections import Imperfections, draw
from robot_io.station.spec.station import Station
from robot_io.twin.inputs import WRENCH, Inputs
from robot_io.twin.motion import Motion
from robot_io.twin.names import FIELDS, Names
from robot_io.twin.physics import Physics
from robot_io.twin.servos import Setpoints
from robot_io.twin.worlds import Worlds

_MOST_BYTES = 2 * 2**30
_KEPT_WORLDS = 4
# The filters send the speed at a step's end: these shares of its change and of the one before.
SPEED_WEIGHTS = (1.5, -0.5)
BLEW_UP = "The simulation blew up. Lower the gains, the forces or the model's timestep."


class Rolled(NamedTuple):
    """A batch's motion, and what differentiating it takes."""

    motion: Motion
    states: np.ndarray
    """(count, steps + 1, columns): the start as given, and then the state before each step."""
    setpoints: Setpoints
    """Each is (count, depth + steps, joints), and begins with what is held before the first."""
    depth: int

    def window(self, world: int | slice, step: int) -> Setpoints:
        """The commands that a step looks at. Those of step -1 are all held."""
        rows = slice(step + 1, step + 1 + self.depth)
        return Setpoints(*(None if a is None else a[world, rows] for a in self.setpoints))  # type: ignore[arg-type]


class Simulation:
    """A station in which `parameters` can be set. Its other imperfections are drawn by `seed`."""

    def __init__(
        self,
        station: Station,
        rate: float | None,
        seed: int,
        parameters: Mapping[str, Imperfections],
    ) -> None:
        varied = dict(station.imperfections)
        for meant in parameters.values():
            varied |= meant
        self.physics = Physics(station, rate, varied)
        self.names = Names(self.physics)
        self.parameters = {name: list(meant) for name, meant in parameters.items()}
        self.drawn = draw(self.physics.varied, seed)
        self._worlds: dict[int, Worlds] = {}

    def values_of(self, inputs: Inputs) -> dict[str, np.ndarray | float]:
        given = {
            each: values
            for name, values in inputs.parameters.items()
            for each in self.parameters[name]
        }
        return {**self.drawn, **given}

    def roll(self, inputs: Inputs) -> Rolled:
        physics = self.physics
        worlds = self._worlds_for(inputs)
        worlds.set(self.values_of(inputs))
        start = self._start(worlds, inputs)
        depth = int(worlds.servos.older_lag.max(initial=0)) + 1
        setpoints = self._setpoints(inputs, start, depth)
        states = np.empty((inputs.count, inputs.steps + 1, start.shape[1]))
        states[:, 0] = start
        outputs = np.empty((inputs.count, inputs.steps + 1, worlds.output_size))
        failed = np.zeros(inputs.count, bool)
        fields = {
            name: array.reshape(*outputs.shape[:2], -1)
            for name, array in worlds.split(outputs).items()
        }
        time = physics.time_of(np.arange(inputs.steps + 1)) // physics.timestep * physics.timestep
        motion = Motion(self.names.readings, fields, inputs.commands, time / 1e9, failed)
        rolled = Rolled(motion, states, setpoints, depth)

        step = worlds.begin(start, rolled.window(slice(None), -1))
        outputs[:, 0] = step.outputs
        for at in range(inputs.steps):
            states[:, at + 1] = step.state
            forces = self.forces(inputs, slice(None), at)
            step = worlds.step(step.state, rolled.window(slice(None), at), forces)
            failed |= step.failed
            outputs[:, at + 1] = np.where(failed[:, None], np.nan, step.outputs)
        return rolled

    def forces(
        self, inputs: Inputs, worlds: int | slice, steps: int | np.ndarray
    ) -> np.ndarray | None:
        """As (worlds or steps, bodies, 6)."""
        forces = None
        for key, (body, axes) in self.pushed(inputs).items():
            values = inputs.commands[key][worlds, steps]
            if forces is None:
                forces = np.zeros((len(values), self.physics.model.nbody, 6))
            forces[:, body, axes] = values
        return forces

    def pushed(self, inputs: Inputs) -> dict[str, tuple[int, range]]:
        """For each command that is a force or a torque, its body and axes."""
        parts = {key: key.rpartition(".") for key in inputs.commands}
        return {
            key: (self.names.bodies[body], WRENCH[field])
            for key, (body, _, field) in parts.items()
            if field in WRENCH
        }

    def is_given_speed(self, device: str, inputs: Inputs) -> bool:
        """The filters tell a smoothed device how fast its position changes. So does the twin."""
        return (
            self.physics.station.rules[device].smooth
            and f"{device}.position" in inputs.commands
            and f"{device}.velocity" not in inputs.commands
        )

    def columns_of(self, key: str) -> np.ndarray:
        """Where a key of the start is in a state."""
        cells = self.names.starts[key]
        return cells.indices + (self.physics.model.nq if cells.field == "qvel" else 0)

    def followers(self, key: str) -> list[tuple[int, int, float, float]]:
        """Setting a joint sets its mimics: the columns of both, the offset and the multiplier."""
        columns = [] if key in ("qpos", "qvel") else self.columns_of(key).tolist()
        nq = self.physics.model.nq
        pairs = []
        for joint, follower, offset, multiplier in self.names.mimics:
            pairs.append((joint.qposadr[0], follower.qposadr[0], offset, multiplier))
            pairs.append((nq + joint.dofadr[0], nq + follower.dofadr[0], 0.0, multiplier))
        return [pair for pair in pairs if pair[0] in columns and pair[1] not in columns]

    def require_room(self, count: int, steps: int) -> None:
        model = self.physics.model
        numbers = 2 * model.nq + 5 * model.nv + 13 * model.nbody + 8 * model.nu
        needed = 8 * numbers * count * (steps + 1)
        if needed > _MOST_BYTES:
            raise InputError(
                f"{count} rollouts of {steps} steps need {needed / 2**30:.3g} GiB, and "
                f"the limit is {_MOST_BYTES / 2**30:g}. Give fewer at a time, or a lower `rate`."
            )

    def _worlds_for(self, inputs: Inputs) -> Worlds:
        self.require_room(inputs.count, inputs.steps)
        worlds = self._worlds.pop(inputs.count, None) or Worlds(self.physics, inputs.count, FIELDS)
        self._worlds[inputs.count] = worlds
        if len(self._worlds) > _KEPT_WORLDS:
            del self._worlds[next(iter(self._worlds))]
        return worlds

    def _start(self, worlds: Worlds, inputs: Inputs) -> np.ndarray:
        state = worlds.home()
        # Whole arrays come first, so that a named part goes on top of them.
        for key in sorted(inputs.start.keys() & self.names.starts, key=lambda k: ("." in k, k)):
            state[:, self.columns_of(key)] = inputs.start[key]
            for leader, follower, offset, multiplier in self.followers(key):
                state[:, follower] = offset + multiplier * state[:, leader]
        return state

    def _setpoints(self, inputs: Inputs, start: np.ndarray, depth: int) -> Setpoints:
        physics = self.physics
        shape = (inputs.count, depth + inputs.steps, len(physics.joints))
        arrays = {"position": np.empty(shape)}

        def write(field: str, columns: np.ndarray, values: np.ndarray | float) -> None:
            if field not in arrays:
                arrays[field] = np.full(shape, np.nan if field in ("kp", "kd") else 0.0)
            arrays[field][:, depth:, columns] = values

        for device in physics.devices:
            name = device.name
            columns = physics.columns_of(name)
            held = inputs.start.get(f"{name}.target", start[:, physics.qpos[columns]])
            arrays["position"][:, :, columns] = held[:, None]
            fields = [f for f in Setpoints._fields if f"{name}.{f}" in inputs.commands]
            for field in fields:
                write(field, columns, inputs.commands[f"{name}.{field}"])
            if fields == ["effort"]:
                write("kp", columns, 0.0)
                write("kd", columns, 0.0)
            if self.is_given_speed(name, inputs):
                changes = np.diff(arrays["position"][:, depth - 1 :, columns], axis=1)
                speeds = SPEED_WEIGHTS[0] * changes
                speeds[:, 1:] += SPEED_WEIGHTS[1] * changes[:, :-1]
                write("velocity", columns, speeds * physics.rate)
        return Setpoints(**arrays)

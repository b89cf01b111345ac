"""The twin as users meet it."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.hal.device import Device
from robot_io.station.resolve.load import load_station
from robot_io.twin import fitting, planning
from robot_io.twin.gradient import Gradient, differentiate
from robot_io.twin.inputs import Given, Inputs, numbers, read_inputs
from robot_io.twin.losses import Loss
from robot_io.twin.motion import Motion
from robot_io.twin.parameters import read_parameters, require_smooth
from robot_io.twin.recording import Recording, read_recording
from robot_io.twin.simulation import BLEW_UP, Simulation


class Twin:
    """A station's `sim`, without its safety filters and without a clock.

    It is commanded `rate` times a second, by default as often as its fastest actuated device.
    `seed` draws the station's `imperfections`, as it does for a launch. Use it from one thread.
    """

    def __init__(
        self, station: str | os.PathLike, *, rate: float | None = None, seed: int = 0
    ) -> None:
        if rate is not None:
            _require_numbers(rate=rate)
        _require_seed(seed)
        self._station = load_station(str(station))
        self._seed = seed
        self._plain = Simulation(self._station, rate, seed, {})
        self._latest: tuple[object, Simulation] = ([], self._plain)
        self._model = self._station.model()
        for note in (*self._station.notes, *self._what_is_left_out()):
            logging.getLogger("robot_io").warning(note)

    @property
    def rate(self) -> float:
        return self._plain.physics.rate

    @property
    def devices(self) -> dict[str, Device]:
        """Each device's kind, joints, limits and home."""
        return dict(self._station.devices)

    def rollout(
        self,
        commands: Given = None,
        *,
        start: Given = None,
        parameters: Given = None,
        seconds: float | None = None,
    ) -> Motion:
        """Simulates from the start, with one row of the commands for each step.

        `commands` are like {"arm.position": (steps, joints)}, `start` like {"cube.velocity": (3,)}
        and `parameters` like {"mass_scale.cube": 2}. One more axis in front of any makes a batch.
        """
        simulation, inputs = self._prepare(commands, start, parameters, seconds)
        motion = simulation.roll(inputs).motion
        if inputs.is_batch:
            return motion
        if motion.failed[0]:
            raise InputError(BLEW_UP)
        return motion.select(0)

    def gradient(
        self,
        loss: Loss,
        commands: Given = None,
        *,
        start: Given = None,
        parameters: Given = None,
        seconds: float | None = None,
    ) -> Gradient:
        """The slopes of `loss`, which makes a number of one motion, by what `rollout` takes."""
        simulation, inputs = self._prepare(commands, start, parameters, seconds)
        require_smooth(inputs.parameters)
        return differentiate(simulation, loss, inputs)

    def plan(
        self,
        loss: Loss,
        commands: Given,
        *,
        start: Given = None,
        parameters: Given = None,
        seconds: float | None = None,
        until: float = -math.inf,
        spread: float = 0.05,
        knots: int = 4,
        samples: int = 24,
        rounds: int = 40,
        seed: int = 0,
    ) -> planning.Plan:
        """Lowers `loss` by adding smooth offsets to the commands, within the station's limits.

        Each round tries `samples` offsets, through `knots` points that at first vary by `spread`.
        It ends after `rounds`, or once the loss is down to `until`.
        """
        _require_seed(seed)
        _require_numbers(until=until, spread=spread)
        simulation, inputs = self._prepare(commands, start, parameters, seconds)
        return planning.plan(simulation, loss, inputs, until, spread, knots, samples, rounds, seed)

    def read(
        self, bag: str | os.PathLike, *, since: float = 0.0, until: float = math.inf
    ) -> Recording:
        """What a bag's devices were sent and where they were, between these seconds of it."""
        _require_numbers(since=since, until=until)
        return read_recording(self._plain, Path(bag), since, until)

    def fit(
        self,
        recordings: Recording | Sequence[Recording],
        parameters: Mapping[str, float],
        *,
        noise: float | Mapping[str, float] = 0.001,
    ) -> fitting.Fit:
        """Fits the parameters, from guesses that should be within a factor of three.

        `noise` is how far the twin may be from a measurement with the right parameters, as a
        standard deviation. A dict gives it for each key, and only those keys are then compared.
        """
        if isinstance(recordings, Recording):
            recordings = [recordings]
        is_list = isinstance(recordings, Sequence) and len(recordings) > 0
        if not (is_list and all(isinstance(each, Recording) for each in recordings)):
            raise InputError("recordings: give one or more, such as `twin.read(BAG)`.")
        for part in ("measured", "uncertain"):
            if not all(isinstance(getattr(each, part), Mapping) for each in recordings):
                raise InputError(f"{part}: give a dict, with a motion's keys.")
        if not parameters:
            raise InputError("parameters: give a guess at each that is to be fitted.")
        keys = list(dict.fromkeys(key for each in recordings for key in each.measured))
        noises = dict(noise) if isinstance(noise, Mapping) else dict.fromkeys(keys, noise)
        for key, value in noises.items():
            if key not in keys:
                raise InputError(f'noise: nothing measured is called "{key}". {suggest(key, keys)}')
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"noise: {key}: give a number above zero.")
        experiments = [self._experiment(each, parameters, noises) for each in recordings]
        require_smooth(parameters)
        return fitting.fit(self._latest[1], experiments, noises)

    def _experiment(
        self, recording: Recording, parameters: Given, noise: Mapping[str, float]
    ) -> fitting.Experiment:
        given = {k: numbers(k, v) for k, v in recording.measured.items() if k in noise}
        measured = {key: a for key, a in given.items() if a.ndim and np.isfinite(a).any()}
        if not measured:
            raise InputError("A recording has no measurement to compare.")
        seconds = max(len(next(iter(measured.values()))) - 1, 1) / self.rate
        simulation, inputs = self._prepare(recording.commands, recording.start, parameters, seconds)
        if inputs.is_batch:
            raise InputError("A fit takes one guess at each parameter, and recordings in a list.")
        motion = simulation.roll(inputs).motion.select(0)
        for key, array in measured.items():
            if array.shape != motion[key].shape:
                problem = f"its shape is {array.shape}, and must be {motion[key].shape}."
                raise InputError(f"measured: {key}: {problem}")
        uncertain = {}
        for key, value in recording.uncertain.items():
            if key not in inputs.start:
                raise InputError(
                    f'uncertain: the start has no "{key}". {suggest(key, inputs.start)}'
                )
            errors = numbers(f"uncertain: {key}", value)
            shape = inputs.start[key].shape[1:]
            if errors.shape not in ((), shape) or not np.isfinite(errors).all():
                raise InputError(f"uncertain: {key}: give one number, or {shape[0]}.")
            uncertain[key] = np.broadcast_to(errors, shape)
        return fitting.Experiment(inputs, measured, uncertain)

    def _prepare(
        self, commands: Given, start: Given, parameters: Given, seconds: float | None
    ) -> tuple[Simulation, Inputs]:
        plain = self._plain
        inputs = read_inputs(plain.physics, plain.names, commands, start, parameters, seconds)
        meant = read_parameters(inputs.parameters, self._station, self._model)
        # Friction that is added to a joint changes the model unless it is zero.
        identity = [(name, bool(values.max())) for name, values in inputs.parameters.items()]
        if identity != self._latest[0]:
            self._latest = identity, Simulation(self._station, self.rate, self._seed, meant)
        return self._latest[1], inputs

    def _what_is_left_out(self) -> list[str]:
        names = self._station.imperfections
        used = self._plain.physics.varied
        ignored = dict.fromkeys(".".join(n.split(".")[:3]) for n in names if n not in used)
        notes = [f"The twin takes {name} at its mean." for name in used if name.endswith("_jitter")]
        if ignored:
            notes.append(f"These imperfections do not reach the twin: {', '.join(ignored)}.")
        return notes


def _require_numbers(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, Real) or math.isnan(value):
            raise InputError(f"{name}: {value!r} is no number.")


def _require_seed(seed: object) -> None:
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"seed: {seed!r} is not a whole number, zero or more.")

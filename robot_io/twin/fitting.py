"""Fits parameters to recordings, and finds which of them the recordings can't tell.

A loss through contact is jagged at small scales. So the search starts from the best of many
samples, takes its slopes over steps of a few percent, and ends on the average of a cloud of points.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import qmc

from robot_io.errors import InputError
from robot_io.twin.inputs import Arrays, Inputs
from robot_io.twin.parameters import nested
from robot_io.twin.simulation import BLEW_UP, Simulation

_STEP = 0.03  # of a parameter's logarithm
_SEARCHED = math.log(3) / _STEP  # this and the next three are in steps, from the guess
_FARTHEST = math.log(20) / _STEP
_PRIOR = math.log(10) / _STEP
_TOLD_APART = math.log(1.2) / _STEP
_START_PRIOR = 5  # times a start's uncertainty. With more freedom, it would mimic the chatter.
_MOST_CLOUDS = 8
_LONGEST_STEP = 3  # from a cloud, since its plane holds only nearby
_INDEPENDENT_RATE = 10  # Hz. Faster samples share the twin's own errors, and so tell no more.
_SIGNIFICANT = 9  # a rise of chi squared, of three standard deviations
_UNEXPLAINED = 2  # times the noise
_BLOWN_UP = 1e4  # the error of a simulation that did, in units of the noise


@dataclass(frozen=True)
class Fit:
    """The parameters that explain the recordings best."""

    values: dict[str, float]
    uncertainty: dict[str, float]
    """Half of each value's 95% interval. It is infinite if the value is open."""
    open: tuple[str, ...]
    """The parameters that the recordings can't tell to within 20%. Don't use their values."""
    errors: dict[str, float]
    """For each key that was compared, the RMS difference that is left."""
    explains: bool
    """Whether every error is within twice what noise and chatter explain. If not, all are open."""

    @property
    def imperfections(self) -> dict[str, Any]:
        """The values that are not open, as a station file has them under `imperfections`."""
        return nested({name: v for name, v in self.values.items() if name not in self.open})

    def __str__(self) -> str:
        lines = [
            f"{name}: open"
            if name in self.open
            else f"{name}: {v:.4g} ± {self.uncertainty[name]:.2g}"
            for name, v in self.values.items()
        ]
        if not self.explains:
            errors = ", ".join(f"{error:.2g} in {key}" for key, error in self.errors.items())
            lines.append(f"The twin does not explain the recording. It is off by {errors}.")
        return "\n".join(lines)


@dataclass(frozen=True)
class Experiment:
    """A recording that has been checked."""

    inputs: Inputs
    measured: Arrays
    uncertain: Arrays


def fit(
    simulation: Simulation, experiments: Sequence[Experiment], noise: Mapping[str, float]
) -> Fit:
    guesses = {name: float(value[0]) for name, value in experiments[0].inputs.parameters.items()}
    for name, guess in guesses.items():
        if not guess:
            raise InputError(
                f"parameters: {name}: the search is by factors, so guess other than 0."
            )
    count = len(guesses)
    problem = _Problem(simulation, experiments, noise, count)
    cloud = problem.smooth(problem.descend(problem.sample(np.zeros(problem.size))))
    # Moving one parameter and refitting the rest shows if it matters, and may find a better fit.
    for _ in range(3):
        rivals = [
            problem.smooth(cloud.centre + side * _TOLD_APART * np.eye(problem.size)[index], index)
            for index in range(count)
            for side in (1, -1)
        ]
        rival = min(rivals, key=lambda each: each.chi_squared)
        if cloud.chi_squared - rival.chi_squared < _SIGNIFICANT:
            break
        cloud = problem.smooth(rival.centre)

    errors = problem.errors(cloud.centre)
    unexplained = problem.sizes(cloud.residuals[None])
    misfit = max(1.0, *(size / noise[key] for key, size in unexplained.items()))
    explains = misfit <= _UNEXPLAINED
    chi_squared = np.reshape([each.chi_squared for each in rivals], (count, 2)).min(axis=1)
    rises = (chi_squared - cloud.chi_squared) / misfit**2
    inverse = np.linalg.pinv(cloud.slopes)[:count]
    widths = 1.96 * misfit * np.linalg.norm(inverse, axis=1)
    is_open = (rises < _SIGNIFICANT) | (widths > _TOLD_APART) | (not explains)
    # An open parameter may be far from where the search left it. The others must not depend on it.
    for index in np.flatnonzero(is_open).tolist():
        for far in (0, _SEARCHED, -_SEARCHED):
            if is_open.all():
                break
            point = cloud.centre.copy()
            point[index] = far
            other = problem.smooth(problem.sample(point, index), index)
            if (other.chi_squared - cloud.chi_squared) / misfit**2 < _SIGNIFICANT:
                widths = np.maximum(widths, np.abs(other.centre - cloud.centre)[:count])
                is_open |= widths > _TOLD_APART
    values = np.array(list(guesses.values())) * np.exp(_STEP * cloud.centre[:count])
    uncertainty = np.where(is_open, np.inf, np.abs(values) * _STEP * widths)
    return Fit(
        dict(zip(guesses, values.tolist(), strict=True)),
        dict(zip(guesses, uncertainty.tolist(), strict=True)),
        tuple(name for name, flag in zip(guesses, is_open, strict=True) if flag),
        errors,
        explains,
    )


class _Cloud(NamedTuple):
    """A plane through the residuals of many points that lie close together."""

    centre: np.ndarray
    slopes: np.ndarray
    residuals: np.ndarray
    """At the centre. These and the slopes are whitened."""

    @property
    def chi_squared(self) -> float:
        return float(self.residuals @ self.residuals)


def _whiten(rows: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """Divides by the root of a covariance: that of the rows of `roughness`, and unit noise."""
    _, sizes, directions = np.linalg.svd(roughness / math.sqrt(len(roughness)), full_matrices=False)
    removed = 1 - 1 / np.hypot(1, sizes)
    return rows - (rows @ directions.T * removed) @ directions


class _Problem:
    """A point has the `count` parameters and then the uncertain starts, in steps from the guess."""

    def __init__(
        self,
        simulation: Simulation,
        experiments: Sequence[Experiment],
        noise: Mapping[str, float],
        count: int,
    ) -> None:
        self._simulation = simulation
        self._experiments = experiments
        self._noise = noise
        self._count = count
        self._weight = math.sqrt(min(_INDEPENDENT_RATE / simulation.physics.rate, 1))
        uncertain = [array for each in experiments for array in each.uncertain.values()]
        self.size = count + sum(int(np.count_nonzero(array)) for array in uncertain)
        self._priors = np.where(np.arange(self.size) < count, _PRIOR, _START_PRIOR)

    def residuals(self, points: np.ndarray) -> np.ndarray:
        """For each point, what chi squared sums the squares of. A weak prior is among them."""
        scaled = [
            np.nan_to_num(difference / self._noise[key], nan=_BLOWN_UP) * self._weight
            for key, difference in self._differences(points)
        ]
        return np.hstack([*scaled, points / self._priors])

    def errors(self, point: np.ndarray) -> dict[str, float]:
        if any(np.isnan(difference).any() for _, difference in self._differences(point[None])):
            raise InputError(BLEW_UP)
        return self.sizes(self.residuals(point[None]))

    def sizes(self, residuals: np.ndarray) -> dict[str, float]:
        """For each key, the RMS of its part of these, in its own unit."""
        measured = [item for e in self._experiments for item in e.measured.items()]
        keys = np.repeat([key for key, _ in measured], [np.isfinite(a).sum() for _, a in measured])
        squares = np.mean(residuals[:, : len(keys)] ** 2, axis=0) / self._weight**2
        return {
            key: self._noise[key] * math.sqrt(squares[keys == key].mean()) for key, _ in measured
        }

    def sample(self, point: np.ndarray, fixed: int | None = None) -> np.ndarray:
        """The best of this point and of others, whose parameters but `fixed` are spread widely."""
        free = [index for index in range(self._count) if index != fixed]
        samples = np.tile(point, (16 * self._count, 1))
        shares = qmc.Halton(len(free), seed=0).random(len(samples) - 1)
        samples[1:, free] = _SEARCHED * (2 * shares - 1)
        return samples[np.argmin((self.residuals(samples) ** 2).sum(axis=1))]

    def descend(self, point: np.ndarray) -> np.ndarray:
        """To a nearby minimum of single rollouts."""
        steps = np.eye(self.size)

        def residuals(change: np.ndarray) -> np.ndarray:
            return self.residuals((point + change)[None])[0]

        def slopes(change: np.ndarray) -> np.ndarray:
            up, down = np.split(self.residuals(point + change + np.r_[steps, -steps] / 2), 2)
            return (up - down).T

        result = least_squares(
            residuals,
            np.zeros(self.size),
            slopes,
            bounds=(-_FARTHEST - point, _FARTHEST - point),
            x_scale=_TOLD_APART,
            ftol=1e-2,
            xtol=2e-2,
            max_nfev=25,
        )
        return point + result.x

    def smooth(self, point: np.ndarray, fixed: int | None = None) -> _Cloud:
        """Gauss-Newton on the averaged residuals, since a descent ends in a local minimum.

        Chatter shifts the whole rest of a motion, in the recording too. So this is generalised
        least squares, in which what the cloud's own chatter could have done counts for less.
        The parameter `fixed` stays where it is.
        """
        free = np.arange(self.size) != fixed
        random = np.random.default_rng(0)
        for _ in range(_MOST_CLOUDS):
            half = random.normal(0, 0.5, (max(24, 3 * self.size), self.size))
            offsets = np.r_[half, -half]
            residuals = self.residuals(point + offsets)
            mean = residuals.mean(axis=0)
            slopes = np.linalg.lstsq(offsets, residuals - mean, rcond=None)[0]
            roughness = residuals - mean - offsets @ slopes
            whitened = _whiten(np.vstack([mean, slopes]), roughness)
            step = np.zeros(self.size)
            step[free] = -np.linalg.lstsq(whitened[1:][free].T, whitened[0], rcond=None)[0]
            change = step @ whitened[1:]
            point = point + step / max(np.abs(step).max() / _LONGEST_STEP, 1)
            if change @ change < (1 if fixed is None else _SIGNIFICANT):
                break
        return _Cloud(point, whitened[1:].T, whitened[0] + change)

    def _differences(self, points: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """For each recording and key, (points, samples): the twin less what was measured."""
        differences = []
        at = self._count
        for experiment in self._experiments:
            inputs = experiment.inputs.take([0] * len(points))
            for index, values in enumerate(inputs.parameters.values()):
                values *= np.exp(_STEP * points[:, index])
            for key, steps in experiment.uncertain.items():
                cells = np.flatnonzero(steps)
                inputs.start[key][:, cells] += steps[cells] * points[:, at : at + len(cells)]
                at += len(cells)
            motion = self._simulation.roll(inputs).motion
            for key, measured in experiment.measured.items():
                ours = motion[key]
                if key.endswith("orientation"):  # a quaternion and its negative are the same
                    ours = ours * np.where(np.nansum(ours * measured, -1, keepdims=True) < 0, -1, 1)
                differences.append((key, (ours - measured)[:, np.isfinite(measured)]))
        return differences

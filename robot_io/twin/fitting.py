"""Fits parameters to recordings, and finds which of them the recordings can't tell.

A loss through contact is jagged at small scales. So the search starts from the best few of many
samples, and takes each of its steps on a plane through a cloud of points a few percent wide.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.stats import qmc

from robot_io.errors import InputError
from robot_io.twin.inputs import Arrays, Inputs
from robot_io.twin.parameters import nested
from robot_io.twin.simulation import BLEW_UP, Simulation

_STEP = 0.03  # of a parameter's logarithm
_SEARCHED = math.log(3) / _STEP  # this and the next four are in steps
_FARTHEST = math.log(20) / _STEP
_PRIOR = math.log(10) / _STEP
_TOLD_APART = math.log(1.2) / _STEP
_LONGEST_STEP = 3  # from a cloud, since its plane holds only nearby
_START_PRIOR = 5  # times a start's uncertainty. With more freedom, it would mimic the chatter.
_START_SHIFTS = (0, 2, -2)  # times its uncertainty, for each descent
_MOST_CLOUDS = 30
_MOST_RESTARTS = 3
_SETTLED = 2  # a fall of chi squared that is not worth another cloud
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
    cloud, rivals, found = _search(problem, count)
    errors = problem.errors(cloud.centre)
    misfit = problem.misfit(cloud)
    explains = misfit <= _UNEXPLAINED
    bar = problem.bar(cloud)
    inverse = np.linalg.pinv(cloud.slopes)[:count]
    widths = 1.96 * misfit * np.linalg.norm(inverse, axis=1) + cloud.drift[:count]
    widths = np.maximum(widths, _reach(cloud, found, bar)[:count])
    is_open = np.array([each.floor < bar for each in rivals]) | (widths > _TOLD_APART)
    is_open |= not explains
    # An open parameter may be far from where the search left it. The others must not depend on it.
    for index in np.flatnonzero(is_open).tolist():
        for far in (0, _SEARCHED, -_SEARCHED):
            if is_open.all():
                break
            point = cloud.centre.copy()
            point[index] = far
            other = problem.descend(problem.samples(point, index)[0], index, bar)
            widths = np.maximum(widths, _reach(cloud, [other], bar)[:count])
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
    floor: float
    """The least chi squared on the whole plane. The centre may not have got there."""
    drift: np.ndarray
    """How far the search was still moving when it ended. Zero if it had settled."""

    @property
    def chi_squared(self) -> float:
        return float(self.residuals @ self.residuals)


def _search(problem: "_Problem", count: int) -> tuple[_Cloud, list[_Cloud], list[_Cloud]]:
    """The best fit, its rivals, and where each descent ended."""
    # One descent is not enough: a body that tumbles fits anything passably, and a tracker's noise
    # may start a body inside its neighbour, which kicks it out.
    points = problem.samples(np.zeros(problem.size))[: len(_START_SHIFTS)]
    points[:, count:] += np.array(_START_SHIFTS)[:, None]
    found = [problem.descend(point) for point in points]
    cloud = min(found, key=lambda each: each.chi_squared)
    # Moving one parameter and refitting the rest shows if it matters, and may find a better fit.
    rivals = problem.rivals(cloud)
    for _ in range(_MOST_RESTARTS):
        rival = min(rivals, key=lambda each: each.floor)
        if cloud.chi_squared - rival.floor < _SIGNIFICANT:
            break
        found.append(problem.descend(rival.centre))
        if found[-1].chi_squared >= cloud.chi_squared:
            break
        cloud = found[-1]
        rivals = problem.rivals(cloud)
    return cloud, rivals, found


def _reach(cloud: _Cloud, others: Sequence[_Cloud], bar: float) -> np.ndarray:
    """How far from the cloud those of the others lie that fit about as well."""
    centres = [each.centre for each in (cloud, *others) if each.floor < bar]
    return np.abs(np.array(centres) - cloud.centre).max(axis=0)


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
        return self._sizes(self.residuals(point[None])[0])

    def misfit(self, cloud: _Cloud) -> float:
        """How many times its noise the worst key is off by, beyond chatter. At least 1."""
        sizes = self._sizes(cloud.residuals)
        return max(1.0, *(size / self._noise[key] for key, size in sizes.items()))

    def bar(self, cloud: _Cloud) -> float:
        """The chi squared above which another fit is clearly worse."""
        return cloud.chi_squared + _SIGNIFICANT * self.misfit(cloud) ** 2

    def _sizes(self, residuals: np.ndarray) -> dict[str, float]:
        """For each key, the RMS of its part of these, in its own unit."""
        measured = [item for e in self._experiments for item in e.measured.items()]
        keys = np.repeat([key for key, _ in measured], [np.isfinite(a).sum() for _, a in measured])
        squares = (residuals[: len(keys)] / self._weight) ** 2
        return {
            key: self._noise[key] * math.sqrt(squares[keys == key].mean()) for key, _ in measured
        }

    def samples(self, point: np.ndarray, fixed: int | None = None) -> np.ndarray:
        """This point, and others whose parameters but `fixed` are spread widely. The best first."""
        free = [index for index in range(self._count) if index != fixed]
        samples = np.tile(point, (16 * self._count, 1))
        shares = qmc.Halton(len(free), seed=0).random(len(samples) - 1)
        samples[1:, free] = _SEARCHED * (2 * shares - 1)
        return samples[np.argsort((self.residuals(samples) ** 2).sum(axis=1))]

    def descend(self, point: np.ndarray, fixed: int | None = None, bar: float = math.inf) -> _Cloud:
        """Gauss-Newton on clouds, since single rollouts have local minima everywhere.

        The parameter `fixed` stays where it is. It gives up once chi squared would stay above
        `bar` even if it fell by twice what the plane promises.
        """
        free = np.arange(self.size) != fixed
        tolerance = _SETTLED if fixed is None else _SIGNIFICANT
        random = np.random.default_rng(0)
        point = np.where(free, point.clip(-_FARTHEST, _FARTHEST), point)
        for _ in range(_MOST_CLOUDS):
            residuals, slopes = self._plane(point, random)
            to_floor = np.zeros(self.size)
            to_floor[free] = np.linalg.lstsq(slopes[:, free], -residuals, rcond=None)[0]
            gain = float(np.sum((slopes @ to_floor) ** 2))
            floor = float(residuals @ residuals) - gain
            step = np.zeros(self.size)
            if free.any():
                # Each has its own bounds, so one that hardly matters does not hold up the rest.
                lowest = np.maximum(-_FARTHEST - point[free], -_LONGEST_STEP)
                highest = np.minimum(_FARTHEST - point[free], _LONGEST_STEP)
                step[free] = lsq_linear(slopes[:, free], -residuals, (lowest, highest), "bvls").x
            point = point + step
            is_settled = gain < tolerance * self._excess(residuals)
            if is_settled or floor - gain > bar:
                break
        drift = np.zeros(self.size) if is_settled else np.abs(to_floor)
        return _Cloud(point, slopes, residuals + slopes @ step, floor, drift)

    def rivals(self, cloud: _Cloud) -> list[_Cloud]:
        """For each parameter, the better fit of two in which it is a fifth higher or lower."""
        bar = self.bar(cloud)
        rivals = []
        for index, unit in enumerate(np.eye(self._count, self.size)):
            sides = (cloud.centre + side * _TOLD_APART * unit for side in (1, -1))
            pair = [self.descend(point, index, bar) for point in sides]
            rivals.append(min(pair, key=lambda each: each.floor))
        return rivals

    def _plane(
        self, point: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The residuals and their slopes, from a cloud around the point.

        Chatter shifts the whole rest of a motion, in the recording too. So both are whitened:
        what the cloud's own chatter could have done counts for less.
        """
        half = random.normal(0, 0.5, (max(24, 3 * self.size), self.size))
        offsets = np.r_[half, -half]
        residuals = self.residuals(point + offsets)
        mean = residuals.mean(axis=0)
        slopes = np.linalg.lstsq(offsets, residuals - mean, rcond=None)[0]
        roughness = residuals - mean - offsets @ slopes
        whitened = _whiten(np.vstack([mean, slopes]), roughness)
        # Far from the answer, the starts would else be bent to make up for the parameters.
        whitened[:, -self.size :] *= math.sqrt(self._excess(whitened[0]))
        return whitened[0], whitened[1:].T

    def _excess(self, residuals: np.ndarray) -> float:
        """How many times the noise's own chi squared these have. At least 1."""
        return max(float(np.mean(residuals[: -self.size] ** 2)) / self._weight**2, 1.0)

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

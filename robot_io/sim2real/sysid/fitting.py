"""Fits one device's dynamics by least squares on simulated positions, with the model as a prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from robot_io.hal.dynamics import Dynamics, JointDynamics
from robot_io.sim2real.logs.delay import Signal, combine, delay_between
from robot_io.sim2real.twin.motion import Motion, Motors
from robot_io.sim2real.twin.rollouts import Rollouts
from robot_io.station.resolve.overlay import LONGEST_DELAY

NAMES: tuple[str, ...] = JointDynamics.__struct_fields__
_SATURATION = NAMES.index("saturation")
_GAIN = NAMES.index("kp_scale")
_EFFORTS = [name not in ("saturation", "load_friction") for name in NAMES]
_NUDGE = 0.004  # of a parameter's scale: wide enough to step over friction's kinks
_DELAY_SCALE = 0.1
_UNLIMITED = 1e9
_LEAST_ERROR = 1e-5
_OWN_ERROR = 0.025  # the rollouts are not quite MuJoCo, which no amount of data can cure
_LIGHT = 2 * _OWN_ERROR  # of the motor's effort: links that need less leave its scale open
_ALIKE = 1.5  # a factor between the gains of one device's joints
_RATED_ALIKE = 1.25
_MOST_ROWS = 30_000
_SIGNIFICANT = 9.0  # chi squared: three standard deviations


@dataclass
class Fit:
    """Arrays are (NAMES, joints)."""

    values: np.ndarray
    deviations: np.ndarray
    """Standard deviations, and NaN for what was not fitted."""
    scales: np.ndarray
    """Those before any data."""
    delay: float
    delay_deviation: float
    ratio_deviations: np.ndarray
    """Those of each value's ratio to its joint's kp, as shares of that ratio."""
    error: float = 0.0
    """The mean error of position, on what it was fitted to."""
    gravity_compensation: bool = False

    @property
    def determined(self) -> np.ndarray:
        """The data have cut the uncertainty to a third, and kp's to a third of kp."""
        is_gain = np.array([[name == "kp_scale"] for name in NAMES])
        narrow = 3 * self.deviations < np.where(is_gain, self.values, self.scales)
        return narrow & narrow[_GAIN]  # which gives the others their scale

    def dynamics(self) -> Dynamics:
        joints = (
            {n: float(f"{v:.4g}") for n, v, d in zip(NAMES, vs, ds, strict=True) if np.isfinite(d)}
            for vs, ds in zip(self.values.T, self.deviations.T, strict=True)
        )
        return Dynamics(
            joints=tuple(JointDynamics(**joint) for joint in joints),
            delay=self.delay,
            gravity_compensation=self.gravity_compensation,
        )


def moving_joints(motions: Sequence[Motion]) -> np.ndarray:
    """Those that were told to move, and did."""
    moving = np.zeros(len(motions[0].track.joints), bool)
    for motion in motions:
        sent = motion.track.in_force(motion.times)
        for joint, usable in enumerate(motion.usable.T):
            if usable.sum() > 20 and np.ptp(sent[usable, :3, joint], axis=0).max() > 1e-3:
                moving[joint] |= np.ptp(motion.position[usable, joint]) > 1e-3
    return moving


def fit_device(
    motions: Sequence[Motion], motors: Motors, gain_is_known: bool, last: Dynamics | None
) -> Fit:
    rollouts = Rollouts(motions, motors)
    moving = moving_joints(motions)
    problem = _Problem(rollouts, *_prior(motions, motors, gain_is_known))
    free = np.tile(moving, (len(NAMES), 1))
    values = problem.centre.copy()
    free[NAMES.index("kd_scale")] &= rollouts.has_kd
    free[NAMES.index("back_emf")] &= rollouts.coasts  # else it is damping by another name
    free[_SATURATION] = False
    if last:
        delay = last.delay
        for index, name in enumerate(NAMES):
            before = np.array([getattr(joint, name) for joint in last.joints], float)
            values[index] = np.where(free[index] & np.isfinite(before), before, values[index])
    else:
        delay = _lag(motions, moving) / 2
    values, delay = problem.solve(values, delay, free)
    peak = np.abs(problem.run([values], [delay])[1]).max(axis=(0, 1, 2))
    links = np.concatenate([np.abs(motion.rigid) for motion in motions]).max(axis=0)
    peak *= problem.tie_gains(values, free, links / np.maximum(peak, 1e-12))
    # A limit that is never reached has no gradient, so it starts within reach.
    # Far below a motor's rating, what looks like its limit is a wrong mass or a cable's pull.
    free[_SATURATION] = moving & (peak > (motors.strength / 2 if motors.are_unloaded else 0))
    problem.scales[_SATURATION] = np.maximum(peak, 1e-9)
    problem.centre[_SATURATION] = np.where(free[_SATURATION], peak, values[_SATURATION])
    strength = values[_SATURATION].copy()
    values[_SATURATION] = problem.centre[_SATURATION]
    values[_SATURATION, free[_SATURATION]] *= 0.8
    values, delay = problem.solve(values, delay, free)
    lifted = values.copy()
    lifted[_SATURATION] = strength
    errors = problem.run([values, lifted], [delay, delay])[0]
    limited, unlimited = ((errors * error_weights(errors[:, 0], rollouts)) ** 2).sum(axis=(0, 2))
    free[_SATURATION] &= unlimited - limited > _SIGNIFICANT
    values[_SATURATION] = np.where(free[_SATURATION], values[_SATURATION], strength)
    values, delay = problem.solve(values, delay, free)
    deviations = np.full(values.shape, np.nan)
    deviations[free] = problem.deviations[:-1] * problem.scales[free]
    # Only the links' known weight and inertia give the efforts a scale. The smaller their part is,
    # the more the rollouts' own error moves every parameter together.
    leverage = np.clip(peak / np.maximum(links, 1e-12), 1, 1 / _LIGHT)
    leverage[problem.has_gain_at_bound(values)] = 1 / _LIGHT
    deviations = np.hypot(deviations, _OWN_ERROR * leverage * values)
    return Fit(
        values,
        deviations,
        problem.scales,
        delay=round(round(delay / motors.step) * motors.step, 6),
        delay_deviation=float(np.hypot(problem.deviations[-1] * _DELAY_SCALE, motors.step / 2)),
        ratio_deviations=np.hypot(problem.ratio_deviations(values, free), _OWN_ERROR),
        error=float(
            np.abs(problem.run([values], [delay])[0]).sum() / max(rollouts.usable.sum(), 1)
        ),
    )


def _lag(motions: Sequence[Motion], moving: np.ndarray) -> float:
    lags = [
        delay_between(
            m.track.commanded(joint), Signal(m.times, m.position[:, joint]), LONGEST_DELAY
        )
        for m in motions[:4]
        for joint in np.flatnonzero(moving)[:3]
    ]
    return max(combine(lags).delay or 0.0, 0.0)


def _prior(
    motions: Sequence[Motion], motors: Motors, gain_is_known: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each parameter's expected value, how far off that may be, and its bounds."""

    def pooled(name: str) -> np.ndarray:
        return np.concatenate([getattr(motion, name) for motion in motions])

    drive = np.concatenate([motors.drive(motion, motion.times) for motion in motions], axis=1)
    needed = pooled("rigid") + motors.armature * pooled("acceleration")
    effort = np.abs(needed + motors.damping * pooled("velocity")).mean(axis=0) + motors.friction
    inertia = pooled("inertia").mean(axis=0) + motors.armature
    gain = np.ones_like(effort)
    if not gain_is_known:
        asked = np.abs(drive[0] - drive[3] * pooled("position")).mean(axis=0)
        gain = np.maximum(effort, 1e-9) / np.maximum(asked, 1e-9)
    stiffness = gain * drive[3].max(axis=0)
    damping = np.maximum(motors.damping, np.sqrt(stiffness * inertia) / 2) + 1e-9
    strength = np.minimum(motors.strength, _UNLIMITED)
    # The step is stable only with enough inertia for the gain.
    lightest = np.maximum(stiffness * motors.step**2 - pooled("inertia").min(axis=0), 0)
    rows = {
        "kp_scale": (gain, gain, gain / 100, gain * 100),
        "kd_scale": (1, 1, 0, 100),
        "saturation": (strength, 1, 1e-9, strength),
        "back_emf": (0, damping, 0, np.inf),
        "damping": (motors.damping, damping, 0, np.inf),
        "armature": (motors.armature, inertia, np.minimum(lightest, motors.armature), np.inf),
        "friction": (motors.friction, np.maximum(motors.friction, effort / 2) + 1e-9, 0, np.inf),
        "load_friction": (0, 0.3, 0, 0.9),
    }
    table = np.array([np.broadcast_arrays(gain, *rows[name])[1:] for name in NAMES], float)
    return table[:, 0], table[:, 1], table[:, 2], table[:, 3]


class _Problem:
    """The least-squares problem of one device. `deviations` are those of the last solution."""

    def __init__(self, rollouts: Rollouts, *prior: np.ndarray) -> None:
        self._rollouts = rollouts
        self.centre, self.scales, self._lower, self._upper = prior
        self.deviations = np.empty(0)
        self._information = np.empty((0, 0))

    def ratio_deviations(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Of the logarithm of each value over its joint's kp, in the last solution.

        Back-EMF and load friction stay as fitted, since no imperfection varies them.
        """
        varied = free & [[name not in ("back_emf", "load_friction")] for name in NAMES]
        kept = np.append(varied[free], True)
        per_unit = self.scales[varied] / np.maximum(values[varied], 1e-12)
        covariance = np.linalg.inv(self._information[np.ix_(kept, kept)])[:-1, :-1]
        covariance *= np.outer(per_unit, per_unit)
        places = np.cumsum(varied).reshape(free.shape) - 1
        own = places[varied]
        gain = np.broadcast_to(places[NAMES.index("kp_scale")], free.shape)[varied]
        variance = covariance[own, own] + covariance[gain, gain] - 2 * covariance[own, gain]
        deviations = np.full(values.shape, np.nan)
        deviations[varied] = np.sqrt(np.maximum(variance, 0))
        return deviations

    def run(self, sets: Sequence[np.ndarray], delays: Sequence[float]) -> tuple[np.ndarray, ...]:
        with np.errstate(all="ignore"):
            values = dict(zip(NAMES, np.swapaxes(sets, 0, 1), strict=True))
            return self._rollouts.run(values, np.array(delays))

    def tie_gains(self, values: np.ndarray, free: np.ndarray, load: np.ndarray) -> np.ndarray:
        """Keeps light joints' gains near the others'. It changes `values`, and returns the factors.

        `load` is the links' share of each motor's effort. Where that is small, a cable's pull
        passes for weight on a far weaker motor, which moves alike but could not grip. On a stand,
        legs carry so little of what they are made for that all their joints are light.
        """
        gains = values[_GAIN].copy()
        fitted = free[_GAIN]
        if not (fitted & (load >= _LIGHT)).any():
            return np.ones(len(gains))
        usual = np.median(gains[fitted & (load >= _LIGHT)])
        are_rated = self._rollouts.motors.are_rated
        alike = _RATED_ALIKE if are_rated else _ALIKE
        is_light = fitted & (are_rated | (load * gains / usual < _LIGHT))
        self._lower[_GAIN, is_light] = usual / alike
        self._upper[_GAIN, is_light] = usual * alike
        factors = np.where(is_light, gains.clip(usual / alike, usual * alike) / gains, 1.0)
        values[_EFFORTS] *= np.where(free[_EFFORTS], factors, 1.0)
        return factors

    def has_gain_at_bound(self, values: np.ndarray) -> np.ndarray:
        gains = values[_GAIN]
        return (gains < 1.02 * self._lower[_GAIN]) | (gains > 0.98 * self._upper[_GAIN])

    def solve(self, start: np.ndarray, delay: float, free: np.ndarray) -> tuple[np.ndarray, float]:
        with np.errstate(all="ignore"):
            self._rollouts.leave_out_upsets(dict(zip(NAMES, start[:, None], strict=True)), delay)
        weights = error_weights(self.run([start], [delay])[0][:, 0], self._rollouts) * free.any(
            axis=0
        )
        stride = self._rollouts.usable.size // _MOST_ROWS + 1
        weights *= np.sqrt(stride)
        scales = np.append(self.scales[free], _DELAY_SCALE)
        kinds = np.flatnonzero(free.any(axis=1))
        centre = np.append(self.centre[free], delay) / scales
        lower = np.append(self._lower[free], 0) / scales
        upper = np.append(self._upper[free], LONGEST_DELAY) / scales

        def unpack(point: np.ndarray) -> tuple[np.ndarray, float]:
            values = start.copy()
            values[free] = (point * scales)[:-1]
            return values, float(point[-1] * _DELAY_SCALE)

        def errors(sets: list[np.ndarray], delays: list[float]) -> np.ndarray:
            by_set = np.moveaxis(self.run(sets, delays)[0][::stride] * weights, 1, 0)
            return by_set.reshape(len(sets), -1, len(weights))

        def residuals(point: np.ndarray) -> np.ndarray:
            values, delay = unpack(point)
            size = np.linalg.norm(np.append(errors([values], [delay]), point - centre))
            return np.append(size, np.zeros(len(point)))

        def jacobian(point: np.ndarray) -> np.ndarray:
            values, delay = unpack(point)
            nudged = [values + _NUDGE * self.scales * (np.c_[: len(NAMES)] == k) for k in kinds]
            delays = [delay] * (len(kinds) + 1) + [delay + _NUDGE * _DELAY_SCALE]
            runs = errors([values, *nudged, values], delays)
            runs[1:] = (runs[1:] - runs[0]) / _NUDGE
            return _condensed(runs, free[kinds], point - centre)

        inside = np.minimum(0.02, (upper - lower) / 4)
        first = np.clip(np.append(start[free], delay) / scales, lower + inside, upper - inside)
        result = least_squares(
            residuals, first, jacobian, (lower, upper), ftol=1e-3, xtol=1e-4, max_nfev=30
        )
        self._information = result.jac.T @ result.jac
        self.deviations = np.sqrt(np.diag(np.linalg.inv(self._information)))
        return unpack(result.x)


def _condensed(runs: np.ndarray, free: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The Jacobian, turned so that the whole error lies along its first row.

    That changes no step of the solver, and leaves one row for each parameter. A joint's errors
    depend only on its own parameters and the delay, so each joint is reduced by itself. `runs` is
    (errors and then slopes, samples, joints), and `prior` has the prior's errors.
    """
    count = len(prior)
    columns = np.cumsum(free).reshape(free.shape)
    blocks = [np.column_stack([prior, np.eye(count)])]
    for joint in np.flatnonzero(free.any(axis=0)):
        own = free[:, joint]
        triangle = np.linalg.qr(runs[np.r_[True, own, True], :, joint].T, mode="r")
        block = np.zeros((len(triangle), count + 1))
        block[:, np.r_[0, columns[own, joint], count]] = triangle
        blocks.append(block)
    reduced = np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))
    return np.copysign(1, reduced[0, 0]) * reduced[:, 1:]


def error_weights(errors: np.ndarray, rollouts: Rollouts) -> np.ndarray:
    """For each joint. Errors that last count as one sample, not as many that agree."""
    power = np.abs(np.fft.rfft(errors, 2 * len(errors), axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1), axis=0)[: len(errors)]
    lasting = (covariance * np.cumprod(covariance > 0, axis=0)).sum(axis=0)
    variance = (2 * lasting - covariance[0]) / np.maximum(rollouts.usable.sum(axis=(0, 1)), 1)
    return 1 / np.sqrt(np.maximum(variance, 0) + _LEAST_ERROR**2)

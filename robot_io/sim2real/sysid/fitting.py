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
_NUDGE = 0.004  # of a parameter's scale: wide enough to step over friction's kinks
_DELAY_SCALE = 0.1
_UNLIMITED = 1e9
_LEAST_ERROR = 1e-5
_OWN_ERROR = 0.025  # the rollouts are not quite MuJoCo, which no amount of data can cure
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
    error: float = 0.0
    """The mean error of position, on what it was fitted to."""
    gravity_compensation: bool = False

    @property
    def determined(self) -> np.ndarray:
        """The data have cut the uncertainty to a third, and kp's to a third of kp."""
        is_gain = np.array([[name == "kp_scale"] for name in NAMES])
        narrow = 3 * self.deviations < np.where(is_gain, self.values, self.scales)
        return narrow & narrow[NAMES.index("kp_scale")]  # which gives the others their scale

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
    # A limit that is never reached has no gradient, so it starts within reach.
    peak = np.abs(problem.run([values], [delay])[1]).max(axis=(0, 1, 2))
    free[_SATURATION] = moving & (peak > 0)
    problem.scales[_SATURATION] = np.maximum(peak, 1e-9)
    problem.centre[_SATURATION] = np.where(free[_SATURATION], peak, values[_SATURATION])
    strength = values[_SATURATION].copy()
    values[_SATURATION] = problem.centre[_SATURATION]
    values[_SATURATION, free[_SATURATION]] *= 0.8
    values, delay = problem.solve(values, delay, free)
    lifted = values.copy()
    lifted[_SATURATION] = strength
    errors = problem.run([values, lifted], [delay, delay])[0]
    limited, unlimited = ((errors * _weights(errors[:, 0], rollouts)) ** 2).sum(axis=(0, 2))
    free[_SATURATION] &= unlimited - limited > _SIGNIFICANT
    values[_SATURATION] = np.where(free[_SATURATION], values[_SATURATION], strength)
    values, delay = problem.solve(values, delay, free)
    deviations = np.full(values.shape, np.nan)
    deviations[free] = problem.deviations[:-1] * problem.scales[free]
    # Only the links' known weight and inertia give the efforts a scale. The smaller their part is,
    # the more the rollouts' own error moves every parameter together.
    links = np.concatenate([np.abs(motion.rigid) for motion in motions]).max(axis=0)
    leverage = np.clip(peak / np.maximum(links, 1e-12), 1, 0.5 / _OWN_ERROR)
    deviations = np.hypot(deviations, _OWN_ERROR * leverage * values)
    return Fit(
        values,
        deviations,
        problem.scales,
        delay=round(round(delay / motors.step) * motors.step, 6),
        delay_deviation=float(np.hypot(problem.deviations[-1] * _DELAY_SCALE, motors.step / 2)),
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

    def run(self, sets: Sequence[np.ndarray], delays: Sequence[float]) -> tuple[np.ndarray, ...]:
        with np.errstate(all="ignore"):
            values = dict(zip(NAMES, np.swapaxes(sets, 0, 1), strict=True))
            return self._rollouts.run(values, np.array(delays))

    def solve(self, start: np.ndarray, delay: float, free: np.ndarray) -> tuple[np.ndarray, float]:
        with np.errstate(all="ignore"):
            self._rollouts.leave_out_upsets(dict(zip(NAMES, start[:, None], strict=True)), delay)
        weights = _weights(self.run([start], [delay])[0][:, 0], self._rollouts) * free.any(axis=0)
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
            return np.append(errors([values], [delay]), point - centre)

        def jacobian(point: np.ndarray) -> np.ndarray:
            values, delay = unpack(point)
            nudged = [values + _NUDGE * self.scales * (np.c_[: len(NAMES)] == k) for k in kinds]
            delays = [delay] * (len(kinds) + 1) + [delay + _NUDGE * _DELAY_SCALE]
            runs = errors([values, *nudged, values], delays)
            slopes = (runs[1:] - runs[0]) / _NUDGE
            matrix = np.zeros((*runs[0].shape, len(point)))
            for column, (kind, joint) in enumerate(np.argwhere(free[kinds])):
                matrix[:, joint, column] = slopes[kind, :, joint]
            matrix[..., -1] = slopes[-1]
            return np.vstack([matrix.reshape(-1, len(point)), np.eye(len(point))])

        inside = np.minimum(0.02, (upper - lower) / 4)
        first = np.clip(np.append(start[free], delay) / scales, lower + inside, upper - inside)
        result = least_squares(
            residuals, first, jacobian, (lower, upper), ftol=1e-3, xtol=1e-4, max_nfev=30
        )
        self.deviations = np.sqrt(np.diag(np.linalg.inv(result.jac.T @ result.jac)))
        return unpack(result.x)


def _weights(errors: np.ndarray, rollouts: Rollouts) -> np.ndarray:
    """For each joint. Errors that last count as one sample, not as many that agree."""
    power = np.abs(np.fft.rfft(errors, 2 * len(errors), axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1), axis=0)[: len(errors)]
    lasting = (covariance * np.cumprod(covariance > 0, axis=0)).sum(axis=0)
    variance = (2 * lasting - covariance[0]) / np.maximum(rollouts.usable.sum(axis=(0, 1)), 1)
    return 1 / np.sqrt(np.maximum(variance, 0) + _LEAST_ERROR**2)

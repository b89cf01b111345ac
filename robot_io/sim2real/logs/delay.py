"""Finds the shift at which one signal explains another best, or says why it can't be told."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

_BLOCKS = 9
_SHIFTS = 201
_MOST_SAMPLES = 20_000
FEWEST_SAMPLES = 20
_LEAST_EXPLAINED = 0.6
_LEAST_MOTION = 0.004  # rad or m: more than an encoder's flicker
MOST_IMAGES = 6000
_SHORT_TIME = 1.0  # seconds, as are the next two
_CHANGE_OVER = 0.06
_FINEST = 0.01
_PATTERNS = (2, 6)  # many suit a camera that watches, and few one that moves
_AS_GOOD = 1.15  # times the best delay's squared error, as are the next two
_STANDS_OUT = 1.25
_CLEARLY_WORSE = 1.5


class Signal(NamedTuple):
    """Values, and their times in seconds."""

    times: np.ndarray
    values: np.ndarray

    def known(self) -> "Signal":
        """Without its gaps, and in order of time."""
        kept = np.flatnonzero(np.isfinite(self.times + self.values))
        kept = kept[np.argsort(self.times[kept], kind="stable")]
        return Signal(self.times[kept], self.values[kept])

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.times, self.values)


class Delay(NamedTuple):
    """In seconds. The uncertainty is half of a 95% interval."""

    delay: float | None = None
    uncertainty: float | None = None
    reason: str = ""
    """Why it can't be told."""


def delay_between(commanded: Signal, measured: Signal, longest: float) -> Delay:
    """Their units and zeros may differ."""
    commanded = commanded.known()
    measured = measured.known()
    if len(measured.times) < FEWEST_SAMPLES or not len(commanded.times):
        return Delay(reason="there are too few samples")
    if not np.ptp(commanded.values):
        return Delay(reason="the command does not move")
    if not np.ptp(measured.values):
        return Delay(reason="nothing moves in the measurement")
    stride = len(measured.times) // _MOST_SAMPLES + 1
    times = measured.times[::stride]
    values = measured.values[::stride]
    period = float(np.median(np.diff(measured.times)))

    def unexplained(delay: float) -> np.ndarray:
        """Each sample's share. What the command was before the log began is not known."""
        command = np.interp(times - delay, *commanded, left=np.nan)
        known = np.isfinite(command)
        shares = np.zeros(len(values))
        if 2 * known.sum() < len(values) or values[known].var() < 1e-3 * values.var():
            return shares + 1 / len(values)
        cause, effect = (array[known] - array[known].mean() for array in (command, values))
        gain = max(cause @ effect, 0) / (cause @ cause + 1e-300)
        shares[known] = (effect - gain * cause) ** 2 / (effect @ effect)
        return shares

    found = _search(unexplained, period, longest, causal=True)
    if found.delay is not None and found.delay < -max(found.uncertainty or 0, period):
        early = f"the motion comes {-1000 * found.delay:.0f} ms before the command"
        return Delay(reason=f"{early}; are the two swapped?")
    return found


def delay_behind_joints(sensor: Signal, joints: Sequence[Signal], longest: float) -> Delay:
    """Over a short time, a sensor's values (times, any) change in proportion to the joints'."""
    moving = [joint for joint in joints if np.ptp(joint.values) > _LEAST_MOTION]
    if not moving:
        return Delay(reason="no joint moves")
    period = float(np.median(np.diff(sensor.times))) if len(sensor.times) > 1 else 1.0
    stride = max(int(_FINEST / period), 1)
    times, values = (array[::stride][:MOST_IMAGES] for array in sensor)
    period *= stride
    size = max(round(_SHORT_TIME / period), 5 * len(moving))
    lag = round(_CHANGE_OVER / period) or 1
    if len(times) < 4 * size:
        return Delay(reason="the recording is too short")
    windows = np.arange(0, len(times) - lag - size, size // 3)[:, None] + np.arange(size)
    values = values - values.mean(axis=0, dtype=float)
    if not np.ptp(values, axis=0).any():
        return Delay(reason="nothing moves in the measurement")
    # The strongest patterns of change are the smoothest, and leave the noise out.
    patterns = values @ np.linalg.eigh(values.T @ values)[1][:, ::-1][:, : max(_PATTERNS)]

    def unexplained(changes: np.ndarray, delay: float) -> np.ndarray:
        positions = np.transpose([joint.at(times - delay) for joint in moving])
        moved = (positions[lag:] - positions[:-lag])[windows]
        across = moved.transpose(0, 2, 1)
        energy = np.square(changes).sum(axis=(1, 2))
        gram = across @ moved + np.eye(len(moving)) * (1e-3 * np.square(moved).mean() + 1e-18)
        shared = across @ changes
        weights = 1 / (energy + energy.mean() / 10 + 1e-300)  # so that one flash does not decide
        left = energy - (shared * np.linalg.solve(gram, shared)).sum(axis=(1, 2))
        return weights * left / (weights @ energy + 1e-300)

    changes = (patterns[lag:] - patterns[:-lag])[windows]
    few, many = (partial(unexplained, changes[..., :count]) for count in _PATTERNS)
    found = _search(many, period, longest, causal=False)
    if found.delay is None:
        second = _search(few, period, longest, causal=False)
        best = min(np.linspace(-longest, longest, _SHIFTS), key=lambda delay: many(delay).sum())
        if second.delay is not None and abs(second.delay - best) < 2 * max(period, longest / 100):
            return second
    return found


def combine(delays: Sequence[Delay]) -> Delay:
    """The median of those that can be told, with an uncertainty that covers their spread."""
    told = np.array([(d.delay, d.uncertainty) for d in delays if d.delay is not None])
    if not len(told):
        return Delay(reason="; ".join(dict.fromkeys(d.reason for d in delays)))
    middle, uncertainty = np.median(told, axis=0)
    return Delay(float(middle), float(max(uncertainty, np.abs(told[:, 0] - middle).max())))


def _search(
    unexplained: Callable[[float], np.ndarray], period: float, longest: float, causal: bool
) -> Delay:
    """`unexplained` gives the share of the variance that a delay leaves, in order of time."""
    parts = len(unexplained(0))
    edges = np.unique(np.arange(_BLOCKS) * parts // _BLOCKS)

    def errors(shifts: np.ndarray) -> np.ndarray:
        return np.array([np.add.reduceat(unexplained(shift), edges) for shift in shifts])

    shifts = np.linspace(-longest, longest, _SHIFTS)
    wide = errors(shifts)
    cost = wide.sum(axis=1)
    if causal and cost.min() > 1 - _LEAST_EXPLAINED:
        return Delay(reason=f"the two have little in common at any delay up to {longest:g} s")
    step = shifts[1] - shifts[0]
    padded = np.pad(cost, 1, constant_values=np.inf)
    dips = np.flatnonzero((cost < padded[:-2]) & (cost <= padded[2:]))
    valleys = []
    for dip in dips[np.argsort(cost[dips])[:4]]:
        near = shifts[dip] + np.linspace(-2, 2, 81) * step
        blocks = errors(near)
        valleys.append((blocks.sum(axis=1).min(), dip, near, blocks))
    least = min(valley[0] for valley in valleys)
    good = [valley for valley in valleys if valley[0] <= _AS_GOOD * least + 1e-5]
    if causal:  # a periodic motion also fits a period early, which no device does
        good = [valley for valley in good if shifts[valley[1]] > -period - step] or good
    _, dip, near, blocks = min(good, key=lambda valley: valley[0])
    if not causal:  # so many joints explain a little of anything, but not at one delay throughout
        thirds = [shifts[np.argmin(part.sum(axis=1))] for part in np.array_split(wide, 3, axis=1)]
        rivals = cost[dips[np.abs(shifts[dips] - shifts[dip]) > 4 * max(period, step)]]
        if np.ptp(thirds) > 3 * max(period, step) or (rivals < _STANDS_OUT * least).any():
            return Delay(reason="no one delay stands out; is the moving robot in view?")
    elif np.median(cost) < _CLEARLY_WORSE * least + 1e-6:
        return Delay(reason="the motion is too slow or too even for any delay to fit better")
    if dip in (0, _SHIFTS - 1):
        return Delay(reason=f"the best delay is not within {longest:g} s; raise --max-delay")
    for _, rival, *_ in good:
        if cost[min(dip, rival) : max(dip, rival) + 1].max() > _CLEARLY_WORSE * cost[dip] + 1e-4:
            both = f"{1000 * shifts[dip]:.0f} and {1000 * shifts[rival]:.0f} ms"
            return Delay(reason=f"the motion repeats, so {both} fit alike; lower --max-delay")
    # A jackknife over blocks of time, since neighbouring samples' errors are not independent.
    total = blocks.sum(axis=1)
    without_each = near[np.argmin(total[:, None] - blocks, axis=0)]
    spread = np.sqrt((len(edges) - 1) * without_each.var())
    if np.isin(without_each, near[[0, -1]]).any():
        wide = np.where(np.abs(shifts - shifts[dip])[:, None] < longest / 4, wide, 1.0)
        without_each = shifts[np.argmin(wide.sum(axis=1)[:, None] - wide, axis=0)]
        spread = max(spread, np.sqrt((len(edges) - 1) * without_each.var()))
    # Between two samples, nothing says when a value changed.
    uncertainty = np.hypot(2.31 * spread, period / 2)
    return Delay(round(float(near[np.argmin(total)]), 5) + 0.0, round(float(uncertainty), 5))

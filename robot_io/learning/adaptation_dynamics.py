"""Tells a joint's wrong dynamics from its wrong sensor, since both part it from the twin's.

A soft servo or a payload moves a joint by a share of the servo's error, and friction by the way
that it goes, both after the servo's lag. A delay moves it by its speed. A sensor's offset and gain
go by the position alone.
"""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from robot_io.sim2real.logs.recordings import Track

_LAGS = (0.05, 0.15, 0.45)  # seconds: a mix of these stands for the servo's own
_MOVING = 0.02  # rad/s or m/s
_RIDGE = 1e-4  # what never varies can't be told from an offset, and is left to that


def with_real_dynamics(
    tracks: Sequence[Track], replays: Sequence[np.ndarray], counted: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each replay's positions, as they would be if the twin had the robot's dynamics.

    All are [time, joint]. `counted` marks the samples from which that is fitted.
    """
    causes = [_causes(track, replay) for track, replay in zip(tracks, replays, strict=True)]
    simulated = np.vstack(replays)
    gaps = np.vstack([track.position for track in tracks]) - simulated
    stacked = np.vstack(causes)
    weights = np.zeros(stacked.shape[1:])
    for joint, rows in enumerate(np.vstack(counted).T):
        if rows.any():
            weights[joint] = _fit(stacked[rows, joint], simulated[rows, joint], gaps[rows, joint])
    return [r + (cause * weights).sum(axis=-1) for r, cause in zip(replays, causes, strict=True)]


def _causes(track: Track, replay: np.ndarray) -> np.ndarray:
    """[time, joint, cause], all from the twin, so that they have none of the sensor's errors."""
    elapsed = track.times - track.times[0]
    period = elapsed[-1] / (len(elapsed) - 1)
    error = np.nan_to_num(track.in_force(track.times)[:, 0] - replay)
    speed = np.gradient(replay, period, axis=0)
    causes = [speed]
    for lag in _LAGS:
        kept = np.exp(-period / lag)
        for force in (error, np.tanh(speed / _MOVING)):
            causes.append(lfilter([1 - kept], [1, -kept], force, axis=0))
        # The twin starts where the joint was measured, and takes this long to forget it.
        causes.append(np.broadcast_to(np.exp(-elapsed / lag)[:, None], replay.shape))
    return np.stack(causes, axis=-1)


def _fit(causes: np.ndarray, position: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The causes' weights, by least squares beside the sensor's offset and gain."""
    sizes = np.maximum(np.sqrt(np.mean(causes**2, axis=0)), 1e-9)
    terms = np.column_stack([causes / sizes, position - position.mean(), np.ones(len(gap))])
    penalty = np.sqrt(_RIDGE * len(gap)) * np.eye(len(sizes), terms.shape[1])
    wanted = np.concatenate([gap, np.zeros(len(sizes))])
    solution = np.linalg.lstsq(np.vstack([terms, penalty]), wanted, rcond=None)[0]
    return solution[: len(sizes)] / sizes

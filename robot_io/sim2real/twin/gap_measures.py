"""How far apart two sets of episodes are: MMD and its test, CORAL, and a classifier's accuracy.

Samples have the shape (episodes, samples, axes), and `is_second` marks the second set's episodes.
An episode's samples are correlated, so only whole episodes are ever shuffled or held out.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

LEVEL = 0.05
_MOST_SPLITS = 10_000
_FOLDS = 5
_LEAST_SPREAD = 1e-6  # in SI units: less is rounding
_LEAST_SHARE = 0.01  # of the spread of a sensor's liveliest axis


class Test(NamedTuple):
    """The permutation test of one sensor."""

    mmd: float
    """Squared. It is unbiased, and so falls on either side of zero if there is no gap."""
    p_value: float
    p_adjusted: float
    """For all the sensors that were tested together."""


def standardised(samples: np.ndarray) -> np.ndarray:
    """By both sets together. An axis that hardly moves is not magnified to the others' size."""
    spread = samples.std(axis=(0, 1))
    least = max(_LEAST_SHARE * spread.max(), _LEAST_SPREAD)
    scaled = (samples - samples.mean(axis=(0, 1))) / np.maximum(spread, least)
    return np.where(spread < _LEAST_SPREAD, 0.0, scaled)


def gaussian_kernel(samples: np.ndarray) -> np.ndarray:
    """Of every pair of samples. Its width is the median distance between those that differ."""
    distances = pdist(samples.reshape(-1, samples.shape[-1]))
    width = np.median(distances[distances > 0]) if distances.any() else 1.0
    kernel = squareform(np.exp(-0.5 * (distances / width) ** 2))
    np.fill_diagonal(kernel, 1)
    return kernel


def between_episodes(kernel: np.ndarray, episodes: int) -> np.ndarray:
    """The kernel's mean for each pair of episodes."""
    count = len(kernel) // episodes
    return kernel.reshape(episodes, count, episodes, count).mean(axis=(1, 3))


def smallest_p(first: int, second: int) -> float:
    """What the test gives at best with so many episodes. Equal sets tie with their own swap."""
    ties = 2 if first == second else 1
    return max(ties / math.comb(first + second, first), 1 / _MOST_SPLITS)


def permutation_tests(kernels: Sequence[np.ndarray], is_second: np.ndarray) -> list[Test]:
    """`kernels` are each sensor's `between_episodes`.

    The adjustment is Westfall and Young's step-down by the largest statistic. Unlike Bonferroni's
    it costs nothing for sensors that move together, and needs no more episodes for more sensors.
    """
    splits = _splits(is_second)
    statistics = np.array([_mmd(kernel, splits) for kernel in kernels])
    spread = statistics.std(axis=1, keepdims=True)
    scores = np.divide(statistics, spread, out=np.zeros_like(statistics), where=spread > 1e-12)
    observed = scores[:, :1] - 1e-9  # so that rounding breaks no tie
    alone = (scores >= observed).mean(axis=1)
    rising = np.argsort(observed[:, 0])
    exceeded = (np.maximum.accumulate(scores[rising]) >= observed[rising]).mean(axis=1)
    adjusted = np.empty(len(kernels))
    adjusted[rising[::-1]] = np.maximum.accumulate(exceeded[::-1])
    return [Test(*row) for row in np.column_stack([statistics[:, 0], alone, adjusted]).tolist()]


def _splits(is_second: np.ndarray) -> np.ndarray:
    """Ways to deal the episodes into the two sets, the true one first: all, or a random choice."""
    total = len(is_second)
    count = int(is_second.sum())
    if math.comb(total, count) > _MOST_SPLITS:
        others = np.random.default_rng(0).permuted(
            np.tile(is_second, (_MOST_SPLITS - 1, 1)), axis=1
        )
    else:
        chosen = np.array(list(itertools.combinations(range(total), count)))
        every = np.zeros((len(chosen), total), bool)
        np.put_along_axis(every, chosen, True, axis=1)
        others = every[(every != is_second).any(axis=1)]
    return np.vstack([is_second, others]).astype(float)


def _mmd(kernel: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each split. No episode is compared with itself."""
    kernel = kernel - np.diag(np.diag(kernel))
    first = 1 - second
    n = first[0].sum()
    m = second[0].sum()
    to_first = first @ kernel
    to_second = kernel.sum(axis=0) - to_first
    return (
        (to_first * first).sum(axis=1) / (n * (n - 1))
        + (to_second * second).sum(axis=1) / (m * (m - 1))
        - 2 * (to_first * second).sum(axis=1) / (n * m)
    )


def coral(samples: np.ndarray, is_second: np.ndarray) -> float:
    """Sun and Saenko's: the squared Frobenius distance of the covariances, over 4 axes²."""
    axes = samples.shape[-1]
    first = np.cov(samples[~is_second].reshape(-1, axes), rowvar=False)
    second = np.cov(samples[is_second].reshape(-1, axes), rowvar=False)
    return float(np.sum((first - second) ** 2) / (4 * axes**2))


def held_out_accuracy(kernel: np.ndarray, is_second: np.ndarray) -> float:
    """Of a support vector machine that tells a sample's set, averaged over the two sets."""
    from sklearn.svm import SVC

    count = len(kernel) // len(is_second)
    labels = np.repeat(is_second, count)
    folds = np.repeat(folds_of(is_second), count)
    is_right = np.empty(len(labels), bool)
    for fold in np.unique(folds):
        held = folds == fold
        machine = SVC(kernel="precomputed", class_weight="balanced")
        machine.fit(kernel[np.ix_(~held, ~held)], labels[~held])
        is_right[held] = machine.predict(kernel[np.ix_(held, ~held)]) == labels[held]
    return float(is_right[labels].mean() + is_right[~labels].mean()) / 2


def folds_of(is_second: np.ndarray) -> np.ndarray:
    """Each set's nth episodes are held out together, since they may share a seed."""
    places = np.where(is_second, np.cumsum(is_second), np.cumsum(~is_second)) - 1
    return places % min(_FOLDS, is_second.sum(), (~is_second).sum())

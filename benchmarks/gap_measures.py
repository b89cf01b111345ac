"""Checks the measures of `robot-io gap A B` against other libraries', and its false alarms.

The comparison needs: pip install frouros pytorch-adapt dlib-bin
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal, stats
from scipy.spatial.distance import pdist

from robot_io.sim2real.logs.files import SERVO, read_bam
from robot_io.sim2real.twin import gap_measures as measures

_TRIALS = 2000
_SENSORS = 6


def wandering(random: np.random.Generator, episodes: int, samples: int) -> np.ndarray:
    """Each episode has a level of its own, and its samples are correlated by 0.95."""
    noise = random.standard_normal((episodes, samples, 3))
    level = random.standard_normal((episodes, 1, 3))
    return level + signal.lfilter([0.3], [1, -0.95], noise, axis=1)


def ours(samples: np.ndarray, is_second: np.ndarray) -> list[float]:
    scaled = measures.standardised(samples)
    kernel = measures.gaussian_kernel(scaled)
    (test,) = measures.permutation_tests(
        [measures.between_episodes(kernel, len(scaled))], is_second
    )
    accuracy = measures.held_out_accuracy(kernel, is_second)
    return [test.mmd, test.p_value, measures.coral(scaled, is_second), accuracy]


def theirs(samples: np.ndarray, is_second: np.ndarray) -> list[float]:
    import torch
    from pytorch_adapt.layers import CORALLoss

    rows = stats.zscore(samples.reshape(-1, samples.shape[-1]))
    scaled = rows.reshape(samples.shape)
    distances = pdist(rows)
    width = float(np.median(distances[distances > 0]))
    sets = [torch.tensor(np.vstack(list(scaled[marks]))) for marks in (~is_second, is_second)]
    return [
        *by_frouros(scaled, is_second, width),
        float(CORALLoss()(*sets)),
        by_dlib(scaled, is_second, width),
    ]


def by_frouros(samples: np.ndarray, is_second: np.ndarray, width: float) -> list[float]:
    """It knows no episodes. In this sum of MMDs between episodes, their own pairs cancel."""
    from frouros.detectors.data_drift import MMD
    from frouros.utils.kernels import rbf_kernel

    apart = np.zeros((len(samples), len(samples)))
    for one, other in itertools.combinations(range(len(samples)), 2):
        detector = MMD(kernel=lambda x, y: rbf_kernel(x, y, width))
        detector.fit(X=samples[one])
        apart[one, other] = detector.compare(X=samples[other])[0].distance
    apart += apart.T

    def mmd(first: np.ndarray, second: np.ndarray) -> float:
        within = (apart[np.ix_(s, s)].sum() / (len(s) * (len(s) - 1)) for s in (first, second))
        return apart[np.ix_(first, second)].mean() - sum(within) / 2

    sets = (np.flatnonzero(~is_second), np.flatnonzero(is_second))
    test = stats.permutation_test(sets, mmd, alternative="greater")
    return [test.statistic, test.pvalue]


def by_dlib(samples: np.ndarray, is_second: np.ndarray, width: float) -> float:
    import dlib

    rows = samples.reshape(-1, samples.shape[-1])
    labels = np.repeat(np.where(is_second, 1.0, -1.0), samples.shape[1])
    folds = np.repeat(measures.folds_of(is_second), samples.shape[1])
    guesses = np.empty(len(rows))
    for fold in np.unique(folds):
        held = folds == fold
        trainer = dlib.svm_c_trainer_radial_basis()
        trainer.gamma = 0.5 / width**2
        trainer.c_class1 = 0.5 / np.mean(labels[~held] > 0)
        trainer.c_class2 = 0.5 / np.mean(labels[~held] < 0)
        vectors = dlib.vectors([dlib.vector(row) for row in rows[~held].tolist()])
        machine = trainer.train(vectors, dlib.array(labels[~held].tolist()))
        guesses[held] = [np.sign(machine(dlib.vector(row))) for row in rows[held].tolist()]
    return float(np.mean([np.mean(guesses[labels == label] == label) for label in (-1, 1)]))


def agreement(logs: Path | None) -> bool:
    random = np.random.default_rng(0)
    is_second = np.arange(13) >= 6
    marks = is_second[:, None, None]
    cases = {
        "no gap": (wandering(random, 13, 30), is_second),
        "an offset": (wandering(random, 13, 30) + 1.5 * marks, is_second),
        "a gain": (wandering(random, 13, 30) * (1 + 2 * marks), is_second),
    }
    if logs:
        tracks = [read_bam(file).tracks[SERVO] for file in sorted(logs.glob("*.json"))]
        positions = [track.measured(0).at(np.linspace(0, 5.9, 50)) for track in tracks]
        is_dropped = [not track.powered().all() for track in tracks]
        cases["BAM's logs"] = (np.array(positions)[..., None], np.array(is_dropped))
    agrees = True
    for name, case in cases.items():
        rows = zip(("MMD²", "p", "CORAL", "accuracy"), ours(*case), theirs(*case), strict=True)
        for measure, our, their in rows:
            print(f"{name}, {measure}: {our:.6g}; theirs differs by {abs(our - their):.1g}")
            agrees &= abs(our - their) < (0.01 if measure == "accuracy" else 1e-9)
    return agrees


def rejections(random: np.random.Generator, offset: float) -> tuple[bool, bool, bool]:
    """For the first sensor, for any after the adjustment, and for any without it."""
    is_second = np.arange(14) >= 6
    sensors = [wandering(random, 14, 10) for _ in range(_SENSORS)]
    sensors[0][is_second] += offset
    kernels = [measures.gaussian_kernel(measures.standardised(sensor)) for sensor in sensors]
    means = [measures.between_episodes(kernel, 14) for kernel in kernels]
    _, alone, adjusted = np.transpose(measures.permutation_tests(means, is_second))
    return tuple(np.array([alone[0], adjusted.min(), alone.min()]) <= measures.LEVEL)


def rejects_by_samples(random: np.random.Generator) -> bool:
    """The usual test, which takes each sample for independent."""
    kernel = measures.gaussian_kernel(measures.standardised(wandering(random, 14, 10)))
    (test,) = measures.permutation_tests([kernel], np.arange(140) >= 60)
    return test.p_value <= measures.LEVEL


def show_rate(name: str, outcomes: ArrayLike) -> bool:
    """Returns whether the test's level is within the rate's 95% interval."""
    test = stats.binomtest(int(np.sum(outcomes)), np.size(outcomes))
    low, high = test.proportion_ci()
    print(f"  {name}: {test.k} of {test.n}, {test.statistic:.1%} ({low:.1%} to {high:.1%})")
    return bool(low <= measures.LEVEL <= high)


def false_alarms() -> bool:
    random = np.random.default_rng(1)
    alone, adjusted, unadjusted = np.transpose([rejections(random, 0) for _ in range(_TRIALS)])
    print("Of comparisons of 6 and 8 episodes, the test rejects, with 95% intervals:")
    is_met = show_rate("no gap, one sensor", alone)
    is_met &= show_rate(f"no gap, any of {_SENSORS} sensors", adjusted)
    show_rate("the same, unadjusted", unadjusted)
    show_rate("no gap, if samples are shuffled", [rejects_by_samples(random) for _ in range(50)])
    show_rate("an offset of 1.5", [rejections(random, 1.5)[0] for _ in range(100)])
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["agreement", "false_alarms"])
    parser.add_argument("--logs", type=Path, help="a folder of BAM's logs, to agree on as well")
    arguments = parser.parse_args()
    is_met = agreement(arguments.logs) if arguments.part == "agreement" else false_alarms()
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())

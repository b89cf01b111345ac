import itertools

import numpy as np
import pytest
from scipy import signal, stats
from scipy.spatial.distance import pdist

from robot_io.sim2real.twin import gap_measures as measures


def wandering(random, episodes, samples=10, axes=2):
    """Each episode has a level of its own, and each sample is nearly the one before it."""
    noise = random.standard_normal((episodes, samples, axes))
    return signal.lfilter([0.3], [1, -0.95], noise, axis=1) + random.normal(
        size=(episodes, 1, axes)
    )


def marks(first, second):
    return np.arange(first + second) >= first


def permuted(sensors, is_second):
    kernels = [measures.gaussian_kernel(measures.standardised(samples)) for samples in sensors]
    means = [measures.between_episodes(kernel, len(is_second)) for kernel in kernels]
    return measures.permutation_tests(means, is_second)


def test_mmd_is_as_defined_and_its_p_is_scipys():
    samples = wandering(np.random.default_rng(0), 9, samples=3)
    samples[4:] += 1
    scaled = stats.zscore(samples.reshape(-1, 2))
    width = np.median(pdist(scaled))
    episodes = scaled.reshape(samples.shape)

    def mean_kernel(pairs):
        apart = np.array([episodes[i][:, None] - episodes[j] for i, j in pairs])
        return np.exp(-(apart**2).sum(axis=-1) / (2 * width**2)).mean()

    def mmd(first, second):
        within = sum(mean_kernel(itertools.combinations(each, 2)) for each in (first, second))
        return within - 2 * mean_kernel(itertools.product(first, second))

    theirs = stats.permutation_test((range(4), range(4, 9)), mmd, alternative="greater")
    (ours,) = permuted([samples], marks(4, 5))
    assert ours == pytest.approx((theirs.statistic, theirs.pvalue, theirs.pvalue))


def test_with_no_gap_one_comparison_in_twenty_finds_one_however_many_sensors_there_are():
    random = np.random.default_rng(1)
    found = np.array(
        [permuted([wandering(random, 11) for _ in range(5)], marks(5, 6)) for _ in range(300)]
    )
    alone = found[..., 1] <= 0.05
    adjusted = found[..., 2] <= 0.05
    assert 0.035 < alone.mean() < 0.065
    assert alone.any(axis=1).mean() > 0.15
    assert 0.02 < adjusted.any(axis=1).mean() < 0.08


@pytest.mark.parametrize("counts", [(3, 3), (2, 5), (4, 4), (20, 20)])
def test_a_plain_gap_among_many_sensors_gets_the_smallest_p_that_there_is(counts):
    random = np.random.default_rng(2)
    sensors = [wandering(random, sum(counts)) for _ in range(12)]
    sensors[3][counts[0] :] += 50
    found = permuted(sensors, marks(*counts))
    assert found[3].p_value == pytest.approx(measures.smallest_p(*counts))
    is_enough = counts != (3, 3)
    assert [at for at, test in enumerate(found) if test.p_adjusted <= 0.05] == [3] * is_enough


def test_a_sensor_that_never_changes_has_no_gap():
    samples = 0.3 + 1e-12 * marks(4, 4)[:, None, None] * np.ones((8, 5, 2))
    assert permuted([samples], marks(4, 4))[0] == pytest.approx((0, 1, 1))
    kernel = measures.gaussian_kernel(measures.standardised(samples))
    assert measures.held_out_accuracy(kernel, marks(4, 4)) == 0.5


def test_coral_sees_a_spread_and_no_offset():
    first = np.random.default_rng(3).standard_normal((4, 500, 2))
    assert measures.coral(np.vstack([first, first + 3]), marks(4, 4)) == pytest.approx(0)
    wider = measures.coral(np.vstack([first, first * [2, 1]]), marks(4, 4))
    assert wider == pytest.approx((4 - 1) ** 2 / (4 * 2**2), rel=0.15)


def test_the_classifier_nears_the_best_accuracy_and_gains_nothing_by_knowing_an_episode():
    random = np.random.default_rng(4)
    is_second = marks(30, 10)
    apart = random.standard_normal((40, 20, 1)) + 2 * is_second[:, None, None]
    accuracy = measures.held_out_accuracy(measures.gaussian_kernel(apart), is_second)
    assert accuracy == pytest.approx(stats.norm.cdf(1), abs=0.04)
    by_chance = []
    for _ in range(20):
        still = random.standard_normal((40, 1, 30)) + random.normal(0, 0.01, (40, 5, 30))
        by_chance.append(measures.held_out_accuracy(measures.gaussian_kernel(still), is_second))
    assert np.mean(by_chance) == pytest.approx(0.5, abs=0.06)

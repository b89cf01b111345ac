import numpy as np
import pytest
from delay_logs import TIMES, wander

from robot_io.sim2real.logs.delay import Signal, delay_between


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(TIMES))


@pytest.mark.parametrize(
    "commanded, measured, reason",
    [
        (wander(TIMES), noise(1), "little in common"),
        (noise(1e-6), noise(1e-5, 1), "little in common"),
        (wander(TIMES), 0 * TIMES, "nothing moves"),
        (np.sin(20 * TIMES), np.sin(20 * (TIMES - 0.1)), "repeats"),
        (wander(TIMES), wander(TIMES + 0.2), "swapped"),
        (np.sin(TIMES / 2), np.sin((TIMES - 1.4) / 2), "--max-delay"),
        (TIMES, TIMES - 0.1 + noise(0.1), "too even"),
    ],
)
def test_what_cant_be_told(commanded, measured, reason):
    found = delay_between(Signal(TIMES, commanded), Signal(TIMES, measured), 1)
    assert found.delay is None
    assert reason in found.reason


def test_the_uncertainty_covers_the_truth_and_grows_with_noise():
    def found(size, seed):
        lasting = np.convolve(noise(size, seed), np.ones(10) / 3, "same")
        return delay_between(
            Signal(TIMES, wander(TIMES)), Signal(TIMES, 40 * (wander(TIMES - 0.2) + lasting)), 1
        )

    noisy = [found(0.3, seed) for seed in range(20)]
    assert sum(abs(each.delay - 0.2) <= each.uncertainty for each in noisy) >= 17
    assert 2 * found(0.01, 0).uncertainty < np.median([each.uncertainty for each in noisy]) < 0.1

import numpy as np
import pytest

from robot_io.datasets.lerobot.statistics import ValueStatistics


def test_quantiles_of_many_rows_come_from_a_fair_sample():
    statistics = ValueStatistics(1)
    random = np.random.default_rng(0)
    for rows in np.linspace(0, 1, 100_000).reshape(100, -1, 1):
        statistics.add(rows, random)
    assert statistics.result()["q10"] == pytest.approx([0.1], abs=0.01)

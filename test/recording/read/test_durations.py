import csv

import numpy as np
import pytest

from robot_io.recording.read.durations import Durations

SECOND = 10**9


def test_the_jitter_and_gaps_of_a_real_arm_are_measured(data):
    with (data / "log_so100_state/so100_follower_robot_state.csv").open() as file:
        intervals = np.diff([float(row["timestamp"]) for row in csv.DictReader(file)])
    durations = Durations()
    for interval in intervals:
        durations.add(round(interval * SECOND))
    assert durations.quantile(0.5) == pytest.approx(np.median(intervals), rel=0.005)
    assert durations.deviation == pytest.approx(intervals.std())
    assert durations.longest / SECOND == pytest.approx(0.394, abs=0.001)
    assert durations.gaps == pytest.approx((intervals > 1.8 * np.median(intervals)).sum(), abs=1)

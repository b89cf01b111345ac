import math

import pytest
from rig import MS, array

from robot_io.safety.filters.low_pass import LowPass

TENTH_OF_A_SECOND = 1 / (2 * math.pi * 0.1)


def test_it_closes_the_gap_by_the_time_that_has_passed():
    low_pass = LowPass(TENTH_OF_A_SECOND, array([3]), 500 * MS)
    values = [low_pass.apply(array([1]), now * MS)[0] for now in (600, 800)]
    assert values == pytest.approx([1 + 2 / math.e, 1 + 2 / math.e**3])


@pytest.mark.parametrize(("start", "value"), [(1e-6, 0), (1.1e-6, 1.1e-6)])
def test_it_snaps_to_what_is_wanted_at_the_end(start, value):
    assert LowPass(TENTH_OF_A_SECOND, array([start]), 7).apply(array([0]), 7)[0] == value

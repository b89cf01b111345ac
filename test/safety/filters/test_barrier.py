import pytest
from rig import array

from robot_io.safety.filters.barrier import Barrier, Gaps


@pytest.mark.parametrize(
    ("spare", "rates", "first"),
    [
        ([0.1, 0.3], [-1, -2], 0),
        ([0.1, 0.3], [-1, -4], 1),
        ([0, 0.3], [1, -1], 1),  # one that opens is never used up
        ([0.01, -5], [-1, -1], 1),
    ],
)
def test_the_gap_that_closes_first(spare, rates, first):
    assert Gaps(array(spare), array(rates)[:, None]).first_closed(array([1])) == first


def test_a_barrier_has_no_speed_limit_unless_it_says_so():
    assert Barrier.speed_scale(None, array([9])) == 1

import pytest
from rig import MS

from robot_io.safety.deadlines import Deadlines


@pytest.mark.parametrize(
    ("period", "stalls", "expected"),
    [
        (10, [(0, 0)], ""),
        (10, [(50, 0)], ""),
        (10, [(51, 0)], "stalled for 510 ms"),
        (500, [(2, 0)], ""),
        (500, [(3, 0)], "stalled for 1500 ms"),
        (10, [(40, 400 * n) for n in range(4)], ""),
        (10, [(20, 500 * n) for n in range(5)], "missed 100 ticks in 2 s"),
        (10, [(20, 501 * n) for n in range(5)], ""),
        (10, [(19, 400 * n) for n in range(5)], ""),
    ],
)
def test_deadlines_forgive_a_stall_but_not_a_habit(period, stalls, expected):
    deadlines = Deadlines(period * MS)
    assert [deadlines.note(missed, at * MS) for missed, at in stalls][-1] == expected


def test_ticks_that_were_not_missed_are_no_stalls():
    deadlines = Deadlines(10 * MS)
    found = [deadlines.note(missed, 0) for missed in (50, 0, 0, 0, 50)]
    assert found == [""] * 5

import pytest
from rig import ARM, MS, array

from robot_io.safety.slow_move import SlowMove
from robot_io.station.spec.station import Rules


def move_to(*goal):
    return SlowMove(ARM, Rules(per_radian=(1, 0.1, 1)), array(goal), [0, 0, 0], 7)


def test_it_goes_in_a_straight_line_with_the_slowest_joint_at_a_quarter_of_its_limit():
    target = move_to(1, -1, 0).target([0.5, 0, 0], 7)
    assert (target.mode, target.source, list(target.velocity)) == (
        "velocity",
        "",
        [0.125, -0.25, 0],
    )


@pytest.mark.parametrize(("goal", "mode"), [(0.05, "position"), (0.051, "velocity")])
def test_the_last_tenth_of_a_second_goes_to_the_position(goal, mode):
    move = move_to(goal, 0, 0)
    assert move.target([0, 0, 0], 7).mode == mode
    assert (move.has_ended([0, 0, 0], 7), move.has_ended([goal, 0, 0], 7)) == (False, True)


@pytest.mark.parametrize(
    ("sent", "progressed_at"),
    [([1.9e-5, 0, 0], 7), ([2.1e-5, 0, 0], 9), ([0, 2.1e-6, 0], 9), ([-0.5, 0, 0], 7)],
)
def test_it_ends_a_second_after_it_last_came_nearer(sent, progressed_at):
    move = move_to(1, 0.1, 0)
    move.target([0, 0, 0], 7)
    move.target(sent, 9)
    ended = [move.has_ended(sent, progressed_at + 1000 * MS + ns) for ns in (0, 1)]
    assert ended == [False, True]


def test_one_that_has_not_set_off_has_its_second_too():
    assert not move_to(1, 0, 0).has_ended([0, 0, 0], 7 + 1000 * MS)

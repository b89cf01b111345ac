import pytest
from rig import ARM, MS, arm, heartbeat, state_at

from robot_io.safety.interlocks import NeighbourInterlock, StandbyInterlock
from robot_io.safety.peers import Peers


def test_a_standby_must_have_answered_within_half_a_second():
    standby = StandbyInterlock("legs")
    assert standby.problem(0) == "The standby of legs is silent."
    standby.answered_at = 7
    assert [bool(standby.problem(500 * MS + ns)) for ns in (7, 8)] == [False, True]


def test_a_neighbours_joints_must_be_fresh():
    neighbours = NeighbourInterlock([(ARM, "left")])
    assert neighbours.problem(0, Peers({}), False).startswith("arm's joints")
    neighbours.states["arm"] = state_at([0, 0, 0], stamp=7)
    problems = [neighbours.problem(250 * MS + ns, Peers({}), False) for ns in (7, 8)]
    assert list(map(bool, problems)) == [False, True]


@pytest.mark.parametrize(
    ("cause", "exiting", "missed"),
    [("exit", True, "other"), ("exit", False, "arm"), ("", True, "arm")],
)
def test_at_exit_a_neighbour_that_has_left_is_not_missed(cause, exiting, missed):
    peers = Peers({})
    peers.receive("left", heartbeat(0, cause=cause))
    neighbours = NeighbourInterlock([(ARM, "left"), (arm(name="other"), "right")])
    assert neighbours.problem(0, peers, exiting).startswith(f"{missed}'s joints")

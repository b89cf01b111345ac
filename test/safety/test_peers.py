import pytest
from rig import MS, heartbeat

from robot_io.safety.peers import Peers
from robot_io.safety.state import Fault
from robot_io.timing.clock import NEVER


def test_a_peer_is_silent_before_its_first_heartbeat_and_half_a_second_after_its_last():
    peers = Peers({"a": "fallback"})
    assert (peers.unready(0), peers.has_gone_silent("a", 0)) == ("The node a is silent.", False)
    assert not peers.is_exiting("a")
    peers.receive("a", heartbeat(7))
    assert (peers.unready(7 + 500 * MS), peers.has_gone_silent("a", 7 + 500 * MS)) == ("", False)
    assert peers.unready(8 + 500 * MS) and peers.has_gone_silent("a", 8 + 500 * MS)


def test_the_first_timeout_is_that_of_the_watched_peer_that_was_heard_longest_ago():
    peers = Peers({"a": "fallback", "b": "fallback"})
    timeouts = []
    for stamp, node in enumerate(("camera", "a", "b", "a")):
        peers.receive(node, heartbeat(stamp))
        timeouts.append(peers.first_timeout)
    assert timeouts == [NEVER, 1 + 500 * MS, 1 + 500 * MS, 2 + 500 * MS]


@pytest.mark.parametrize(
    ("state", "cause", "exiting", "moving", "stops"),
    [
        ("fallback", "", False, False, True),
        ("fallback", "", True, False, False),
        ("fallback", "", True, True, True),
        ("fallback", "exit", False, False, False),
        ("fallback", "exit", False, True, False),
        ("estopped", "exit", False, False, False),
        ("estopped", "exit", True, True, True),  # the stop button may not leave while it moves
    ],
)
def test_whose_silence_is_a_stop(state, cause, exiting, moving, stops):
    peers = Peers({"unheard": "fallback", "peer": state})
    peers.receive("peer", heartbeat(0, cause=cause))
    stop = Fault("silent_node", "The node peer has gone silent."), state
    assert peers.stops(501 * MS, exiting=exiting, moving=moving) == ([stop] if stops else [])


@pytest.mark.parametrize(
    ("state", "cause", "guarding", "silence"),
    [
        ("active", "enable", True, 500),
        ("idle", "exit", True, 500),
        ("estopped", "estop", True, 125),
        ("active", "enable", False, 125),
    ],
)
def test_a_stall_is_not_taken_for_the_end_of_a_node_that_may_move(state, cause, guarding, silence):
    peers = Peers({})
    peers.receive("arm", heartbeat(7, state, cause))
    ended = [peers.have_ended(["unheard", "arm"], silence * MS + ns, guarding) for ns in (7, 8)]
    assert ended == [False, True]

import pytest
from rig import ARM, arm, state_at

from robot_io.safety.fallback import last_stop, reaction_to
from robot_io.safety.guard import Guard
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Rules


@pytest.mark.parametrize(
    ("fallback", "cause", "culprit", "powered", "unpowered"),
    [
        ("hold", "stale_command", "", "brake", "brake"),
        ("home", "stale_command", "", "go_home", "brake"),
        ("home", "exit", "", "go_home", "brake"),
        ("home", "estop", "", "brake", "brake"),
        ("home", "tracking_error", "other", "brake", "brake"),
        ("home", "tracking_error", "arm", "give_way", "brake"),
        ("home", "device_fault", "arm", "leave_holding", "brake"),
        ("damp", "tracking_error", "arm", "damp", "brake"),
        ("limp", "estop", "", "limp", "brake"),  # an arm may be holding something, and would fall
    ],
)
def test_what_a_stop_does_to_an_arm(fallback, cause, culprit, powered, unpowered):
    fault = Fault(cause, "", culprit)
    rules = Rules(fallback=fallback)
    assert [reaction_to(fault, ARM, rules, p) for p in (True, False)] == [powered, unpowered]


@pytest.mark.parametrize(
    ("cause", "sent"),
    [("restart", "damp"), ("estop", "damp"), ("disable", "damp"), ("reset", None)],
)
def test_a_stop_reaches_legs_that_may_still_obey_a_dead_node(cause, sent):
    guard = Guard(arm(kind="legs"), Rules(smooth=False, fallback="damp"))
    guard.stop(Fault(cause, ""), None, 1)
    assert [guard.output(state_at([0, 0, 0]), now, True) for now in (2, 3)] == [sent, None]


def test_a_device_whose_node_ends_cannot_go_home():
    stops = [last_stop(Rules(fallback=fallback)) for fallback in ("hold", "home", "damp", "limp")]
    assert stops == ["hold", "hold", "damp", "limp"]

import math

import pytest
from rig import ARM, TURNING, arm, state_at

from robot_io.safety.resting import distance_from_rest, refuses_rest
from robot_io.safety.state import StateMachine
from robot_io.station.spec.station import Rules

REST = (0, -1, 0)


@pytest.mark.parametrize(
    ("kind", "state", "rest", "fallback", "refusal"),
    [
        ("arm", "active", REST, "hold", ""),
        ("arm", "idle", REST, "limp", ""),
        ("gripper", "active", None, "limp", ""),
        ("gripper", "fallback", None, "hold", "reset it first"),
        ("arm", "idle", None, "hold", "no `rest` pose"),
        ("arm", "active", REST, "damp", "it has `fallback: damp`"),
        ("arm", "active", REST, "limp", "it has `fallback: limp`"),
        ("legs", "idle", None, "damp", "legs are not moved"),
    ],
)
def test_what_would_fall_is_not_sent_to_rest(kind, state, rest, fallback, refusal):
    machine = StateMachine(0)
    machine.state = state
    found = refuses_rest(arm(kind=kind), Rules(rest=rest, fallback=fallback), machine)
    assert refusal in found and found.endswith("`robot-io relax --here`.") == bool(refusal)
    assert bool(found) == bool(refusal)


@pytest.mark.parametrize(
    ("position", "words"),
    [
        ([0.2, -1.019, 0], ""),
        ([0.21, -1, 0], "a stopped 0.21 short"),
        ([0.25, -1.03, 0], "b stopped 0.03"),
        ([0, -1.03, 0], "b stopped 0.03"),
    ],
)
def test_every_joint_must_be_near_its_rest(position, words):
    found = distance_from_rest(ARM, Rules(rest=REST, per_radian=(1, 0.1, 1)), state_at(position))
    assert words in found and bool(found) == bool(words)


def test_a_whole_turn_of_a_continuous_joint_is_no_distance_nor_is_having_no_rest_pose():
    state = state_at([0, -1, math.tau])
    assert distance_from_rest(TURNING, Rules(rest=REST), state) == ""
    assert distance_from_rest(ARM, Rules(), state) == ""

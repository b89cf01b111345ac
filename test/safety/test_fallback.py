"""Legs may go on obeying a node that has died, so the next one stops them before any enable."""

import msgspec
import numpy as np
import pytest
from rig import ARM

from robot_io.hal import JointState
from robot_io.safety.guard import Guard
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Rules


@pytest.mark.parametrize(
    ("kind", "cause", "sent"),
    [
        ("legs", "restart", "damp"),
        ("legs", "estop", "damp"),
        ("legs", "disable", "damp"),
        ("legs", "reset", None),
        ("arm", "estop", None),  # it may be holding something, and would fall
    ],
)
def test_a_stop_reaches_legs_that_were_never_enabled(kind, cause, sent):
    guard = Guard(msgspec.structs.replace(ARM, kind=kind), Rules(smooth=False, fallback="damp"))
    guard.stop(Fault(cause, ""), None, 1)
    state = JointState(stamp=2, name=ARM.joints, position=np.zeros(3))
    assert [guard.output(state, now, True) for now in (2, 3)] == [sent, None]

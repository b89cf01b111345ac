"""A tool's targets in the schedule, whatever the solver makes of them; and a hand-back."""

import numpy as np
import pytest
from rig import ARM, MS, Rig, array
from world import assert_within_limits

from robot_io.hal.commands import ToolCommand
from robot_io.safety.reach import ToolSolver


class Sliders(ToolSolver):
    """The tool's position is the joints'."""

    def __init__(self):
        self.aims = []
        self.goal = np.zeros(3)

    def prepare(self, command):
        pass

    def aim(self, command, afresh):
        self.aims.append(afresh)
        self.goal = command.position + self.goal * bool(command.relative_to)

    def step(self, now):
        return self.goal, True

    def distance_to_goal(self):
        return 0.0, 0.0


@pytest.fixture
def rig():
    rig = Rig()
    rig.guard.solver = Sliders()
    rig.guard.enable(rig.state, rig.now)
    return rig


def reach(rig, position=(0.1, 0, 0), orientation=None, source="me", **fields):
    arrays = {"position": array(position), "orientation": array(orientation)}
    return rig.guard.submit(ToolCommand(stamp=0, source=source, **arrays, **fields), rig.now)


def test_what_a_solver_asks_for_is_filtered_and_owned_like_any_goal(rig):
    assert not reach(rig, [9, -9, 1], [0, 0, 0, 1])
    assert "me owns it" in reach(rig, source="you")
    assert list(rig.tick(400).position) == [1, -2, 1] and rig.owner == ""
    assert_within_limits(np.array(rig.track), ARM)


def test_steps_of_one_instant_all_count_and_a_joint_command_ends_the_series(rig):
    for _ in range(3):
        reach(rig, relative_to="target", period=0.2)
    assert rig.tick(50).position == pytest.approx([0.3, 0, 0])
    rig.tick(1, position=[0, 0, 0])
    reach(rig, compliant=True)
    rig.tick(30)
    assert rig.guard.solver.aims == [True, False, False, True]
    assert [fault.cause for fault in rig.faults] == ["stale_command"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"position": [0, 0]}, "bad_shape"),
        ({"position": [0, 0, np.inf]}, "bad_value"),
        ({"orientation": [0, 0, 0, 2]}, "bad_value"),
        ({"relative_to": "x"}, "bad_shape"),
        ({"frame": "x"}, "bad_shape"),
        ({"period": -1}, "bad_value"),
    ],
)
def test_an_unsound_one_is_dropped_and_a_streams_bad_value_is_a_fault(rig, fields, cause):
    assert reach(rig, **{"period": 0.01, **fields})
    assert rig.guard.dropped == {cause: 1} and bool(rig.guard.faults) == (cause == "bad_value")
    assert rig.guard.solver.aims == []


def test_a_device_with_no_solver_refuses():
    assert "only an arm" in reach(Rig())


@pytest.mark.parametrize("hands_back", [True, False])
def test_only_a_hand_back_lets_the_former_owner_in_and_it_is_joined_gently(hands_back):
    rig = Rig()
    far = {"position": [0.9, 0, 0], "period": 0.01}
    rig.send(position=[0, 0, 0], period=0.01)
    rig.send(source="you", position=[0, 0, 0], takeover=True)
    rig.tick(2)
    rig.send(source="you", release=True, takeover=hands_back)
    assert bool(rig.send(stamp=rig.now - MS, **far)) != hands_back
    assert list(rig.tick(300, takeover=True, **far).position) == far["position"]
    fastest = np.diff(rig.track, axis=0).max() * 100
    assert fastest == pytest.approx(0.35 * 2 if hands_back else 2, abs=0.02)

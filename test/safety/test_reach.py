"""A tool's targets in the schedule, whatever the solver makes of them."""

import numpy as np
import pytest
from rig import ARM, MS, Rig, Sliders, array
from world import assert_within_limits

from robot_io.hal.commands import ToolCommand
from robot_io.safety.admission import PLAUSIBLE, Drop
from robot_io.safety.reach import Reach
from robot_io.station.spec.station import Rules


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
        ({"position": [0, 0, np.nan]}, "bad_value"),
        ({"position": [0, 0, -PLAUSIBLE]}, "bad_value"),
        ({"orientation": [0, 0, 0, 1.11]}, "bad_value"),
        ({"orientation": [0, 0, 0, 0.89]}, "bad_value"),
        ({"orientation": [0, 0, 1]}, "bad_shape"),
        ({"force": np.zeros(4)}, "bad_shape"),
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
    rig = Rig()
    assert "only an arm" in reach(rig) and rig.guard.dropped == {"mode_refused": 1}


@pytest.mark.parametrize("frame", ["world", "tool"])
def test_a_step_from_the_measured_pose_is_taken_in_either_frame(rig, frame):
    assert reach(rig, relative_to="measured", frame=frame) == ""
    assert rig.tick().mode == "position"


def test_what_follows_a_part_that_is_left_out_is_checked_too():
    with pytest.raises(Drop, match="force has 2 values, not 3"):
        Reach(ToolCommand(stamp=0, force=np.zeros(2)), Sliders(), Rules(), 1)


@pytest.mark.parametrize(
    ("fields", "timeout", "presses"),
    [
        ({}, None, False),
        ({"period": 0.2}, 600 * MS, False),
        ({"force": np.ones(3)}, 250 * MS, True),
    ],
)
def test_its_targets_say_whether_they_go_stale_and_may_press(fields, timeout, presses):
    for stamp, expected in ((0, 7), (5, 5)):
        command = ToolCommand(stamp=stamp, source="me", **fields)
        target = Reach(command, Sliders(), Rules(), 7).sample(9)
        assert (target.stamp, target.source, target.dense) == (expected, "me", False)
        assert (target.timeout, target.presses) == (timeout, presses)


def test_a_solvers_problem_is_taken_once():
    solver = Sliders()
    solver.problem = "It is stuck."
    assert [solver.take_problem(), solver.take_problem()] == ["It is stuck.", ""]

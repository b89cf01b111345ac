"""Which joint commands are admitted, and as what."""

import math

import msgspec
import numpy as np
import pytest
from rig import ARM, LIMITS, MS, Rig, array

from robot_io.hal.commands import JointCommand, ToolCommand
from robot_io.safety.admission import Drop, admit, is_stream
from robot_io.station.spec.station import Rules

GO = [0.5, -0.5, 0.2]
ONES = [1, 1, 1]
ZEROS = [0, 0, 0]


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        (
            {"name": ("a", "b"), "position": [0, 0]},
            "bad_joints",
            "c is missing; name each of a, b, c",
        ),
        ({"name": ("a", "b", "x"), "position": GO}, "bad_joints", 'no joint "x"'),
        ({"name": ("a", "b", "b"), "position": GO}, "bad_joints", "named twice"),
        ({"name": ("a", "b", "c", "c"), "position": [0] * 4}, "bad_joints", "named twice"),
        ({"name": (), "position": GO}, "bad_joints", "a is missing"),
        ({"position": []}, "bad_shape", "0 values for 3 joints"),
        ({}, "bad_shape", "give a position"),
        ({"position": GO, "kp": ONES}, "bad_shape", "give a position"),
        ({"position": GO, "effort": ONES}, "bad_shape", "give a position"),
        ({"position": [0, math.nan, 0]}, "bad_value", "holds nan"),
        ({"position": [0, 0, -1e6]}, "bad_value", "holds 1e+06"),
    ],
)
def test_a_malformed_command_is_dropped_and_counted(command, cause, words):
    rig = Rig()
    assert words in rig.send(**command) == rig.guard.last_drop
    assert (rig.guard.dropped, rig.owner) == ({cause: 1}, "")
    assert list(rig.tick(5).position) == ZEROS
    assert not rig.faults


@pytest.mark.parametrize(
    "command",
    [
        {"position": [math.inf, 0, 0], "period": 0.02},
        {"velocity": [1e9, 0, 0]},
        {"position": GO, "kp": [1, -0.1, 1], "kd": ONES},
        {"position": GO, "kp": ONES, "kd": [1, -0.1, 1]},
        {"position": GO, "period": 2.1},
        {"position": GO, "period": -0.1},
    ],
)
def test_a_stream_that_breaks_down_is_a_fault(command):
    rig = Rig()
    rig.send(**command)
    rig.tick()
    assert [fault.cause for fault in rig.faults] == ["bad_command"]


def test_modes_that_outlive_a_crash_need_a_watchdog_or_an_opt_in():
    rig = Rig(allow_rate_modes=False)
    for command in (
        {"velocity": ONES},
        {"effort": ONES},
        {"position": GO, "kp": [1, 0, 1], "kd": ONES},
    ):
        assert "allow_without_watchdog" in rig.send(**command)
    pd = {"position": GO, "kp": [2, 2, 2], "kd": [4, 4, 4]}
    assert rig.send(**pd, effort=[0, -1, 0]) and rig.send(
        **pd, effort=[0.2, 0, 0], velocity=[0.2, 0, 0]
    )
    assert not rig.send(**pd, effort=[0.9, 0, 0], velocity=[0, 0.2, 0])
    assert rig.guard.dropped == {"mode_refused": 5}


def test_an_effort_needs_a_limit():
    rig = Rig(changes={"limits": msgspec.structs.replace(LIMITS, effort=(1, math.inf, 1))})
    assert "limits.effort" in rig.send(effort=ONES)
    assert "limits.effort" in rig.send(position=GO, kp=ONES, kd=ONES, effort=[0, 1, 0])
    assert not rig.send(position=GO, kp=ONES, kd=ONES)
    assert "limits.effort" in rig.send(effort=ZEROS)
    assert rig.guard.dropped == {"mode_refused": 3}


def admitted(rules=None, name=ARM.joints, period=0.0, stamp=0, **arrays):
    arrays = {key: array(values) for key, values in arrays.items()}
    command = JointCommand(stamp=stamp, name=name, source="me", period=period, **arrays)
    return admit(command, ARM, rules or Rules(), 77)


@pytest.mark.parametrize(
    ("arrays", "mode", "timeout"),
    [
        ("position", "position", None),
        ("position velocity", "position", None),
        ("velocity", "velocity", 250 * MS),
        ("effort", "effort", 250 * MS),
        ("position kp kd", "pd", 250 * MS),
        ("position kp kd velocity", "pd", 250 * MS),
        ("position kp kd effort", "pd", 250 * MS),
        ("position kp kd velocity effort", "pd", 250 * MS),
    ],
)
def test_the_arrays_decide_the_mode_and_are_put_in_the_devices_order(arrays, mode, timeout):
    target = admitted(name=("c", "a", "b"), **dict.fromkeys(arrays.split(), (3, 1, 2)))
    assert (target.mode, target.timeout, target.stamp, target.source) == (mode, timeout, 77, "me")
    assert not (target.presses or target.dense)
    for name in arrays.split():
        assert getattr(target, name).tolist() == [1, 2, 3]
    if mode == "pd":
        for name in {"velocity", "effort"} - set(arrays.split()):
            assert getattr(target, name).tolist() == ZEROS


@pytest.mark.parametrize(
    ("period", "dense", "timeout"),
    [
        (0.001, True, 250),
        (0.0149, True, 250),
        (0.015, False, 250),
        (0.1, False, 300),
        (2, False, 6000),
    ],
)
def test_the_period_sets_the_timeout_and_whether_targets_are_dense(period, dense, timeout):
    target = admitted(position=GO, period=period, stamp=5)
    assert (target.dense, target.timeout, target.stamp) == (dense, timeout * MS, 5)
    assert admitted(Rules(timeout=0.1), position=GO, period=period).timeout == 100 * MS


@pytest.mark.parametrize("dtype", [float, np.float32, int])
def test_a_target_is_a_copy_in_doubles_and_may_be_just_short_of_implausible(dtype):
    command = JointCommand(stamp=0, name=ARM.joints, position=np.full(3, 999_999, dtype))
    target = admit(command, ARM, Rules(), 1)
    command.position[0] = 0
    assert target.position.dtype == float and target.position.tolist() == [999_999] * 3


def test_feed_forward_may_carry_a_joint_less_than_half_a_radian_or_five_centimetres():
    rules = Rules(allow_rate_modes=False, per_radian=(1, 1, 0.1))
    pd = {"position": GO, "kp": [10] * 3, "kd": [2] * 3}
    assert admitted(rules, **pd).mode == "pd"
    assert admitted(rules, **pd, effort=[4.9, 7, 0.49], velocity=[0, -2, 0]).mode == "pd"
    assert admitted(rules, position=GO, kp=ONES, kd=ZEROS).mode == "pd"
    for pushing in ({"effort": [5, 0, 0]}, {"velocity": [0, -2.5, 0]}, {"effort": [0, 0, 0.5]}):
        with pytest.raises(Drop, match="no watchdog"):
            admitted(rules, **pd, **pushing)


def test_a_mode_that_the_driver_lacks_is_refused():
    with pytest.raises(Drop, match="takes only position, pd commands") as drop:
        admitted(Rules(modes=("position", "pd")), velocity=ONES)
    assert drop.value.cause == "mode_refused"


def test_a_long_name_is_cut_short_in_the_message():
    with pytest.raises(Drop, match=f'"{"x" * 60}"; the joints are a, b, c'):
        admitted(name=("x" * 61,), position=[0])


def test_a_tool_command_is_a_stream_if_it_has_a_period_or_yields():
    forms = [{}, {"period": 0.1}, {"compliant": True}]
    assert [is_stream(ToolCommand(stamp=0, **form)) for form in forms] == [False, True, True]

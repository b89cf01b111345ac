"""How a FollowJointTrajectory goal is judged."""

import math

import numpy as np
import pytest

from robot_io.hal import Device, JointLimits, JointState, ModelJoint
from robot_io.hal.commands import ACTION_SOURCE, JointCommand, Trajectory, Waypoint
from robot_io.hal.status import DeviceStatus, SafetyStatus
from robot_io.ros_api.trajectory_goal import Goal, Tolerances
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND, nanoseconds


@pytest.mark.parametrize(
    ("tolerances", "moments", "code"),
    [
        (Tolerances(), [(1.05, 0.99, ACTION_SOURCE), (1.1, 0.99, "")], 0),
        (Tolerances(), [(1.1, 0.8, ""), (1.9, 0.8, ""), (2.2, 0.8, "")], -5),
        (Tolerances(goal={"a": -1}), [(1.1, 0.8, "")], 0),
        (Tolerances(seconds=0.2), [(1.1, 0.8, ACTION_SOURCE), (1.3, 0.8, ACTION_SOURCE)], -5),
        (Tolerances(), [(0.3, 0.0, ACTION_SOURCE), (0.4, 0.0, ACTION_SOURCE)], -4),
        (Tolerances(path={"a": 0.1}), [(0.2, 0.0, ACTION_SOURCE)], -4),
        (Tolerances(), [(0.5, 0.5, "teleop")], -1),
    ],
)
def test_a_goal_is_judged_by_what_the_arm_does(tolerances, moments, code):
    """From 0 to 1 in a second. A moment is a time, a position and the arm's owner."""
    arm = Device(name="arm", kind="arm", rate=100, joints=("a",))
    path = Trajectory(stamp=0, name=arm.joints, points=[Waypoint(1.0, np.ones(1))])
    goal = Goal(path, tolerances, arm, Rules(tracking_error=0.35), SECOND)
    outcomes = []
    for seconds, position, owner in [(0, 0.0, ""), *moments]:
        now = SECOND + nanoseconds(seconds)
        devices = (DeviceStatus(name="arm", owner=owner),)
        state = JointState(stamp=now, name=arm.joints, position=np.array([position]))
        status = SafetyStatus(
            stamp=now, state="active", reason="", cause="", since=1, devices=devices
        )
        outcomes.append(goal.judge(state, status, now))
    assert not any(outcomes[:-1]) and outcomes[-1].code == code


@pytest.mark.parametrize(
    ("point", "end"),
    [
        (Waypoint(1, np.array([3.5 - math.tau])), 3.5),
        (Waypoint(1, None, np.array([0.6])), 3.5),
        (Waypoint(1, None, None, np.array([1.2])), 3.5),
    ],
)
@pytest.mark.parametrize(("error", "blocked", "code"), [(0, 0, 0), (0.1, 0, -5), (0, 0.06, -5)])
def test_a_partial_goal_is_judged_on_its_joint_and_on_the_nearest_turn(
    point, end, error, blocked, code
):
    arm = Device(
        name="arm",
        kind="arm",
        rate=100,
        joints=("a", "b"),
        limits=JointLimits(lower=(-1, -math.inf), upper=(1, math.inf), velocity=(1, 1)),
        model_joints=(ModelJoint(-1, 1), ModelJoint(-math.inf, math.inf)),
    )
    path = Trajectory(stamp=0, name=("b",), points=[point])
    goal = Goal(path, Tolerances(seconds=0.1), arm, Rules(tracking_error=0.35), SECOND)
    devices = (DeviceStatus(name="arm", owner=ACTION_SOURCE),)
    moments = [(SECOND, [0, 3.1], 3.2), (3 * SECOND, [0.2, end + error], end - blocked)]
    for now, position, setpoint in moments:
        state = JointState(stamp=now, name=arm.joints, position=np.array(position))
        status = SafetyStatus(
            stamp=now, state="active", reason="", cause="", since=1, devices=devices
        )
        sent = JointCommand(stamp=now, position=np.array([0.2, setpoint]), velocity=np.zeros(2))
        outcome = goal.judge(state, status, now, sent)
    assert outcome.code == code

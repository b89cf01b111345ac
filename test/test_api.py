"""`Robot.wait`: it returns when a goal is reached, and otherwise says why not."""

import logging

import numpy as np
import pytest
from manual import example
from processes import wait_for
from world import publisher, world

import robot_io
from robot_io import InputError, StationError
from robot_io.hal.commands import JointCommand
from robot_io.transport import streams


@pytest.fixture
def robot(blind_so101):
    """Its servos are soft, so it sags."""
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        yield robot


def goal_of(robot, device="arm"):
    robot.sleep(0.06)  # the status waits for a heartbeat
    return robot.status()["devices"][device]["goal"]


def test_it_returns_once_a_soft_arm_rests_below_its_goal(robot):
    robot.wait("arm")  # it has none yet
    goal = np.add(robot.devices["arm"].home, 0.25)
    robot.command("arm", position=goal)
    robot.wait("arm")
    arm = robot.observe()["arm"]
    sag = np.abs(arm.position - goal).max()
    assert 0.03 < sag < 0.1 and np.abs(arm.velocity).max() < 0.05
    assert goal_of(robot)["distance"] == pytest.approx(sag, abs=0.005)
    assert robot.status()["warnings"] == []


def test_a_tools_goal_ends_although_five_joints_cannot_keep_its_orientation(robot):
    goal = np.add(robot.observe()["arm"].tool_position, [0, 0.05, 0.02])
    robot.command_tool("arm", position=goal)
    robot.wait("arm", timeout=5)
    assert robot.observe()["arm"].tool_position == pytest.approx(goal, abs=0.002)


@pytest.mark.parametrize(
    ("goal", "why"), [([0.6, 0, 0.15], "out of reach"), ([0.25, 0, -0.1], "table is in the way")]
)
def test_a_tools_goal_that_is_missed_says_by_how_much(robot, goal, why):
    robot.command_tool("arm", position=goal)
    with pytest.raises(StationError, match=why) as raised:
        robot.wait("arm")
    miss = np.linalg.norm(robot.observe()["arm"].tool_position - goal)
    status = goal_of(robot)
    assert (status["state"], status["distance"]) == ("missed", pytest.approx(miss, abs=0.001))
    assert f"The tool is {status['distance']:.3f} m from it" in str(raised.value)
    assert robot.status()["warnings"] == [str(raised.value)]


def test_a_joint_that_is_held_back_by_less_than_the_tracking_error_has_missed_its_goal(robot):
    world(robot)[0].joint("shoulder_pan").damping = 1e5
    robot.command("arm", position={"shoulder_pan": 0.2})
    with pytest.raises(StationError, match=r"holds it back.* shoulder_pan is 0.200 rad from it"):
        robot.wait("arm")
    assert robot.status()["state"] == "active"


def test_a_gripper_that_is_stopped_has_grasped_if_it_was_closing(robot):
    gripper = robot.devices["gripper"]
    closed, opened = gripper.model_joints[0].stroke
    robot.command("gripper", position=(closed + opened) / 2)
    robot.wait("gripper")
    world(robot)[0].joint(gripper.joints[0]).damping = 1e5
    robot.command("gripper", position=closed)
    robot.wait("gripper")
    assert (goal_of(robot, "gripper")["state"], robot.status()["warnings"]) == ("grasping", [])
    robot.command("gripper", position=opened)
    with pytest.raises(StationError, match="gripper: the goal was not reached"):
        robot.wait("gripper")


def test_the_manuals_program(capsys):
    exec(example("docs/running.md", "python")[0])
    assert float(capsys.readouterr().out.strip("[ ").split()[0]) == pytest.approx(0.5, abs=0.02)


def take_over(robot, **fields):
    arm = robot.devices["arm"]
    position = np.array(arm.home)
    command = JointCommand(
        stamp=0, name=arm.joints, position=position, source="other", takeover=True, **fields
    )
    publisher(robot, streams.command(arm)).publish(command)
    robot.sleep(0.02)


def test_whatever_ends_a_goal_early_is_raised(robot):
    for act, words in (
        (lambda: robot.estop("Somebody came close."), "cancelled. Somebody came close"),
        (lambda: (robot.disable(), robot.enable()), "cancelled. Disabled"),
        (lambda: robot.release("arm"), "cancelled. python released it"),
        (lambda: take_over(robot), "given a goal by other"),
        (lambda: take_over(robot, period=0.1), "follows a stream from other"),
        (lambda: (take_over(robot, period=0.1), take_over(robot, release=True)), "was a stream"),
        (lambda: None, "not reached its goal within 0.1 s"),
    ):
        robot.reset()
        robot.enable()
        robot.command("arm", position={"shoulder_pan": 1.5})
        act()
        with pytest.raises(StationError, match=words):
            robot.wait("arm", timeout=0.1)
    with pytest.raises(InputError, match="no such device"):
        robot.wait("wrist_ft")


@pytest.mark.realtime
def test_in_real_time_a_miss_is_raised_and_logged(blind_so101, caplog):
    with caplog.at_level(logging.WARNING, "robot_io"), robot_io.start(blind_so101) as robot:
        assert robot.observe()["arm"].tool_position.shape == (3,)
        robot.command("arm", position={"shoulder_pan": 0.3})
        robot.wait("arm")
        assert robot.observe()["arm"].position[0] == pytest.approx(0.3, abs=0.05)
        robot.command("arm", position={"wrist_roll": 9})
        with pytest.raises(StationError, match="wrist_roll is at the end of its range") as raised:
            robot.wait("arm")
        wait_for(lambda: str(raised.value) in caplog.text)

"""Home: slowly, through the filters, and only while nothing else drives."""

import numpy as np
import pytest
from desk_rig import ask, home, joints, owner, teleop
from world import positions, sent

from robot_io import StationError


def go_away(robot, arm=(0.6, 0.2, -0.3, -0.4, 0.5)):
    robot.command("arm", position=home(robot)[:5] + arm)
    robot.command("gripper", position=[0.0])
    robot.sleep(1)


def test_the_gripper_opens_and_then_the_arm_goes_straight_and_slowly(tmp_path):
    with teleop(tmp_path) as robot:
        go_away(robot)
        start = joints(robot)
        setpoints = sent(robot, "arm")
        ask(robot, "home")
        robot.sleep(0.3)
        assert joints(robot)[:5] == pytest.approx(start[:5], abs=0.002) and joints(robot)[5] > 0.1
        robot.sleep(2.2)
        assert ask(robot, "homing") == {"moving": False, "problem": ""}
        assert joints(robot) == pytest.approx(home(robot), abs=0.01)
        assert (owner(robot), robot.status()["state"]) == ("", "active")
        track = positions(setpoints) - home(robot)[:5]
        assert np.abs(np.diff(track, axis=0)).max() * 100 < 0.3 * 2.0  # of the velocity limit
        assert track[:, 3] == pytest.approx(track[:, 0] * -0.4 / 0.6, abs=0.02)


def test_a_jog_ends_it_and_so_does_an_obstacle_and_a_leader_forbids_it(tmp_path):
    with teleop(tmp_path) as robot:
        go_away(robot)
        ask(robot, "home")
        robot.sleep(1)
        ask(
            robot,
            "jog",
            input="page",
            device="arm",
            space="world",
            axes=[0, 0, 1] + [0] * 4,
            lease=0.1,
        )
        robot.sleep(2)
        assert "interrupted" in ask(robot, "homing")["problem"]
        assert joints(robot)[0] > 0.2 and robot.status()["state"] == "active"
    with teleop(tmp_path, on_drivers=["hand"]) as robot:
        robot.sleep(0.2)
        with pytest.raises(StationError, match="pause the leaders"):
            ask(robot, "home")
    post = {"keep_out": {"post": {"box": [0.4, 0.02, 0.6], "xyz": [0.42, 0, 0.2]}}}
    with teleop(tmp_path, extra={"collisions": post, "home": {"shoulder_pan": 0.9}}) as robot:
        folded = [-1.5, 0.6, 1.6, 0]
        for pose in ([0.9, *folded], [-0.9, *folded], [-0.9, *home(robot)[1:5]]):
            robot.command("arm", position=pose)
            robot.wait("arm")
        robot.sleep(0.1)
        ask(robot, "home")
        robot.sleep(6)
        assert "in the way" in ask(robot, "homing")["problem"] and not owner(robot)
        assert robot.status()["state"] == "active"

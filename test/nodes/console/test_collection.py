"""The flow of episodes, from keys, pedals and the page."""

import numpy as np
import pytest
from desk_rig import ask, home, joints, owner, teleop
from processes import wait_for
from world import components, world

from robot_io import StationError
from robot_io.nodes.console.state import Order
from robot_io.recording.inspect.summary import summarize


def session(robot):
    return ask(robot, "session")["session"]


def judged(robot):
    robot.sleep(0.4)
    wait_for(lambda: all(row["verdict"] != "judging" for row in session(robot)["episodes"]), 120)
    return session(robot)


def jog(robot, seconds=0.3):
    axes = [0, 1, 0, 0, 0, 0, 0]
    ask(robot, "jog", input="page", device="arm", space="world", axes=axes, lease=seconds)
    robot.sleep(seconds + 0.2)


def act(robot, name, then):
    ask(robot, "episode", act=name)
    assert session(robot)["phase"] == then


def test_episodes_follow_each_other_until_enough_are_good(tmp_path, capfd):
    with teleop(tmp_path, episodes=2, pause=1, task="a\x1b[2J<b>") as robot:
        robot.sleep(0.5)
        assert not (tmp_path / "episodes").exists()
        act(robot, "next", "recording")
        robot.sleep(0.1)
        act(robot, "next", "recording")  # the second half of a double click
        for ending in ("next", "failure", "redo"):
            jog(robot)
            act(robot, ending, "resetting")
            judged(robot)
            robot.sleep(0.9)
            assert session(robot)["phase"] == "recording"
        act(robot, "discard", "ready")
        act(robot, "start", "recording")
        robot.sleep(0.5)  # in which nothing is commanded
        act(robot, "success", "resetting")
        act(robot, "wait", "ready")
        robot.disable()
        act(robot, "start", "ready")
        robot.enable()
        act(robot, "start", "recording")
        robot.sleep(0.1)
        jog(robot)
        act(robot, "success", "resetting")
        robot.sleep(1)  # the verdict may be later than the pause is long
        last = judged(robot)
        robot.sleep(1)
        assert (session(robot)["phase"], last["good"], last["target"]) == ("ready", 2, 2)
    verdicts = [row["verdict"] for row in last["episodes"]]
    assert verdicts == ["good", "poor", "discarded", "discarded", "poor", "good"]
    assert last["episodes"][0]["task"] == "a\x1b[2J<b>"
    assert "no demonstration" in last["episodes"][4]["reasons"][0]
    said = capfd.readouterr().err
    assert "episode_000001 is poor (1 of 2). Its outcome is failure.\a\a\n" in said
    assert "enable it before an episode" in said and "That makes 2." in said

    # The next session begins with more good ones than it wants, and is interrupted.
    with teleop(tmp_path, episodes=1, pause=0.2) as robot:
        robot.sleep(0.3)
        assert session(robot)["good"] == 2
        act(robot, "start", "recording")
        jog(robot)
        act(robot, "success", "ready")
        robot.sleep(1)
        assert session(robot)["phase"] == "ready"
        act(robot, "start", "recording")
        jog(robot)
    assert "It has no task description" in capfd.readouterr().err
    assert "unfinished" in summarize(tmp_path / "episodes/episode_000007")["left_out"]


def test_between_episodes_the_arm_goes_home_and_then_the_scene_is_reset(tmp_path):
    with teleop(tmp_path, between="home,reset") as robot:
        cube = world(robot)[1].body("cube")
        start = cube.xpos.copy()
        robot.sleep(0.1)
        act(robot, "start", "recording")
        jog(robot)
        robot.place("cube", position=[0.1, -0.2, 0.015])
        with pytest.raises(StationError, match="End the episode"):
            components(robot)["console"].shared.obey(Order("reset_scene"))
        act(robot, "success", "resetting")
        act(robot, "start", "resetting")  # it waits for both
        while session(robot)["phase"] != "recording":
            assert robot.time < 10
            is_home = np.abs(joints(robot) - home(robot)).max() < 0.02
            assert is_home or cube.xpos[1] == pytest.approx(-0.2, abs=0.001)
            robot.sleep(0.05)
        assert joints(robot) == pytest.approx(home(robot), abs=0.01) and not owner(robot)
        assert cube.xpos == pytest.approx(start, abs=0.001)


def test_a_discard_that_the_countdown_overtakes_spares_the_next_episode(tmp_path):
    with teleop(tmp_path, pause=0.2) as robot:
        robot.sleep(0.1)
        act(robot, "start", "recording")
        robot.sleep(0.5)
        act(robot, "success", "resetting")
        shown = session(robot)["last"]
        robot.sleep(0.5)
        obey = components(robot)["console"].shared.obey
        with pytest.raises(StationError, match="meant for episode_000000"):
            obey(Order("episode", act="discard", episode=shown))
        assert session(robot)["name"] == "episode_000001"
        obey(Order("episode", act="discard", episode="episode_000001"))
    assert [path.name for path in tmp_path.glob("episodes/discarded/*")] == ["episode_000001"]


def test_a_stop_on_the_way_home_cancels_the_rest_and_the_countdown(tmp_path, capfd):
    with teleop(tmp_path, between="home,reset", pause=0.5) as robot:
        robot.sleep(0.1)
        act(robot, "start", "recording")
        for _ in range(3):
            jog(robot)
        act(robot, "success", "resetting")
        robot.sleep(0.3)
        robot.disable()
        robot.enable()
        robot.sleep(2)
        assert session(robot)["phase"] == "ready"
        assert np.abs(joints(robot) - home(robot)).max() > 0.1
    assert "The move home was interrupted." in capfd.readouterr().err

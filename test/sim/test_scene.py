"""Moving the objects of a running simulation, as a Python program does."""

import numpy as np
import pytest
import slider
from world import world

import robot_io
from robot_io import InputError, StationError

TASK = """
name: Push the puck
time_limit: 1
start: {joints: [-0.1, 0.1], bodies: {puck: {x: [-0.5, 0.5], yaw: [-1, 1]}}}
"""


def start(station, **arguments):
    return robot_io.start(station, clock="lockstep", **arguments)


def puck(robot):
    robot.sleep(0.05)
    seen = robot.observe()["puck"]
    return np.concatenate([seen.position, seen.orientation])


def test_an_object_is_put_down_at_rest(write):
    with start(slider.station(write)) as robot:
        robot.place("puck", position=[0, 1, 3])
        robot.sleep(0.4)
        assert robot.observe()["puck"].linear_velocity[2] < -3
        robot.place("puck", position=[0.3, -1, 0.05], orientation=[0, 0, 2, 2])
        assert puck(robot) == pytest.approx([0.3, -1, 0.05, 0, 0, 0.7071, 0.7071], abs=1e-3)
        robot.place("puck", orientation=[0, 0, 0, 1])
        assert puck(robot) == pytest.approx([0.3, -1, 0.05, 0, 0, 0, 1], abs=1e-3)
        assert robot.reset_scene() == {}, "with no ranges, it goes back to its usual place"
        assert puck(robot)[:3] == pytest.approx([0, 1, 0.05], abs=1e-3)


def test_what_can_not_be_placed(write):
    with start(slider.station(write)) as robot:
        for name, pose, words in (
            ("puk", {"position": [0, 0, 1]}, 'Did you mean "puck"'),
            ("carriage", {"position": [0, 0, 1]}, "no loose object"),
            ("puck", {"position": [0, 0]}, "give x, y and z"),
            ("puck", {"position": [0, 0, np.nan]}, "give x, y and z"),
            ("puck", {"position": [0, 0, 1], "orientation": [0, 0, 0, 0]}, "give a quaternion"),
        ):
            with pytest.raises(StationError, match=words):
                robot.place(name, **pose)
        with pytest.raises(InputError, match="seed: -1"):
            robot.reset_scene(seed=-1)
        assert puck(robot)[:3] == pytest.approx([0, 1, 0.05], abs=1e-3)


def test_a_reset_draws_the_start_that_a_launch_with_that_seed_has(write):
    station = slider.station(write)
    task = write("push.yaml", TASK)
    with start(station, task=task, seed=5) as robot:
        launched = puck(robot)
        assert robot._session.plan.metadata["task"] == "Push the puck"
    with start(station, task=task) as robot:
        robot.command("rail", position=0.4)
        robot.sleep(0.5)
        robot.reset_scene(seed=4)
        other = puck(robot)
        drawn = robot.reset_scene()
        assert puck(robot) == pytest.approx(launched, abs=1e-4) != other
        assert drawn.keys() == {"start.bodies.puck.x", "start.bodies.puck.yaw"}
        assert drawn["start.bodies.puck.x"] == pytest.approx(launched[0], abs=1e-4)
        assert robot.observe()["rail"].position == pytest.approx([0.4], abs=0.01)
        assert robot.status()["state"] == "active"


def test_mocap_bodies_fixed_bodies_and_drawers(write):
    station = slider.station(write)
    more = """<body name="goal" mocap="true" pos="2 0 1"/><body name="shelf" pos="-2 0 1"/>
      <body name="drawer" pos="0 -2 1"><joint name="slide" type="slide" axis="1 0 0"/>
      <geom size="0.1"/></body></worldbody>"""
    write("slider.xml", slider.MODEL.replace("</worldbody>", more))
    starts = "start: {joints: {slide: [0, 1]}, bodies: {goal: {y: [0, 1]}, shelf: {y: [0, 1]}}}"
    with start(station, task=write("task.yaml", starts)) as robot:
        data = world(robot)[1]
        robot.place("goal", position=[5, 5, 5])
        assert data.body("goal").xpos == pytest.approx([5, 5, 5])
        drawn = robot.reset_scene(seed=3)
        robot.sleep(0.05)
        assert data.body("goal").xpos == pytest.approx([2, drawn["start.bodies.goal.y"], 1])
        assert data.body("shelf").xpos == pytest.approx([-2, drawn["start.bodies.shelf.y"], 1])
        assert data.joint("slide").qpos == pytest.approx([drawn["start.joints.slide"]])

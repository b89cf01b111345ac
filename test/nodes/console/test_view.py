"""What a page is told of a running station."""

import pytest
from desk_rig import ask, teleop
from world import components

from robot_io.nodes.console.view import View

WALL = {"collisions": {"keep_out": {"wall": {"box": [0.3, 0.02, 0.4], "xyz": [0.3, 0.1, 0.2]}}}}


def watch(robot):
    view = View(components(robot)["console"].plan, robot._session.bus)
    view.state(robot._operator.now())
    view._loader.join()

    def state_after(seconds):
        robot.sleep(seconds)
        return view.state(robot._operator.now())

    return state_after


def test_the_command_the_objects_and_the_link_that_is_held_back(tmp_path):
    with teleop(tmp_path, extra=WALL) as robot:
        state_after = watch(robot)
        state = state_after(0.5)
        assert state["objects"]["cube"] == pytest.approx([0.22, 0, 0.015, 0, 0, 0, 1], abs=0.001)
        assert state["held_back"] == [] and "asked" not in state["devices"]["arm"]
        for _ in range(8):
            robot.command("arm", position={"shoulder_pan": -1.0}, period=0.2)
            state = state_after(0.2)
        arm = state["devices"]["arm"]
        assert arm["asked"][0] == -1 and -0.4 < arm["position"][0] < -0.05
        (held,) = state["held_back"]
        assert held["text"].startswith("wall is in the way of")
        assert held["link"] in ("gripper_link", "wrist_link", "moving_jaw_so101_v1_link")
        robot.release("arm")
        robot.command("arm", position={"shoulder_pan": 0})
        state_after(1)
        assert state_after(0.5)["held_back"] == []
        for _ in range(15):
            ask(robot, "jog", input="page", device="gripper", space="joints", axes=[1], lease=0.2)
            state = state_after(0.1)
        assert [held["text"] for held in state["held_back"]] == [
            "gripper is at the end of its range"
        ]

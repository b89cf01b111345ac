"""A jog toward a dragged target, and a jog's release."""

import numpy as np
import pytest
from desk_rig import ask, owner, teleop, tool
from world import components

from robot_io import StationError

FULL_SPEED = [1, 0, 0, 0, 0, 0, 0]


def drag(robot, target, seconds, axes=FULL_SPEED):
    track = []
    for _ in range(round(seconds / 0.08)):
        jog = {"input": "page", "device": "arm", "space": "world", "axes": axes, "lease": 0.4}
        ask(robot, "jog", target=list(map(float, target)), **jog)
        robot.sleep(0.08)
        track.append(tool(robot))
    return np.array(track)


def test_a_dragged_tool_goes_straight_to_its_target_and_stops_with_the_page(tmp_path):
    with teleop(tmp_path, servo_model="soft") as robot:
        robot.sleep(0.5)
        start = tool(robot)
        step = np.array([-0.03, 0.08, -0.03])
        track = drag(robot, start + step, 2.4)
        assert track[-1] == pytest.approx(start + step, abs=0.002)
        assert np.linalg.norm(np.diff(track, axis=0), axis=1).max() < 0.08 * 0.15 * 1.2
        assert (
            np.linalg.norm(np.cross(track - start, step / np.linalg.norm(step)), axis=1).max()
            < 0.008
        )

        last = drag(robot, start - 3 * step, 0.24, axes=[0.5, *FULL_SPEED[1:]])[-1]
        robot.sleep(1.5)  # the page has fallen silent
        assert np.linalg.norm(tool(robot) - last) < 0.075 * 0.5
        assert (owner(robot), robot.status()["state"]) == ("", "active")
        for target in ([0.1, 0.2], [0.1, 0.2, np.nan], [1e300, 0, 0]):
            with pytest.raises(StationError, match="x, y and z"):
                drag(robot, target, 0.08)


class Late:
    """A stream whose commands arrive some ticks after those of the others."""

    def __init__(self, subscriber, ticks):
        self._subscriber = subscriber
        self._on_the_way = [[] for _ in range(ticks)]

    def receive(self):
        self._on_the_way.append(self._subscriber.receive())
        return self._on_the_way.pop(0)


@pytest.mark.parametrize("ending", ["release", "home"])
def test_steps_that_arrive_after_a_later_command_do_not_claim_the_arm_again(tmp_path, ending):
    with teleop(tmp_path) as robot:
        inputs = components(robot)["sim"]._actuation["arm"]._inputs
        inputs[-1] = Late(inputs[-1], ticks=3)
        robot.sleep(0.1)
        ask(robot, "jog", input="page", device="arm", space="world", axes=FULL_SPEED, lease=0.2)
        robot.sleep(0.1)
        assert owner(robot) == "teleop"
        if ending == "home":
            ask(robot, "home")
        robot.sleep(1.5)
        assert (robot.status()["state"], owner(robot)) == ("active", "")

"""When several faults come in one tick, the worst decides."""

import numpy as np
import pytest
from world import components

import robot_io
from robot_io.hal.commands import JointCommand


def test_a_stream_that_sends_nan_as_it_goes_stale_does_not_send_the_arm_home(write):
    file = write("a.yaml", "extends: so101\ndevices: {wrist: null, arm: {fallback: home}}")
    with robot_io.start(file, clock="lockstep") as robot:
        for _ in range(50):
            robot.command("arm", position={"shoulder_pan": 0.5}, period=0.02)
            robot.sleep(0.02)
        robot.sleep(0.235)  # the next tick finds it stale
        assert robot.status()["state"] == "active"
        bad = JointCommand(
            stamp=0,
            name=robot.devices["arm"].joints,
            position=np.full(5, np.nan),
            source="python",
            period=0.02,
        )
        components(robot)["sim"]._actuation["arm"].submit(bad, robot._operator.now())
        robot.sleep(3)
        assert robot.status()["cause"] == "bad_command"
        assert robot.observe()["arm"].position[0] == pytest.approx(0.5, abs=0.02)

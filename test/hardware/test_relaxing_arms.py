"""`relax` on the built-in arms with CAN motors or brakes, through their real drivers."""

import numpy as np
import pytest
from processes import wait_for

import robot_io
from robot_io.emulation import World
from robot_io.ipc.run_folder import RunFolder

pytestmark = [pytest.mark.realtime, pytest.mark.long]


def start(write, name):
    cameras = "wrist: null" if name == "ur5e" else ""
    station = write("station.yaml", f"extends: {name}\ndevices: {{{cameras}}}")
    return robot_io.start(station, backend="emulated")


@pytest.mark.parametrize("name", ["piper", "yam", "ur5e", "xarm7"])
def test_an_arm_lies_still_once_it_is_relaxed(write, name):
    with start(write, name) as robot:
        world = World(RunFolder.find_one(None).path / "emulation")
        joints = world.joints(robot.devices["arm"].joints)
        robot.relax()
        at_rest = joints.position
        if name in ("piper", "yam"):
            wait_for(lambda: not joints.powered.any())
            assert np.abs(at_rest).max() < 0.1
        if name == "ur5e":
            wait_for(lambda: "it is off or braked" in robot.observe()["arm"].fault)
        robot.sleep(1)
        # With no torque a wrist may turn, but nothing that carries the arm falls.
        assert joints.position[:3] == pytest.approx(at_rest[:3], abs=0.05)
        assert robot.status()["state"] == "idle", robot.status()["reason"]


def test_an_fr3_says_how_to_brake_it_and_goes_on_holding(write):
    with start(write, "fr3") as robot:
        with pytest.raises(robot_io.StationError, match="Lock its joints in Desk"):
            robot.relax(rest=False)
        assert robot.observe()["arm"].position == pytest.approx(robot.devices["arm"].home, abs=0.01)

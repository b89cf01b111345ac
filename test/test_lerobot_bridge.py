"""The station's side of the LeRobot plugin. test/test_with_lerobot.py runs the plugin itself."""

import contextlib

import numpy as np
import pytest

from robot_io import StationError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.lerobot_bridge import Bridge
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep


def bridge_to(station, units):
    plan = make_plan(parse_arguments({"station": station, "clock": "lockstep"}))
    return contextlib.closing(Bridge(InLockstep(plan), units))


def command(bridge, value):
    request = {"request": "command", "position": np.array([value]), "takeover": False}
    return bridge.answer(request)["position"]


def test_it_observes_and_commands_in_lerobots_units(turntable):
    with bridge_to(turntable(eye={"kind": "camera", "size": [32, 24]}), "lerobot") as bridge:
        assert bridge.describe() == {"joints": ["turn"], "camera/eye": (24, 32, 3)}
        assert command(bridge, 20) == pytest.approx([20])
        bridge.robot.sleep(1)  # a pause in LeRobot's loop is no fault
        seen = bridge.answer({"request": "observe", "cameras": ["eye"]})
        assert seen["position"] == pytest.approx([20], abs=0.1)
        assert seen["camera/eye"].shape == (24, 32, 3)
        assert bridge.answer({"request": "commanded"})["position"] == pytest.approx([20])
        assert command(bridge, 175) == pytest.approx([170], abs=0.1)
        bridge.robot.estop()
        with pytest.raises(StationError):
            command(bridge, 0)


@pytest.mark.parametrize("value", [45, np.nan])
def test_degrees_are_not_taken_for_radians(turntable, value):
    with bridge_to(turntable(), "si") as bridge:
        with pytest.raises(StationError, match=r"far outside the range of turn.*--robot.units"):
            command(bridge, value)
        bridge.robot.sleep(0.2)
        assert bridge.robot.observe()["arm"].position == pytest.approx([0], abs=1e-6)

"""The station's side of the LeRobot plugin. test/test_with_lerobot.py runs the plugin itself."""

import contextlib

import numpy as np
import pytest

from robot_io import StationError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.lerobot_bridge import Bridge
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep


def bridge_to(station, units, **arguments):
    plan = make_plan(parse_arguments({"station": station, "clock": "lockstep", **arguments}))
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


def test_hardware_is_watched_at_any_stage_but_driven_only_at_a_chosen_one(turntable, monkeypatch):
    monkeypatch.setattr(releases, "real_movers", lambda station: ["arm"])
    with bridge_to(turntable(), "si") as bridge:
        with pytest.raises(StationError, match="stage:=constrained"):
            command(bridge, 0.3)
        bridge.robot.sleep(0.2)
        assert bridge.answer({"request": "commanded"})["position"] == pytest.approx([0], abs=1e-6)
    for stage in ("constrained", "full"):
        with bridge_to(turntable(), "si", stage=stage) as bridge:
            assert command(bridge, 0.3) == pytest.approx([0.3])


class Plugin:
    """Sends each position in turn, and after each is silent for as long as the bridge waits."""

    def __init__(self, robot, positions):
        self._robot = robot
        self._positions = list(positions)
        self.reached = []

    def poll(self, timeout):
        self._robot.sleep(timeout)
        return False

    def receive(self):
        self._robot.sleep(3)
        self.reached.append(self._robot.observe()["arm"].position[0])
        if not self._positions:
            raise EOFError
        return {"request": "command", "position": np.array([self._positions.pop(0)]), "takeover": 0}

    def send(self, reply):
        assert "error" not in reply


def test_the_robot_brakes_when_lerobot_hangs_and_goes_on_when_it_is_back(turntable):
    with bridge_to(turntable(), "si") as bridge:
        plugin = Plugin(bridge.robot, [2.9])
        bridge.serve(plugin)
        stopped = plugin.reached[-1]
        assert 0.1 < stopped < 2.5
        plugin = Plugin(bridge.robot, [stopped + 0.05])
        bridge.serve(plugin)
        assert plugin.reached == pytest.approx([stopped, stopped + 0.05], abs=2e-3)

"""A command mode that a driver lacks is refused before anything is opened."""

import msgspec
import numpy as np
import pytest
from policies import save_constant

import robot_io
from robot_io import InputError
from robot_io.hal.commands import JointCommand
from robot_io.safety.admission import Drop, admit
from robot_io.station.resolve.load import load_station

PD = {"mode": "pd", "kp": 10, "kd": 1}


@pytest.fixture
def policy(manifest, net):
    save_constant(net, np.zeros((1, 1)), {"obs": 1})
    return lambda keys: manifest([{"term": "time"}], {"device": "arm", **keys})


@pytest.mark.parametrize(
    ("hardware", "output", "lacking"),
    [
        ({"driver": "ros2"}, PD, "pd"),
        ({"driver": "feetech"}, PD | {"kp": 0}, "effort"),
        ({"driver": "feetech"}, {"mode": "effort"}, "effort"),
        (
            {"driver": "dynamixel", "servos": {"turn": {"mode": "position"}}},
            {"mode": "effort"},
            "effort",
        ),
        ({"driver": "dynamixel", "servos": {"turn": {"current": 1}}}, {"mode": "effort"}, None),
        ({"driver": "feetech"}, PD, None),
    ],
)
def test_a_policy_is_checked_against_the_driver(
    turntable, policy, report, hardware, output, lacking
):
    if hardware["driver"] == "ros2":
        hardware = hardware | {"topic": "/robot/joint_states", "command": "/robot/commands"}
    arm = {
        "hardware": hardware,
        "allow_without_watchdog": True,
        "limits": {"velocity": 1, "effort": 1},
    }
    station = turntable(arm)
    path = policy(output)
    notes = " ".join(report("check", station, path)["notes"])
    if not lacking:
        assert "takes only" not in notes
        assert report("check", station, path, "--backend", "emulated")["policy"]
        return
    said = f"the policy gives arm {lacking} commands, but its driver takes only position"
    assert said in notes
    with pytest.raises(InputError, match=said):
        report("check", station, path, "--backend", "emulated")
    with pytest.raises(InputError, match=rf"policy.yaml:\d+: outputs: {said}"):
        robot_io.start(str(station), policy=str(path), backend="emulated")


@pytest.mark.parametrize("name", ["ur5e", "piper"])
def test_any_other_sources_command_is_dropped_before_the_driver(name):
    station = load_station(name, {"": "emulated"})
    arm = station.devices["arm"]
    ones = np.ones(6)
    goal = JointCommand(stamp=0, name=arm.joints, position=0 * ones)
    assert admit(goal, arm, station.rules["arm"], 0).mode == "position"
    with pytest.raises(Drop, match="its driver takes only position, velocity"):
        admit(msgspec.structs.replace(goal, kp=ones, kd=ones), arm, station.rules["arm"], 0)

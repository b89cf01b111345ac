import numpy as np
import pytest

import robot_io
from robot_io import InputError, StationError
from robot_io.sim2real.sysid.excitation import excite
from robot_io.sim2real.sysid.excitation_plan import plan_excitation
from robot_io.sim2real.sysid.rehearsal import PERIOD
from robot_io.station.resolve.load import load_station


def plan_path(*arguments):
    return plan_excitation(*arguments).paths


@pytest.mark.parametrize("name", ["so101", "ur5e", "aloha"])
def test_the_excitation_keeps_within_the_limits_and_returns(name):
    station = load_station(name)
    pose = {j: q for d in station.actuated for j, q in zip(d.joints, d.home, strict=True)}
    paths = plan_path(station.model(), station.actuated, pose, 12, 1.5)
    for device in station.actuated:
        path = paths[device.name]
        limits = device.limits
        assert np.allclose(path[[0, -1]], device.home)
        assert np.ptp(path, axis=0).min() > 0.005
        assert ((path >= limits.lower) & (path <= limits.upper)).all()
        for order, most in ((1, limits.velocity), (2, limits.acceleration)):
            assert (np.abs(np.diff(path, order, 0)) / PERIOD**order < 0.61 * np.array(most)).all()


def test_the_amplitude_holds_at_the_end_of_a_range():
    station = load_station("so101")
    arm = station.devices["arm"]
    pose = dict(zip(arm.joints, arm.home, strict=True)) | {"wrist_roll": arm.limits.lower[-1]}
    path = plan_path(station.model(), [arm], pose, 12, 0.02)["arm"]
    assert np.abs(path - path[0]).max() <= 0.02 + 1e-9 and (path >= arm.limits.lower).all()


def test_the_excitation_shrinks_near_the_table():
    station = load_station("so101")
    arm = station.devices["arm"]
    pose = {"gripper": 0.6}

    def swing(lift):
        joints = pose | dict(zip(arm.joints, [0, lift, 0.4, 1.2, 0], strict=True))
        return np.ptp(plan_path(station.model(), [arm], joints, 12, 0.4)["arm"][:, 1])

    assert swing(-0.25) < 0.8 * swing(-1.0)


def test_a_hand_that_holds_something_is_not_excited():
    station = load_station("leap")
    hand = station.devices["hand"]
    with pytest.raises(InputError, match="too near to cube"):
        plan_path(station.model(), [hand], dict(zip(hand.joints, hand.home, strict=True)), 12, 1.5)


def test_a_stop_ends_the_excitation(blind_so101, tmp_path, monkeypatch):
    station = load_station(str(blind_so101))
    with robot_io.start(blind_so101, clock="lockstep", record=tmp_path) as robot:
        sleep = robot.sleep
        began = robot.time

        def sleep_until_stopped(seconds):
            sleep(seconds)
            if robot.time > began + 0.5:
                robot.estop("Someone came near.")

        monkeypatch.setattr(robot, "sleep", sleep_until_stopped)
        with pytest.raises(StationError, match="Someone came near"):
            excite(robot, station.model(), station.actuated, 10, 0.4, 0, lambda text: None)
        assert robot.time < began + 1

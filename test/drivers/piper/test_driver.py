"""The `piper` driver, with the maker's SDK, against its emulator."""

import numpy as np
import pytest
from can_arms import hold, reset, until_fault
from repeats import OF_THE_CONNECTION, UNPLUGGING

from robot_io.conformance import Conformance, Rig
from robot_io.hal import DeviceError, Setpoint

pytestmark = pytest.mark.realtime


def test_a_piper_names_its_stops_and_no_reset_drops_it():
    with Rig("piper", "arm") as rig:
        joints = hold(rig)
        home = pytest.approx(rig.device.home, abs=0.005)
        rig.inject("freeze")
        rig.until(lambda: "frame 0x2a6" in rig.error, "the frozen joints to be named")
        assert not rig.run(0.03)
        rig.inject("none")

        rig.driver.clear_fault(rig.device)
        rig.inject("collision", 3)
        until_fault(rig, "joint3 has tripped its collision protection")
        reset(rig)
        hold(rig)
        rig.inject("status", 14)
        until_fault(rig, "controller is too hot")
        with pytest.raises(DeviceError, match="it would fall"):
            rig.driver.clear_fault(rig.device)
        assert rig.after(0.1).fault and joints.position == home

        rig.inject("power")
        rig.until(lambda: not joints.effort.any(), "it to go limp")
        rig.until(lambda: not rig.driver._parts["arm"].powered, "the driver to notice")
        reset(rig)  # with nothing left to drop
        assert not joints.effort.any()


def test_a_piper_stays_faulted_when_its_error_passes():
    with Rig("piper", "arm") as rig:
        hold(rig)
        rig.inject("status", 5)
        until_fault(rig, "lost touch")
        rig.inject("status", 0)
        assert "lost touch" in rig.after(0.05).fault
        reset(rig)
        joints = hold(rig)
        rig.inject("power")
        until_fault(rig, "joint1 has lost its power")
        assert not joints.effort.any()


def test_a_piper_neither_jumps_as_it_powers_up_nor_moves_at_a_reset():
    with Rig("piper", "arm") as rig:
        start = rig.fresh().position
        joints = rig.world.joints(rig.device.joints)
        goal = start + np.eye(6)[0] * 0.3
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal)
        rig.until(lambda: rig.latest.target is not None, "power")
        assert rig.fresh().target[0] < start[0] + 0.1
        rig.driver.interrupt(rig.device)
        until_fault(rig, "before it had joined")
        rig.setpoint = None
        reset(rig)
        hold(rig)

        rig.setpoint = Setpoint(mode="position", position=goal + np.eye(6)[0], velocity=0 * goal)
        rig.inject("collision", 1)
        until_fault(rig, "collision protection")
        rig.setpoint = None
        rig.run(0.1)
        stopped = joints.position
        reset(rig)
        rig.run(0.15)
        assert joints.position == pytest.approx(stopped, abs=0.05)


def restart_driver(rig):
    """Its emulator lives in the driver's process, so `reopen` would make that anew too."""
    rig.driver.close()
    rig.driver.open()


def test_a_pipers_efforts_are_true_on_old_and_new_firmware():
    with Rig("piper", "arm") as rig:
        for revision in (2, 3):
            rig.inject("firmware", revision)
            restart_driver(rig)
            joints = hold(rig)
            rig.run(0.3)
            assert np.abs(joints.effort[1:3]).min() > 1
            assert rig.fresh().effort == pytest.approx(joints.effort, abs=0.3)
            whole, *drives = rig.driver.identify(rig.device)
            assert whole.firmware == f"1.8-{revision}" and not whole.problem
            assert [(d.part, d.supply) for d in drives] == [(j, 24) for j in rig.device.joints]


def test_a_piper_whose_gripper_has_no_stroke_is_refused():
    with Rig("piper", "gripper") as rig:
        rig.inject("no_stroke")
        with pytest.raises(DeviceError, match="stroke has not been set"):
            restart_driver(rig)


def test_a_piper_that_is_found_just_past_its_limits_is_held_at_them():
    """Folded, it rests on the ends of joints 2 and 3, and it refuses a goal past them."""
    with Rig("piper", "arm") as rig:
        goal = hold(rig).position
        goal[[0, 2]] = 0.2, 0.004
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal)
        rig.until(lambda: rig.latest.position[0] > 0.19, "joint 1 to move")
        assert not rig.driver.report(rig.device).warning


def test_a_piper_may_not_be_too_slow_for_its_setpoints(write):
    station = write("slow.yaml", "extends: piper\ndevices: {arm: {hardware: {speed: 10}}}")
    with pytest.raises(DeviceError, match=r"velocity limit to 0\.3"):
        Rig(station, "arm")


class TestPiper(Conformance):
    station = "extends: piper"
    device = "arm"
    long_tests = UNPLUGGING  # on a CAN bus, it is the same as silence


class TestPiperGripper(Conformance):
    station = "extends: piper"
    device = "gripper"
    tolerance = 0.0005
    long_tests = OF_THE_CONNECTION

"""The `xarm` driver, with the maker's SDK, against its emulator."""

import socket

import numpy as np
import pytest
from controller_arms import Arm, assert_still, at, get_going, reset, truth, wait_for_fault
from repeats import ABSENCE

from robot_io.conformance import Conformance, Rig
from robot_io.timing import clock

pytestmark = pytest.mark.realtime


class TestXarm(Arm):
    station = "extends: xarm7"
    after_a_kill = "connection was lost"
    stops = (("error", "C31 (Collision"), ("estop", "C1 (The Emergency Stop"))
    identity = ("xArm 7", "XS1305", "2.5.0", None)

    def test_limp_brakes_it_until_the_next_command(self, rig):
        get_going(rig)
        rig.setpoint = None
        rig.driver.stop(rig.device, "limp", clock.now())
        assert_still(rig)
        with socket.create_connection((rig.driver._host, 10502)) as line:
            line.sendall(bytes.fromhex("0001 0002 0002 0c00"))  # start, as another program might
            assert line.recv(8)[7] & 0x10, "its motors are still enabled"
        get_going(rig)

    def test_it_makes_up_no_distance_after_an_estop(self, rig):
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.run(0.1)
        before = truth(rig).position
        rig.setpoint = at(before + 0.08)
        rig.tick()
        rig.driver.interrupt(rig.device)
        assert "before it had joined" in rig.after(0.25).fault
        assert truth(rig).position == pytest.approx(before, abs=0.01)

    def test_a_motion_is_not_taken_up_again_after_a_stall(self, rig):
        get_going(rig)
        clock.sleep(0.3)
        rig.setpoint = at(truth(rig).position + 0.05, 0.1)
        assert_still(rig)
        assert "broke off" in rig.fresh().fault


def test_an_xarm_of_the_1305_series_may_go_to_the_stations_limits(write):
    with Rig(write("s.yaml", "extends: xarm7\nscene: null"), "arm") as rig:
        limits = rig.device.limits
        start = rig.fresh().position
        goal = start.copy()
        goal[[1, 3]] = limits.lower[1], limits.lower[3]
        get_going(rig)
        for position in np.linspace(start, goal, 80):
            rig.setpoint = at(position)
            rig.tick()
        rig.until(lambda: rig.latest.fault or rig.latest.target[3] < goal[3] + 1e-4, "the end")
        assert not rig.latest.fault
        rig.setpoint = at(goal - 0.02)
        wait_for_fault(rig, "ends at")


class TestXarmGripper(Conformance):
    station = "extends: xarm7"
    device = "gripper"
    tolerance = 0.001
    long_tests = (*ABSENCE, "test_stamps")

    def test_it_gives_samples_at_the_rate_that_it_declares(self, rig):
        rig.fresh()
        first = len(rig.samples)
        rig.run(0.6)
        periods = np.diff([sample.stamp for sample in rig.samples[first:]]) / clock.SECOND
        assert np.median(periods) == pytest.approx(1 / rig.device.sample_rate, rel=0.25)

    def test_its_error_lasts_until_a_reset(self, rig):
        rig.inject("gripper_error")
        wait_for_fault(rig, "11 (Gripper Current Overlimit)")
        rig.setpoint = at(0.03)
        assert_still(rig)
        reset(rig)
        self._go(rig, np.array([0.03]))

    def test_a_failed_read_is_not_taken_for_shut(self, rig):
        rig.inject("gripper_unplug")
        rig.until(lambda: "the gripper is" in rig.error, "it to be missed")
        assert all(sample.position[0] > 0.02 for sample in rig.samples)

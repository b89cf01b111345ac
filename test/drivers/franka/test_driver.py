"""The `franka` driver, with the real franky, against its emulator."""

import pytest
from controller_arms import Arm, assert_still, at, reset, truth, wait_for_fault
from repeats import OF_THE_CONNECTION

from robot_io.conformance import Conformance
from robot_io.hal import DeviceError
from robot_io.timing import clock

pytestmark = pytest.mark.realtime


class TestFranka(Arm):
    station = "extends: fr3"
    after_a_kill = "communication_constraints_violation"
    stops = (("reflex", "(cartesian_reflex)"), ("estop", "user stop"))
    identity = ("fr3", "", "", None)

    def test_it_says_that_it_cannot_go_limp(self, rig):
        with pytest.raises(DeviceError, match="Lock its joints in Desk"):
            rig.driver.stop(rig.device, "limp", clock.now())


class TestFrankaHand(Conformance):
    station = "extends: fr3\ndevices: {gripper: {rate: 20}}"
    device = "gripper"
    tolerance = 0.001
    long_tests = OF_THE_CONNECTION

    def test_it_does_not_set_off_for_where_a_stop_left_its_setpoint(self, rig):
        before = truth(rig).position
        rig.setpoint = at(0.02, -0.05)
        rig.setpoint.source = "policy"
        rig.tick()
        rig.setpoint = at(0.015)
        rig.run(0.3)
        assert truth(rig).position == pytest.approx(before, abs=0.001)
        rig.setpoint = at(before)
        rig.setpoint.source = "policy"
        rig.tick()

    def test_it_is_homed_only_by_a_reset_and_grasps_when_shut(self, rig):
        rig.inject("unhomed")
        wait_for_fault(rig, "not homed")
        assert_still(rig)
        reset(rig)
        rig.setpoint = at(0)
        rig.until(lambda: rig.latest.target is not None, "a grasp")
        assert truth(rig).position[0] < 0.001

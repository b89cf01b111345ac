"""What a hand and an obstacle do to an emulated robot, and a robot that is not as believed."""

import numpy as np
import pytest
from servo_benches import TICK, at, hold, push, wheels

from robot_io.conformance import Rig
from robot_io.errors import InputError, StationError
from robot_io.hal import Setpoint
from robot_io.timing import clock

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize("station", ["so101", "yam"])
def test_a_hand_poses_a_limp_arm_and_holds_it_until_it_is_powered(station):
    with Rig(station, "arm") as rig:
        joint = rig.device.joints[1]
        there = rig.fresh().position[1] + 0.3
        rig.move({joint: there})
        rig.run(0.2)
        assert rig.fresh().position[1] == pytest.approx(there, abs=2 * TICK)
        with pytest.raises(InputError, match=f"{joint} goes only from"):
            rig.move({joint: 9})

        goal = rig.latest.position + np.eye(len(rig.device.joints))[0] * 0.2
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal)
        rig.until(lambda: rig.latest.position[0] > goal[0] - 0.05, "the hand to let go")
        with pytest.raises(StationError, match="torque on"):
            rig.move({joint: there - 0.2})


def test_a_blocked_joint_stays_while_its_motor_pushes(write):
    with Rig(wheels(write, "feetech", {"a": {}, "b": {}}, "arm"), "arm") as rig:
        truth = rig.world.joints("ab")
        rig.fresh()
        rig.block("a")
        rig.setpoint = Setpoint(mode="position", position=np.array([0.3, 0.3]))
        rig.until(lambda: truth.position[1] > 0.28, "the free joint")
        assert truth.position[0] == 0
        assert truth.effort[0] > 0.3
        rig.block("a", False)
        hold(rig, [0.3, 0.3])
        rig.driver.stop(rig.device, "limp", clock.now())
        rig.until(lambda: not truth.powered.any(), "the torque to go")


@pytest.mark.parametrize("driver", ["dynamixel", "feetech"])
def test_the_truth_does_not_follow_the_station(write, driver):
    truth = "emulated: {servos: {a: {sign: -1}, b: {offset: 0.3}, c: {zero: 2148}}}"
    wrong = {"a": {}, "b": {}, "c": {}}
    corrected = {"a": {"sign": -1}, "b": {"offset": 0.3}, "c": {"zero": 2148}}
    for servos, read in ((wrong, [-0.5, 0.2, 0.5 + 100 * TICK]), (corrected, [0.5] * 3)):
        with Rig(wheels(write, driver, servos, more=truth), "leader") as rig:
            rig.move([0.5] * 3)
            rig.fresh()
            assert rig.fresh().position == pytest.approx(read, abs=TICK)


def test_a_stations_dynamics_wear_the_emulated_servo(write):
    path = wheels(write, "feetech", {"a": {}}, "arm")
    worn = "dynamics: {arm: {of: servo, kp_scale: 0.5, saturation: 1.5, damping: 1.5}}"
    path.write_text(f"{path.read_text()}\n{worn}")
    with Rig(path, "arm") as rig:
        assert push(rig, "a", 0.2) == pytest.approx(0.2 * 6 * 0.5, rel=0.03)
        rig.setpoint = at(2.9)
        truth = rig.world.joints("a")
        rig.until(lambda: truth.effort[0] == pytest.approx(1.5), "its saturation")
        rig.block("a", False)
        rig.until(lambda: truth.position[0] > 0.2, "motion")
        assert truth.velocity[0] == pytest.approx((1.5 - 0.052) / 1.5, rel=0.03)

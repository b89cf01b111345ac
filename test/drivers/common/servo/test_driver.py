"""Ways in which a real servo would leap, or run on."""

import json

import numpy as np
import pytest
from servo_benches import TICK, at, hold, pose, raw_bus, snapshot, wheels

from robot_io.conformance import Rig
from robot_io.hal import DeviceError, Setpoint
from robot_io.timing import clock
from robot_io_drivers.dynamixel import table
from robot_io_drivers.feetech import table as sts

pytestmark = pytest.mark.realtime


def refuses_power(rig, said):
    assert said in rig.fresh().fault
    with pytest.raises(DeviceError, match=said):
        rig.driver.write(rig.device, at(*rig.latest.position), clock.now())


def calibration(write, offset):
    entry = {"id": 1, "drive_mode": 0, "homing_offset": offset, "range_min": 0, "range_max": 4095}
    write("c.json", json.dumps({"a": entry | {"zero": 3700}}))
    return "calibration: c.json"


def test_a_dynamixel_is_not_powered_where_its_offset_would_cost_it_a_turn(write):
    """As reported to ROBOTIS: with an offset of -512, 3700 becomes -396 as the torque goes on."""
    path = wheels(write, "dynamixel", {"a": {}}, "arm", more=calibration(write, -512))
    with Rig(path, "arm") as rig:
        refuses_power(rig, "past the limits or the seam")
        with raw_bus(rig) as bus:
            assert snapshot(bus, 1).position == -396
            bus.store(1, {table.MODE: table.MODE_CODES["multi_turn"]})
        rig.reopen()
        rig.fresh()
        hold(rig, [-0.3])


@pytest.mark.parametrize("drive_mode", [0, 1])
def test_a_dynamixel_that_counts_the_other_way_than_its_calibration(write, drive_mode):
    entry = {"id": 1, "homing_offset": 0, "range_min": 0, "range_max": 4095}
    write("c.json", json.dumps({"a": entry | {"drive_mode": drive_mode}}))
    path = wheels(write, "dynamixel", {"a": {}}, "leader", more="calibration: c.json")
    with Rig(path, "leader") as rig:
        assert not rig.driver.report(rig.device).warning
        with raw_bus(rig) as bus:
            bus.store(1, {table.DRIVE_MODE: table.TIME_BASED_PROFILE | 1 - drive_mode})
        if drive_mode:
            with pytest.raises(DeviceError, match=r"servo 1 \(a\) .* would be mirrored"):
                rig.reopen()
        else:
            rig.reopen()
            assert "set drive_mode to 1" in rig.driver.report(rig.device).warning


def test_a_dynamixel_pushed_over_its_seam_is_not_sent_a_turn_round(write):
    with Rig(wheels(write, "dynamixel", {"a": {"zero": 4090}}, "arm"), "arm") as rig:
        rig.fresh()
        rig.driver.write(rig.device, at(5 * TICK), clock.now())
        tracker = rig.driver._reader.trackers["a"]
        tracker.follow(rig.driver._reader.motions[1]._replace(position=4097))
        assert tracker.aim(5 * TICK) == 4095


@pytest.mark.parametrize("driver", ["dynamixel", "feetech"])
def test_a_servo_that_rests_past_its_own_limits_is_not_powered(write, driver):
    with Rig(wheels(write, driver, {"a": {}}, "arm"), "arm") as rig:
        with raw_bus(rig) as bus:
            bus.store(1, {(table if driver == "dynamixel" else sts).MAX_POSITION: 1800})
        rig.reopen()
        refuses_power(rig, "past the limits")


def test_a_shadow_that_counts_another_turn_is_refused(write):
    with Rig(wheels(write, "dynamixel", {"a": {"shadow": 2, "current": 0.3}}, "arm"), "arm") as rig:
        with raw_bus(rig) as bus:
            bus.store(2, {table.HOMING_OFFSET: 4096})
        rig.reopen()
        refuses_power(rig, "4096 ticks apart")


def test_no_velocity_outlives_a_stop_that_was_not_received_or_a_quick_restart(write):
    path = wheels(write, "dynamixel", {"a": {"mode": "velocity"}}, "arm", more="watchdog: 2.5")
    with Rig(path, "arm") as rig:
        truth = rig.world.joints(["a"])
        rig.driver.write(rig.device, at(rig.fresh().position[0] + 0.02), clock.now())
        rig.until(lambda: truth.velocity[0] > 0.1, "motion")
        rig.inject("silent_servo")
        rig.until(lambda: rig.error, "its absence")
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.run(0.05)
        rig.inject("none")
        rig.until(lambda: abs(truth.velocity[0]) < 0.01, "rest", timeout=3)

        rig.driver.write(rig.device, at(rig.fresh().position[0] + 0.02), clock.now())
        rig.until(lambda: truth.velocity[0] > 0.1, "motion")
        rig.reopen()
        rig.until(lambda: abs(truth.velocity[0]) < 0.01, "rest", timeout=3)


def test_a_reset_does_not_resume_a_push_that_the_watchdog_ended(write):
    path = wheels(write, "dynamixel", {"a": {"current": 0.3}}, "arm", more="watchdog: 0.1")
    with Rig(path, "arm") as rig:
        rig.fresh()
        rig.driver.write(rig.device, Setpoint(mode="effort", effort=np.array([0.03])), clock.now())
        rig.driver.bus.close()  # as if it had been killed
        clock.sleep(0.3)
        rig.reopen()
        assert "watchdog" in rig.fresh().fault
        rig.driver.clear_fault(rig.device)
        rig.until(lambda: not rig.latest.fault, "the reset")
        assert rig.latest.target == pytest.approx(rig.latest.position, abs=0.2)


def test_a_feetech_that_a_goal_powers_again_after_a_brown_out_is_a_fault(write):
    with Rig(wheels(write, "feetech", {"a": {}}, "arm"), "arm") as rig:
        rig.fresh()
        hold(rig, [0.1])
        rig.inject("power_cycle")
        rig.until(lambda: "lost its torque" in rig.latest.fault, "the fault")
        rig.driver.clear_fault(rig.device)
        rig.until(lambda: not rig.latest.fault, "the reset")
        hold(rig, [0])

        rig.inject("silent_servo")  # a real one is silent while it restarts
        rig.inject("power_cycle")
        rig.run(0.06)
        rig.inject("none")
        assert "lost its torque" in rig.fresh().fault
        with raw_bus(rig) as bus:
            assert not snapshot(bus, 1).powered


def test_another_arms_calibration_is_pointed_out(write):
    with Rig(wheels(write, "feetech", {"a": {}}, more=calibration(write, 300)), "leader") as rig:
        assert not rig.driver.report(rig.device).warning
        pose(rig, [0])
        with raw_bus(rig) as bus:
            bus.store(1, {sts.HOMING_OFFSET: -40})
        rig.reopen()
        assert "ports swapped" in rig.driver.report(rig.device).warning

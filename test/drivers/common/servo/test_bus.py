"""The servo drivers and their emulators, on a pty."""

import json
import time

import numpy as np
import pytest
from servo_benches import TICK, at, hold, once_rebooted, pose, raw_bus, snapshot, wheels

from robot_io.conformance import Rig
from robot_io.hal import DeviceError
from robot_io.timing import clock
from robot_io_drivers.dynamixel import table
from robot_io_drivers.feetech import table as sts

pytestmark = pytest.mark.realtime
BOTH = pytest.mark.parametrize("driver", ["dynamixel", "feetech"])
SIX = {name: {} for name in "abcdef"}


def exchange(bus, request, size):
    bus.link.write(bytes.fromhex(request))
    reply = b""
    deadline = clock.now() + 5 * clock.SECOND
    while len(reply) < size and clock.now() < deadline:
        reply += bus.link.read(until=deadline)
    return reply.hex(" ").upper()


def test_the_dynamixel_emulator_gives_the_e_manuals_packets(write):
    servos = {"a": {"id": 3}, "b": {"id": 7}, "c": {"id": 4}, "d": {"id": 2}}
    with Rig(wheels(write, "dynamixel", servos), "leader") as rig:
        pose(rig, (np.array([166, 2079, 1023, 2079]) - 2048) * TICK)
        with raw_bus(rig) as bus:
            assert exchange(bus, "FF FF FD 00 FE 0A 00 8A 84 00 04 00 03 07 04 20 F2", 32) == (
                "FF FF FD 00 FE 19 00 55 00 03 A6 00 00 00 84 08 "
                "00 07 1F 08 00 00 16 CA 00 04 FF 03 00 00 D1 9E"
            )
            bus._ask_all([2], 132, 4)
            assert exchange(bus, "", 15) == "FF FF FD 00 02 08 00 55 00 1F 08 00 00 BA BE"
            bus.write(2, table.MODE, 4)
            bus.write(2, table.GOAL_POSITION, -131073)  # FF FF FD FF, which must be stuffed
            assert snapshot(bus, 2).goal == -131073


def test_the_feetech_emulator_gives_the_manuals_packets(write):
    path = wheels(write, "feetech", {"a": {}, "b": {}}, more="emulated: {supply: 11.9}")
    with Rig(path, "leader") as rig:
        rig.inject("warm", 35)
        pose(rig, [(1304 - 2048) * TICK, -TICK])
        with raw_bus(rig) as bus:
            assert exchange(bus, "FF FF 01 02 01 FB", 6) == "FF FF 01 02 00 FC"
            assert exchange(bus, "FF FF 01 04 02 38 02 BE", 8) == "FF FF 01 04 00 18 05 DD"
            second = exchange(bus, "FF FF FE 06 82 38 08 01 02 36", 28)[42:]
            assert second == "FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53"


def test_the_line_takes_as_long_as_its_baud_rate_says(write):
    with Rig(wheels(write, "dynamixel", SIX, more="baud: 57600"), "leader") as rig:
        with raw_bus(rig, 57600) as bus:
            began = time.monotonic()
            snapshot(bus, 1)
            assert time.monotonic() - began > (14 + 11 + 147) * 10 / 57600
        with raw_bus(rig, 1_000_000) as bus:
            assert not bus.answers(1)


@BOTH
def test_a_leader_passes_the_seam_and_finds_its_turn_after_a_power_cycle(write, driver):
    servos = {"a": {"zero": 4000}, "b": {"offset": 6.0, "zero": 3911, "range": [5, 7]}}
    with Rig(wheels(write, driver, servos), "leader") as rig:
        for ticks in (3900, 4090, 4096 + 5, 4096 + 200):
            angle = (ticks - 4000) * TICK
            assert pose(rig, [angle, 6.0])[0] == pytest.approx(angle, abs=TICK)
        pose(rig, [0.3, np.radians(364)])
        rig.inject("power_cycle")
        with raw_bus(rig) as bus:
            while snapshot(bus, 2).position > 4095:
                pass
            assert snapshot(bus, 2).position == pytest.approx(4 * 4096 / 360, abs=1)
        rig.reopen()
        assert rig.fresh().position == pytest.approx([0.3, np.radians(364)], abs=TICK)


def test_an_ambiguous_turn_is_refused(write):
    with pytest.raises(DeviceError, match="either of two turns"):
        Rig(wheels(write, "dynamixel", {"a": {}}, extent=7), "leader")


@BOTH
def test_a_goal_across_the_seam_is_refused_not_sent_the_long_way(write, driver):
    with Rig(wheels(write, driver, {"a": {"zero": 4000}}, "arm"), "arm") as rig:
        assert "can only go from" in rig.driver.report(rig.device).warning
        rig.fresh()
        hold(rig, [0.1])
        rig.setpoint.position = np.array([0.3])
        with pytest.raises(DeviceError, match="seam"):
            rig.driver.write(rig.device, rig.setpoint, clock.now())
        rig.run(0.2)
        assert rig.world.joints(["a"]).goal == pytest.approx([0.1], abs=TICK)


@BOTH
def test_a_servos_own_offset_need_not_be_the_files(write, driver):
    entry = {"id": 1, "drive_mode": 0, "homing_offset": 300, "range_min": 1000, "range_max": 3000}
    write("c.json", json.dumps({"a": entry}))
    with Rig(wheels(write, driver, {"a": {}}, "arm", more="calibration: c.json"), "arm") as rig:
        with raw_bus(rig) as bus:
            assert snapshot(bus, 1).position == 2000
            bus.store(1, {(table if driver == "dynamixel" else sts).HOMING_OFFSET: 0})
            moved = snapshot(bus, 1)
            assert moved.position == (1700 if driver == "dynamixel" else 2300)
        rig.reopen()
        assert rig.fresh().position == pytest.approx([0], abs=TICK)
        hold(rig, [-0.5])
        with raw_bus(rig) as bus:
            rig.inject("power_cycle")
            assert once_rebooted(bus, 1).table[:40] == moved.table[:40], "EEPROM was written"


@BOTH
def test_a_missing_or_late_servo_gives_no_sample_is_named_and_costs_no_cpu(write, driver):
    with Rig(wheels(write, driver, SIX), "leader") as rig:
        truth = np.linspace(0.5, 1, 6)
        pose(rig, truth)
        for fault in ("silent_servo", "late_servo"):
            rig.inject(fault, 4)
            rig.until(lambda: rig.error, "an error")
            end = time.monotonic() + 0.3
            while time.monotonic() < end:
                began = time.monotonic()  # a host that stalls for as long gets the late reply
                assert not rig.tick() or (fault == "late_servo" and time.monotonic() - began > 0.04)
            if fault == "silent_servo":
                rig.until(lambda: "servo 4 (d)" in rig.error, "its name")
                assert "Check the cable after servo 3" in rig.error
                reading = rig.driver._reader
                reading.motions = {}  # as on the ticks that skip the read
                assert "servo 4 (d)" in reading.silence_of([6])
                wall = time.monotonic()
                cpu = time.thread_time()
                assert 4 not in rig.driver.bus.motions([1, 2, 3, 4, 5, 6])
                assert time.thread_time() - cpu < (time.monotonic() - wall) / 2
            rig.inject("none")
            assert rig.fresh().position == pytest.approx(truth, abs=TICK)
        assert rig.driver.report(rig.device).lost["failed_reads"] > 1


@pytest.mark.parametrize(
    ("driver", "fault", "said"),
    [
        ("dynamixel", "overload", "overload"),
        ("feetech", "overload", "overload"),
        ("dynamixel", "power_cycle", "lost its torque"),
        pytest.param("feetech", "power_cycle", "lost its torque", marks=pytest.mark.long),
    ],
)
def test_a_fault_stays_until_it_is_reset(write, driver, fault, said):
    with Rig(wheels(write, driver, {"a": {}, "b": {}}, "arm"), "arm") as rig:
        rig.fresh()
        hold(rig, [0.2, -0.2])
        rig.inject(fault)
        rig.setpoint = None
        rig.until(lambda: said in rig.latest.fault, "the fault")
        rig.driver.stop(rig.device, "hold", clock.now())
        with pytest.raises(DeviceError, match=said):
            rig.driver.write(rig.device, at(0, 0), clock.now())
        assert all(said in sample.fault for sample in rig.run(0.3))
        assert rig.driver.bus.snapshots[1].powered == (fault == "overload"), "its neighbour holds"
        rig.driver.clear_fault(rig.device)
        rig.until(lambda: not rig.latest.fault, "the reset")
        hold(rig, [0, 0])


def test_mixed_models_give_effort_in_newton_metres_and_plain_reads_agree(write):
    servos = {"a": {"model": "XL430-W250"}, "b": {"model": "XM540-W270", "sign": -1}, "c": {}}
    for fast in (True, False):
        path = wheels(write, "dynamixel", servos, "arm", more=f"fast_read: {fast}")
        model = path.with_name("wheels.xml")
        model.write_text(model.read_text().replace("<joint ", '<joint stiffness="1" '))
        with Rig(path, "arm") as rig:
            assert rig.driver.bus.fast == fast
            rig.fresh()
            truth = rig.world.joints("abc")
            rig.setpoint = at(-0.4, 0.4, -0.4)
            rig.until(lambda: np.abs(rig.latest.position).min() > 0.1, "motion")
            rig.until(lambda: np.abs(rig.after(0.1).velocity).max() == 0, "rest")
            assert np.abs(truth.effort).min() > 0.1
            assert rig.fresh().effort == pytest.approx(truth.effort, abs=0.01)


def test_velocity_current_and_limited_modes_and_the_watchdog(write):
    servos = {"a": {"mode": "velocity"}, "b": {"mode": "current"}, "c": {"current": 0.1}}
    gains = "gains: {kp: 0.5, kd: 0.05},"
    with Rig(
        wheels(write, "dynamixel", servos, "arm", more="watchdog: 0.2", arm=gains), "arm"
    ) as rig:
        rig.fresh()
        hold(rig, [0.3, -0.3, 0.3])
        truth = rig.world.joints("abc")
        pushes = []
        rig.setpoint = at(0.3, -0.3, 2.5)
        rig.until(lambda: pushes.append(truth.effort[2]) or truth.position[2] > 0.6, "motion")
        assert max(pushes) == pytest.approx(0.1 * 0.52 / 1.47, rel=0.02)
        rig.driver.write(rig.device, at(2.9, -0.3, 0.3), clock.now())  # and then the host hangs
        while truth.position[0] < 0.35 or abs(truth.velocity[0]) > 0.01:
            clock.sleep(0.01)
        assert truth.position[0] < 2.5
        rig.setpoint = None
        assert "watchdog" in rig.fresh().fault
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.driver.clear_fault(rig.device)
        rig.until(lambda: not rig.latest.fault, "the reset")
        assert abs(rig.after(0.1).velocity[0]) < 0.03


def test_a_wrong_mode_or_a_stray_shadow_is_refused_and_nothing_is_written(write):
    with Rig(wheels(write, "dynamixel", {"a": {"shadow": 2, "current": 0.3}}, "arm"), "arm") as rig:
        with raw_bus(rig) as bus:
            bus.store(2, {table.HOMING_OFFSET: 200})
        rig.reopen()
        assert "200 ticks apart" in rig.fresh().fault
        with raw_bus(rig) as bus:
            bus.store(1, {table.MODE: 3})
        with pytest.raises(DeviceError, match=r"its mode is position.*--apply"):
            rig.reopen()
        with raw_bus(rig) as bus:
            assert snapshot(bus, 1).mode == "position"

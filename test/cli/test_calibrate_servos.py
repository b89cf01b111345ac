"""`robot-io calibrate servos`, pointed at an emulator's pty as if it were hardware."""

import json
import subprocess
import time

import pytest
from processes import ROBOT_IO, run_json
from servo_benches import TICK, port_of, raw_bus, snapshot, wheels

from robot_io.conformance import Rig
from robot_io_drivers.dynamixel import table

pytestmark = pytest.mark.realtime


def plugged_in(write, rig, more=""):
    rig.disconnect()
    hardware = f"{{port: {port_of(rig)}, {more}}}"
    devices = f"{{{rig.device.name}: {{hardware: {hardware}}}}}"
    return write("real.yaml", f"extends: wheels.yaml\ndevices: {devices}")


def calibrate(rig, station, sweep, *flags):
    """`sweep` is the poses to pass through, in ticks from where it starts."""
    command = [*ROBOT_IO, "calibrate", "servos", station, "leader", *flags]
    with subprocess.Popen(command, stdin=-1, stderr=-1, text=True, bufsize=1) as process:
        for prompt, poses in (("middle", []), ("both its ends", sweep)):
            assert any(prompt in line for line in process.stderr)
            for ticks in poses:
                rig.world.by_hand(rig.device)[:] = [TICK * value for value in ticks]
                time.sleep(0.15)  # a hand takes its time
            process.stdin.write("\n")
        return process.communicate(timeout=60)[1], process.returncode


def test_calibrating_through_the_seam_and_with_offsets_that_do_not_fit(write, tmp_path):
    # To centre b, c and d takes offsets of 2073, -2073 and 2048.
    servos = {"a": {"zero": 3900}, "b": {"zero": 24}, "c": {"zero": 4070}, "d": {"zero": 4095}}
    with Rig(wheels(write, "feetech", servos), "leader") as rig:
        unkeyed = ", ".join(f"{name}: {{zero: null}}" for name in servos)
        station = plugged_in(write, rig, f"calibration: c.json, servos: {{{unkeyed}}}")
        write("c.json", "the last one")
        said, status = calibrate(rig, station, [[190, 300, 300, 0]])
        assert status == 2 and "d hardly moved" in said
        with raw_bus(rig) as bus:
            assert [snapshot(bus, servo).shift for servo in (1, 2, 3, 4)] == [0] * 4
        rig.world.by_hand(rig.device)[:] = 0
        sweep = [[190, 500, 500, 500], [201, 0, 0, 0], [396, -500, -500, -500], [198, 0, 0, 0]]
        said, status = calibrate(rig, station, sweep)
        assert status == 0, said
        motors = json.loads((tmp_path / "c.json").read_text())
        assert [m["range_max"] - m["range_min"] for m in motors.values()] == [396, 1000, 1000, 1000]
        assert [m["homing_offset"] for m in motors.values()] == [-2045, -2023, 2023, 2047]
        assert (tmp_path / "c.json.1.old").read_text() == "the last one"
        rig.inject("power_cycle")
        with raw_bus(rig) as bus:
            assert [snapshot(bus, s).position for s in (1, 2, 3, 4)] == [2047, 2047, 2047, 2048]


def test_apply_stores_the_stations_modes(write):
    with Rig(wheels(write, "dynamixel", {"a": {"shadow": 2, "current": 0.3}}, "arm"), "arm") as rig:
        with raw_bus(rig) as bus:
            bus.store(2, {table.MODE: 3, table.SECONDARY_ID: 255})
        station = plugged_in(write, rig)
        assert run_json("calibrate", "servos", station, "arm", "--apply")["changed"] == [2]
        rig.reopen()
        assert not rig.fresh().fault

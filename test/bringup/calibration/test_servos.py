"""Fitting a servo's calibration, and saving it."""

import types
from pathlib import Path

import pytest
from killing import killed_at

from robot_io import InputError
from robot_io.bringup.calibration.servos import Sweep, fit, plan_writes, save
from robot_io.bringup.scan.servo_buses import bus_of
from robot_io_drivers.dynamixel import table
from robot_io_drivers.dynamixel.bus import DynamixelBus


def test_the_last_calibration_stays_until_the_new_one_takes_its_place(tmp_path):
    file = tmp_path / "c.json"
    file.write_text("the last one")
    killed_at(tmp_path, Path, "replace", lambda: save(file, {}), lambda _, target: target == file)
    assert file.read_text() == "the last one"
    assert save(file, {}).read_text() == "the last one"
    assert file.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("device", "mode", "low", "high", "fits"),
    [
        ("arm", "position", 3000, 4000, True),
        ("arm", "position", 3900, 4296, False),  # no offset moves a Dynamixel's seam
        ("arm", "multi_turn", 3900, 4296, True),
        ("leader", "multi_turn", 2800, 5400, True),
    ],
)
def test_calibrating_a_new_dynamixel_across_its_seam(write, device, mode, low, high, fits):
    keys = f"{{servos: {{shoulder_pan: {{mode: {mode}}}}}}}"
    path = write("s.yaml", f"extends: koch\ndevices: {{{device}: {{hardware: {keys}}}}}")
    found = bus_of(str(path), device)
    memory = bytearray(table.SIZE)
    for register, value in {table.MODEL: 1060, table.MODE: 3, table.POSITION: low}.items():
        register.store(memory, value)
    bus = types.SimpleNamespace(snapshots={1: DynamixelBus._parse_snapshot(None, 1, bytes(memory))})
    joint = found.joints(calibrated=False)[0]
    sweep = Sweep(bus.snapshots[1])
    sweep.high = high
    if fits:
        motors = {joint.name: fit(found.driver, bus, joint, sweep)}
        writes = plan_writes(found.driver, bus, [joint], motors)[1]
        assert writes.get(table.MODE, 3) == table.MODE_CODES[mode]
    else:
        with pytest.raises(InputError, match="mode: multi_turn"):
            fit(found.driver, bus, joint, sweep)

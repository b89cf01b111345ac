"""`robot-io scan`, pointed at an emulator's pty as if it were hardware."""

import pytest
import yaml
from processes import run, run_json
from servo_benches import port_of, raw_bus, snapshot, wheels

from robot_io.conformance import Rig
from robot_io.station.resolve.load import load_station

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize(
    ("driver", "robot"),
    [("feetech", "so101"), pytest.param("dynamixel", "koch", marks=pytest.mark.long)],
)
def test_scan_finds_servos_writes_a_station_and_readdresses_one(write, driver, robot):
    with Rig(wheels(write, driver, {name: {} for name in "abcdef"}), "leader") as rig:
        rig.disconnect()
        scan = ("scan", "--port", port_of(rig), "--highest-id", 7)
        found = run_json(*scan)
        assert [servo["id"] for servo in found["ports"][0]["servos"]] == [1, 2, 3, 4, 5, 6]
        assert yaml.safe_load(found["station"])["extends"] == robot
        assert "arm" in load_station(str(write("found.yaml", found["station"]))).devices
        assert "another servo" in run(*scan, "--servo", 6, "--set-id", 2).stderr
        assert run_json(*scan, "--servo", 6, "--set-id", 9, "--set-baud", 115200)["id"] == 9
        rig.inject("power_cycle")
        with raw_bus(rig, 115200) as bus:
            assert snapshot(bus, 9) and not bus.answers(1)

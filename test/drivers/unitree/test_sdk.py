"""Our driver against Unitree's own SDK, whose cyclonedds 0.10.2 needs a Python of its own."""

import json
import os
import select
import subprocess

import numpy as np
import pytest
from g1 import STATION, needs_data
from paths import SUPPORT
from processes import wait_for

from robot_io.hal import Setpoint
from robot_io.nodes.device.opening import OpenDriver
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

PYTHON = os.environ.get("UNITREE_SDK_PYTHON")
DOMAIN = 214
pytestmark = [
    pytest.mark.long,
    pytest.mark.realtime,
    needs_data,
    pytest.mark.skipif(not PYTHON, reason="UNITREE_SDK_PYTHON names no Python with unitree_sdk2py"),
]


@pytest.fixture
def robot():
    command = [PYTHON, "-I", SUPPORT / "unitree_sdk_robot.py", str(DOMAIN)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as sdk:
        try:
            assert sdk.stdout.readline() == b"{}\n"
            yield sdk
            assert sdk.poll() is None, "the SDK crashed"
        finally:
            sdk.kill()


def test_the_sdk_and_the_driver_exchange_states_and_commands(write, robot):
    address = f"devices: {{legs: {{hardware: {{interface: lo, domain: {DOMAIN}}}}}}}"
    station = load_station(str(write("g1.yaml", STATION + address)), {"": "hardware"})
    legs = station.devices["legs"]
    slots = np.arange(29)
    plan = next(plan for plan in station.connections if "legs" in plan.devices)
    opened = OpenDriver(plan, station, print)
    driver = opened.driver

    def received_after(act):
        def has_arrived():
            driver.read(legs, clock.now())
            act()
            return select.select([robot.stdout], [], [], 0)[0]

        wait_for(has_arrived)
        command = json.loads(robot.stdout.readline())
        assert command["sound"] and command["machine"] == 5
        return np.array(command["motors"]).T.tolist()

    try:
        (state,) = wait_for(lambda: driver.read(legs, clock.now()))
        assert state.position.tolist() == (slots / 64).tolist()
        assert state.velocity.tolist() == (-slots / 8).tolist()
        assert state.effort.tolist() == (slots / 2).tolist()
        (imu,) = wait_for(lambda: driver.read(station.devices["imu"], clock.now()))
        assert imu.orientation.tolist() == [-0.5, 0.25, 0.125, 0.5]
        assert imu.angular_velocity.tolist() == [1, 2, 3]

        rows = {"position": slots / 32, "velocity": -slots / 4, "effort": slots / 2}
        rows |= {"kp": 40.0 + slots, "kd": 1 + slots / 16}
        setpoint = Setpoint(mode="pd", **rows)
        sent = received_after(lambda: driver.write(legs, setpoint, clock.now()))
        assert sent == [[1] * 29, *(row.tolist() for row in rows.values())]
        damped = received_after(lambda: driver.stop(legs, "damp", clock.now()))
        assert damped == [[value] * 29 for value in (1, 0, 0, 0, 0, 3)]
        assert not driver.report(legs).lost
    finally:
        opened.close()

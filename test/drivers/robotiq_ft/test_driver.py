"""The `robotiq_ft` driver against its emulator, and that against pymodbus."""

import numpy as np
import pytest
from force_sensors import FELT, ForceSensor
from pymodbus.client import ModbusSerialClient
from wrist_station import wrist_station

from robot_io.timing import clock

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


class TestRobotiqFt(ForceSensor):
    station = wrist_station("hardware: {driver: robotiq_ft}")
    counted = ForceSensor.counted[:1]  # its stream has no counter

    def test_it_identifies_itself_and_streams_on(self, rig):
        (identity,) = rig.driver.identify(rig.device)
        assert (identity.serial, identity.firmware) == ("FTS-1234", "FTS-1.2.3")
        assert rig.fresh()

    def test_pymodbus_reads_the_emulator_and_starts_its_stream(self, address):
        clock.sleep(0.1)  # for the last frame of the driver's stream
        with ModbusSerialClient(address["port"], baudrate=19200) as client:
            registers = client.read_holding_registers(180, count=6, device_id=9).registers
            client.write_registers(410, [0x0200], device_id=9, no_response_expected=True)
            client.socket.timeout = 5
            client.socket.read_until(b"\x20\x4e")
            streamed = np.frombuffer(client.socket.read(12), "<i2")
        for counts in (np.array(registers, "u2").view("i2"), streamed):
            assert counts / np.repeat([100, 1000], 3) == pytest.approx(FELT, abs=0.03)

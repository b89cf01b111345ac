"""The `robotiq` driver against its emulator, and that against the manual's packets."""

import numpy as np
import pytest
import serial
from grippers import MODEL, Fingers, exchange
from pymodbus.client import ModbusSerialClient

from robot_io.errors import InputError
from robot_io.hal import Setpoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.robotiq.driver import RobotiqDriver
from robot_io_drivers.robotiq.protocol import Stroke

GRIPPER = f"""
model: {MODEL}
home: {{knuckle: 0.4}}
devices:
  tool: {{kind: gripper, joints: [knuckle], limits: {{velocity: 1}}, hardware: {{driver: robotiq}}}}
"""


@pytest.mark.realtime
@pytest.mark.driver
class TestRobotiq(Fingers):
    station = GRIPPER

    def test_only_a_reset_activates_it_and_only_if_it_needs_that(self, rig):
        before = self._where(rig)
        rig.driver.clear_fault(rig.device)
        assert not rig.fresh().fault
        rig.inject("error", 14)
        rig.until(lambda: "too much current" in rig.latest.fault, "the fault")
        rig.inject("power_cycle")
        rig.reopen()
        rig.until(lambda: "not activated" in rig.latest.fault, "the lost activation")
        rig.setpoint = Setpoint(mode="position", position=np.zeros(1), velocity=np.zeros(1))
        self._assert_idle(rig, before)
        assert "robot-io reset" in rig.error and "not activated" in rig.latest.fault
        rig.setpoint = None
        rig.driver.clear_fault(rig.device)
        assert "is activating" in rig.fresh().fault
        rig.driver.interrupt(rig.device)
        assert "not activated" in rig.fresh().fault
        rig.driver.clear_fault(rig.device)
        rig.reopen()
        assert "not activated" in rig.fresh().fault, "an exit ends the sweep too"
        rig.driver.clear_fault(rig.device)
        rig.fresh()
        rig.until(lambda: not rig.latest.fault, "the activation")
        assert max(sample.position[0] for sample in rig.samples) > 0.7

    def test_a_stop_halts_fingers_that_are_on_their_way(self, rig):
        rig.driver.write(rig.device, Setpoint(mode="position", position=np.full(1, 0.8)), 0)
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.run(0.15)
        self._assert_idle(rig)
        assert rig.latest.position[0] < 0.7 and rig.latest.target is None

    def test_closed_fingers_read_as_closed_and_open_ones_as_open(self, rig):
        for end in (0.8, 0.0):
            rig.setpoint = Setpoint(mode="position", position=np.full(1, end))
            rig.until(lambda end=end: abs(self._where(rig)[0] - end) < 0.002, "the end")
            assert rig.fresh().position == pytest.approx([end], abs=0.004)
        rig.setpoint = None
        rig.driver.write(rig.device, Setpoint(mode="position", position=np.full(1, 0.4)), 0)
        rig.until(lambda: abs(self._where(rig)[0] - 0.4) < 0.004, "the middle")

    def test_the_manuals_packets_and_pymodbus(self, rig, port):
        with serial.Serial(port, 115200, timeout=5) as line:
            close = "09 10 03 E8 00 03 06 09 00 00 FF FF FF 42 29"
            assert exchange(line, close, "09 10 03 E8 00 03 01 30")
        with ModbusSerialClient(port, baudrate=115200) as client:
            deadline = clock.now() + 10 * clock.SECOND
            arrived = [0xF900, 0x00FF, 0xE600]
            while client.read_input_registers(0x07D0, count=3, device_id=9).registers != arrived:
                assert clock.now() < deadline
            assert self._where(rig) == pytest.approx([0.8], abs=0.01)
            both = client.readwrite_registers(
                read_address=2000, read_count=2, write_address=1001, values=[250], device_id=9
            )
            assert both.registers[1] == 250
            assert client.read_holding_registers(5, count=1, device_id=9).exception_code == 2


def test_a_gripper_that_closes_further_than_a_2f_stays_in_its_range(write):
    device = load_station(str(write("station.yaml", GRIPPER))).devices["tool"]
    stroke = Stroke(device, RobotiqDriver.Options())
    stroke.widen(250)
    assert [stroke.position(count) for count in (3, 230, 250)] == pytest.approx(
        [0, 0.735, 0.8], abs=1e-3
    )
    assert stroke.count(0.8) == 255 and "counts: [3, 250]" in stroke.warning


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[knuckle]", "[knuckle, ring]", "it has one motor"),
        ("kind:", "rate: 250, kind:", "at most 100 samples"),
        ("robotiq", "robotiq, counts: [200, 3]", "closed is the greater"),
    ],
)
def test_wrong_options_are_explained(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load_station(str(write("station.yaml", GRIPPER.replace(old, new))), {"": "emulated"})

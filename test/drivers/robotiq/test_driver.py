"""The Robotiq gripper and the Inspire hand, and their emulators against the manuals' packets."""

import numpy as np
import pytest
import serial
from paths import SUPPORT
from pymodbus.client import ModbusSerialClient

from robot_io.conformance import Conformance
from robot_io.emulation.serving import wait_for
from robot_io.errors import DeviceError, InputError
from robot_io.hal import Setpoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.robotiq.driver import RobotiqDriver
from robot_io_drivers.robotiq.protocol import Stroke

MODEL = SUPPORT / "fingers.xml"
GRIPPER = f"""
model: {MODEL}
home: {{knuckle: 0.4}}
devices:
  tool: {{kind: gripper, joints: [knuckle], limits: {{velocity: 1}}, hardware: {{driver: robotiq}}}}
"""
HAND = f"""
model: {MODEL}
home: {{thumb_proximal_yaw: 0.5, thumb_proximal_pitch: 0.3, index: 0.5, middle: 0.5, ring: 0.5, pinky: 0.5}}
devices:
  tool:
    kind: hand
    joints: [index, thumb_proximal_yaw, thumb_proximal_pitch, middle, pinky, ring]
    rate: 50
    hardware: {{driver: inspire}}
"""  # noqa: E501


def exchange(port, request, reply):
    port.write(bytes.fromhex(request))
    return port.read(len(bytes.fromhex(reply))) == bytes.fromhex(reply)


class Fingers(Conformance):
    device = "tool"

    @pytest.fixture
    def port(self, rig):
        rig.disconnect()
        yield wait_for(rig.emulators.folder, "tool_driver")["port"]
        rig.reopen()

    def test_losses_are_counted(self, rig):
        for fault, cause in ("garbage", "bad_packets"), ("drop", "lost_packets"):
            before = rig.driver.report(rig.device).lost.get(cause, 0)
            rig.inject(fault, 3)
            rig.until(
                lambda c=cause, n=before: rig.driver.report(rig.device).lost.get(c, 0) > n, cause
            )
            rig.inject("none")

    def test_efforts_are_refused(self, rig):
        with pytest.raises(DeviceError, match="positions only"):
            rig.driver.write(rig.device, Setpoint(mode="effort", effort=rig.latest.position), 0)


@pytest.mark.realtime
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


@pytest.mark.realtime
class TestInspire(Fingers):
    station = HAND

    def test_a_stall_lasts_until_a_reset_which_moves_nothing(self, rig):
        rig.inject("error", 3)
        rig.inject("heat", 66)
        rig.until(lambda: rig.latest.fault and rig.latest.temperature.min() == 66, "the stall")
        rig.reopen()
        assert rig.fresh().fault.startswith("index is stalled")
        rig.driver.clear_fault(rig.device)
        assert not rig.fresh().fault
        self._assert_idle(rig)

    def test_a_finger_that_stalls_on_its_grasp_is_no_fault_and_opens_again(self, rig):
        def ask(change):
            position = start + np.eye(6)[0] * change
            rig.setpoint = Setpoint(mode="position", position=position)
            return position

        start = rig.fresh().position
        rig.block("index")
        ask(0.4)
        assert not any(sample.fault for sample in rig.run(1))
        rig.block("index", False)
        rig.run(0.2)
        assert rig.latest.position[0] == pytest.approx(start[0], abs=0.02), "it has stalled"
        goal = ask(-0.2)
        rig.until(lambda: abs(rig.latest.position[0] - goal[0]) < 0.01, "the finger to open", 5)
        assert not rig.latest.fault
        rig.run(0.4)
        rig.block("index")
        ask(-0.4)
        rig.until(lambda: rig.latest.fault.startswith("index is stalled"), "the jam")
        rig.setpoint = None
        rig.block("index", False)
        rig.driver.clear_fault(rig.device)

    def test_one_bad_temperature_is_not_passed_on(self, rig):
        rig.until(lambda: rig.fresh().temperature.max() == 35, "a cool hand")
        rig.inject("heat_spike")
        assert max(sample.temperature.max() for sample in rig.run(0.4)) == 35

    def test_the_manuals_packets(self, rig, port):
        write = "EB 90 01 0F 12 CE 05 64 00 64 00 64 00 64 00 E8 03 00 00 70"
        angles = "90 EB 01 0F 11 0A 06 64 00 64 00 64 00 64 00 E8 03 00 00 AC"
        with serial.Serial(port, 115200, timeout=5) as line:
            assert exchange(line, write, "90 EB 01 04 12 CE 05 01 EB")
            deadline = clock.now() + 10 * clock.SECOND
            while not exchange(line, "EB 90 01 04 11 0A 06 0C 32", angles):
                assert clock.now() < deadline
        # The four fingers nine tenths closed, and the thumb straight and turned in.
        assert self._where(rig) == pytest.approx([1.323, 1.3, 0, 1.26, 1.305, 1.35], abs=0.005)


def test_a_gripper_that_closes_further_than_a_2f_stays_in_its_range(write):
    device = load_station(str(write("station.yaml", GRIPPER))).devices["tool"]
    stroke = Stroke(device, RobotiqDriver.Options())
    stroke.widen(250)
    assert [stroke.position(count) for count in (3, 230, 250)] == pytest.approx(
        [0, 0.735, 0.8], abs=1e-3
    )
    assert stroke.count(0.8) == 255 and "counts: [3, 250]" in stroke.warning


@pytest.mark.parametrize(
    ("station", "old", "new", "message"),
    [
        (GRIPPER, "[knuckle]", "[knuckle, ring]", "it has one motor"),
        (GRIPPER, "kind:", "rate: 250, kind:", "at most 100 samples"),
        (GRIPPER, "robotiq", "robotiq, counts: [200, 3]", "closed is the greater"),
        (HAND, "pinky, ring]", "knuckle, ring]", "add `fingers: {little: JOINT}`"),
        (HAND, "inspire", "inspire, fingers: {little: pinkie}", 'Did you mean "pinky"'),
        (HAND, "inspire", "inspire, fingers: {little: ring}", "each finger its own"),
    ],
    ids=range(6),
)
def test_wrong_options_are_explained(write, station, old, new, message):
    with pytest.raises(InputError, match=message):
        load_station(str(write("station.yaml", station.replace(old, new))), {"": "emulated"})

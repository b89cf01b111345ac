"""The three force sensors' drivers against their emulators, and those against other clients."""

import socket

import numpy as np
import pynetft
import pytest
import serial
from pymodbus.client import ModbusSerialClient
from wrist_station import wrist_station

from robot_io.conformance import Conformance
from robot_io.emulation.serving import wait_for
from robot_io.errors import DeviceError
from robot_io.hal import Connection, Device, Identity
from robot_io.timing import clock
from robot_io_drivers.ati.driver import AtiDriver

pytestmark = pytest.mark.realtime
PUSH = np.array([3, -5, 8, -0.3, 0.5, -0.8])
FELT = PUSH + np.array([0, 0, 9.81, 0, 0, 0])  # with the tool's weight


class ForceSensor(Conformance):
    device = "ft"
    tolerance = 0.03
    counted = ("garbage", "bad_packets"), ("drop", "lost_packets")

    @pytest.fixture
    def address(self, rig):
        """The emulator, pushed, and left to another client."""
        rig.world.by_hand(rig.device)[:] = PUSH
        rig.disconnect()
        yield wait_for(rig.emulators.folder, "ft_driver")
        rig.reopen()

    def test_an_overload_is_marked(self, rig):
        rig.world.by_hand(rig.device)[:] = [0, -900, 0, 0, 0, 0]
        rig.until(lambda: rig.latest.saturated, "saturation")
        rig.world.by_hand(rig.device)[:] = 0
        rig.until(lambda: not rig.latest.saturated, "its end")

    def test_losses_are_counted(self, rig):
        for fault, cause in self.counted:
            before = rig.driver.report(rig.device).lost.get(cause, 0)
            rig.inject(fault, 3)
            rig.until(
                lambda c=cause, n=before: rig.driver.report(rig.device).lost.get(c, 0) > n + 2,
                cause,
            )
            rig.inject("none")


class WithStatus(ForceSensor):
    def test_a_reading_that_the_sensor_disowns_is_not_data(self, rig):
        rig.inject("error")
        rig.until(lambda: rig.error.startswith(self.message), "the sensor's message")
        assert not rig.run(0.05)


class TestAti(WithStatus):
    station = wrist_station("hardware: {driver: ati}")
    message = "the sensor reports the status 0x90000000"

    def test_it_identifies_itself(self, rig):
        assert rig.driver.identify(rig.device) == [
            Identity(model="Net F/T", serial="FT00001", firmware="2.2.59")
        ]

    def test_pynetft_reads_the_emulator_alike(self, address):
        config = pynetft.Config(address["host"], address["udp_port"], address["http_port"], 2, 2, 2)
        with pynetft.Client(config) as client:
            sample = next(client.samples(timeout=10))
        assert (sample.force_unit.value, sample.torque_unit.value) == ("N", "N-mm")
        assert np.divide(sample.wrench, [1, 1, 1, 1e3, 1e3, 1e3]) == pytest.approx(FELT, abs=0.03)


class TestBota(WithStatus):
    station = wrist_station("hardware: {driver: bota}")
    message = "the sensor marks its readings as invalid"

    def test_it_is_set_up_again_after_a_replug(self, rig):
        rig.inject("unplug")
        rig.until(lambda: "unplugged" in rig.error, "the error")
        rig.inject("none")
        rig.fresh()
        before = rig.driver.report(rig.device).lost
        rig.run(0.1)
        assert rig.driver.report(rig.device).lost == before  # at its default rate, half would be

    def test_the_makers_set_up_gives_frames_of_the_published_layout(self, address):
        with serial.Serial(address["port"], 460800, timeout=5) as port:
            for command in ("C", "c,0,1,0,4", "f,256,0,0,1", "R"):
                port.write(command.encode())
                assert port.read_until(ack := f"r,0,{command[0]},0\n".encode()).endswith(ack)
            layout = np.dtype("u1, <u2, (6,)<f4, <u4, <f4, <u2")
            first, second = np.frombuffer(port.read(2 * 37), layout)
        assert (first[0], first[1], second[3] - first[3]) == (0xAA, 0, 5000)
        assert first[2] == pytest.approx(FELT, abs=0.03)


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


def test_an_absent_ati_is_named_when_opening(monkeypatch):
    monkeypatch.setattr(AtiDriver, "opening_time", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        options = {"ft": AtiDriver.Options(host="127.0.0.1", http_port=port, udp_port=port)}
        devices = (Device(name="ft", kind="force_torque", rate=100),)
        driver = AtiDriver(Connection(devices=devices, options=options, emit=None, model=None))
        with pytest.raises(DeviceError, match=r"ATI sensor at 127\.0\.0\.1.*Check its"):
            driver.open()

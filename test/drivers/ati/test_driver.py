"""The `ati` driver against its emulator, and that against another client."""

import socket

import numpy as np
import pynetft
import pytest
from force_sensors import FELT, WithStatus
from wrist_station import wrist_station

from robot_io.errors import DeviceError
from robot_io.hal import Connection, Device, Identity
from robot_io_drivers.ati.driver import AtiDriver

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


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

"""The `bota` driver against its emulator, and that against the maker's set-up."""

import numpy as np
import pytest
import serial
from force_sensors import FELT, WithStatus
from wrist_station import wrist_station

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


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
                ack = f"r,0,{command[0]},0\n".encode()
                assert port.read_until(ack).endswith(ack)
            layout = np.dtype("u1, <u2, (6,)<f4, <u4, <f4, <u2")
            first, second = np.frombuffer(port.read(2 * 37), layout)
        assert (first[0], first[1], second[3] - first[3]) == (0xAA, 0, 5000)
        assert first[2] == pytest.approx(FELT, abs=0.03)

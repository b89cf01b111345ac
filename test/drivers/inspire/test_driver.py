"""The `inspire` driver against its emulator, and that against the manual's packets."""

import numpy as np
import pytest
import serial
from grippers import MODEL, Fingers, exchange
from repeats import UNPLUGGING

from robot_io.errors import InputError
from robot_io.hal import Setpoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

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


@pytest.mark.realtime
@pytest.mark.driver
class TestInspire(Fingers):
    station = HAND
    long_tests = UNPLUGGING  # the Robotiq's runs the same code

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


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pinky, ring]", "knuckle, ring]", "add `fingers: {little: JOINT}`"),
        ("inspire", "inspire, fingers: {little: pinkie}", 'Did you mean "pinky"'),
        ("inspire", "inspire, fingers: {little: ring}", "each finger its own"),
    ],
)
def test_wrong_options_are_explained(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load_station(str(write("station.yaml", HAND.replace(old, new))), {"": "emulated"})

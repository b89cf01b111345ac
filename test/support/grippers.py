"""What the tests of the Robotiq gripper and the Inspire hand share."""

import pytest
from paths import SUPPORT

from robot_io.conformance import Conformance
from robot_io.emulation.serving import wait_for
from robot_io.errors import DeviceError
from robot_io.hal import Setpoint

MODEL = SUPPORT / "fingers.xml"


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

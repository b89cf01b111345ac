"""What the force sensors' tests share, besides the common suite."""

import numpy as np
import pytest

from robot_io.conformance import Conformance
from robot_io.emulation.serving import wait_for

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

import numpy as np
import pytest

from robot_io.conformance import Conformance

pytestmark = pytest.mark.realtime
STATION = """
extends: so101
devices:
  hand: {kind: input, hardware: {driver: %s, port: /nowhere}}
"""


class TestSpacemouse(Conformance):
    station = STATION % "spacemouse"
    device = "hand"

    @pytest.fixture(autouse=True)
    def pushed(self, rig):
        """At rest it says nothing, and so its silence means nothing."""
        rig.world.by_hand(rig.device)[2] = 0.5
        rig.until(lambda: rig.latest.axes[2] == 0.5, "the push")

    def test_it_identifies_itself(self, rig):
        assert rig.driver.identify(rig.device)[0].model == "3Dconnexion SpaceMouse Compact"


class OnlyChanges(Conformance):
    device = "hand"

    def test_an_absent_device_is_named_and_comes_back_idle(self, rig):
        """The kernel tells only of changes, so silence is what a steady hand looks like."""
        super().test_an_absent_device_is_named_and_comes_back_idle(rig, "unplug")


class TestGamepad(OnlyChanges):
    station = STATION % "gamepad"

    def test_another_pad_in_its_place_is_mapped_anew(self, rig):
        rig.world.by_hand(rig.device)[:] = np.eye(16)[[4, 12]].sum(axis=0)  # right stick, and LB
        rig.inject("swap", 1)
        rig.until(lambda: "Wireless" in rig.driver.identify(rig.device)[0].model, "the other pad")
        rig.run(0.1)
        sample = rig.fresh()
        assert (
            np.flatnonzero(sample.axes).tolist() == np.flatnonzero(sample.buttons).tolist() == [4]
        )


class TestPedal(OnlyChanges):
    station = STATION % "pedal"

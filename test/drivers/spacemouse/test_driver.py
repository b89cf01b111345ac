"""The `spacemouse` driver against its emulator."""

import pytest
from input_conformance import INPUT_STATION

from robot_io.conformance import Conformance

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


class TestSpacemouse(Conformance):
    station = INPUT_STATION % "spacemouse"
    device = "hand"

    @pytest.fixture(autouse=True)
    def pushed(self, rig):
        """At rest it says nothing, and so its silence means nothing."""
        rig.world.by_hand(rig.device)[2] = 0.5
        rig.until(lambda: rig.latest.axes[2] == 0.5, "the push")

    def test_it_identifies_itself(self, rig):
        assert rig.driver.identify(rig.device)[0].model == "3Dconnexion SpaceMouse Compact"

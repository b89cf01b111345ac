"""The `gamepad` driver against its emulator."""

import numpy as np
import pytest
from input_conformance import INPUT_STATION, OnlyChanges

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


class TestGamepad(OnlyChanges):
    station = INPUT_STATION % "gamepad"

    def test_another_pad_in_its_place_is_mapped_anew(self, rig):
        rig.world.by_hand(rig.device)[:] = np.eye(16)[[4, 12]].sum(axis=0)  # right stick, and LB
        rig.inject("swap", 1)
        rig.until(lambda: "Wireless" in rig.driver.identify(rig.device)[0].model, "the other pad")
        rig.run(0.1)
        sample = rig.fresh()
        assert (
            np.flatnonzero(sample.axes).tolist() == np.flatnonzero(sample.buttons).tolist() == [4]
        )

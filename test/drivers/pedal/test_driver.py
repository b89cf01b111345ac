"""The `pedal` driver against its emulator."""

import pytest
from input_conformance import INPUT_STATION, OnlyChanges

pytestmark = [pytest.mark.realtime, pytest.mark.driver]


class TestPedal(OnlyChanges):
    station = INPUT_STATION % "pedal"

"""What the inputs' conformance tests share."""

from robot_io.conformance import Conformance

INPUT_STATION = """
extends: so101
devices:
  hand: {kind: input, hardware: {driver: %s, port: /nowhere}}
"""


class OnlyChanges(Conformance):
    device = "hand"

    def test_an_absent_device_is_named_and_comes_back_idle(self, rig):
        """The kernel tells only of changes, so silence is what a steady hand looks like."""
        super().test_an_absent_device_is_named_and_comes_back_idle(rig, "unplug")

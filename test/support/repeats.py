"""Conformance tests that repeat another class's, for a class's `long_tests`."""

ABSENCE = ("test_an_absent_device",)
UNPLUGGING = ("test_an_absent_device_is_named_and_comes_back_idle[unplug]",)
OF_THE_CONNECTION = (*ABSENCE, "test_garbage", "test_a_lost_message", "test_stamps")
"""For a device on the same connection as one that is tested by default."""

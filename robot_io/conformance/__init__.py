"""The tests that every driver must pass, against its emulator. Public; they need pytest."""

import importlib.util

if importlib.util.find_spec("pytest"):  # the benchmarks use the rig without it
    import pytest

    pytest.register_assert_rewrite("robot_io.conformance.suite", "robot_io.conformance.rig")
    from robot_io.conformance.suite import Conformance

from robot_io.conformance.replay import Replay
from robot_io.conformance.rig import Rig

__all__ = ["Conformance", "Replay", "Rig"]

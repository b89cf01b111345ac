import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_io.station.resolve.load import load_station
from robot_io_drivers.common.arm_controller.catch_up import CatchUp


@pytest.fixture(scope="module")
def ur5e():
    return load_station("ur5e", {"": "sim"})


@settings(max_examples=25)
@given(late=st.integers(0, 60), reach=st.floats(-0.5, 0.5))
def test_a_late_controller_joins_the_setpoints_within_the_limits(ur5e, late, reach):
    arm = ur5e.devices["arm"]
    phase = np.minimum(np.arange(400) / arm.rate, 1)[:, None] * np.pi
    goal = reach * np.linspace(0, 1, 6)
    positions = goal * (1 - np.cos(phase)) / 2
    velocities = goal * np.sin(phase) * np.pi / 2
    catch_up = CatchUp(arm, np.zeros(6))
    rest = np.zeros((2, 6))
    sent = np.vstack([rest, *map(catch_up.toward, positions[late:], velocities[late:])])
    assert (sent[-1] == positions[-1]).all()
    assert (np.abs(sent) <= np.abs(goal) + 0.001).all(), "it passed them"
    assert np.abs(np.diff(sent, axis=0)).max() * arm.rate < 1.05 * arm.limits.velocity[0]
    # On joining, it may close the last fraction of a milliradian at once.
    assert np.abs(np.diff(sent, 2, axis=0)).max() * arm.rate**2 < 3.01 * arm.limits.acceleration[0]

import numpy as np
import pytest

from robot_io.hal.status import DeviceStatus
from robot_io.safety.admission import PLAUSIBLE
from robot_io.safety.policy_checks import (
    RAMP_GRACE,
    InputFreshness,
    check_chunk,
    check_ramp,
    check_wait,
)
from robot_io.timing.clock import SECOND


def test_an_input_must_have_arrived_and_be_fresh_and_not_frozen():
    freshness = InputFreshness()
    freshness.require("eye/depth", 100, "the depth", "eye")
    assert freshness.problem(0) == "The policy has no fresh data from the depth."
    freshness.stamps["eye/depth"] = 50
    assert not freshness.problem(150) and freshness.problem(151)
    unobserved = DeviceStatus(name="top", frozen=True, problem="top repeats itself.")
    freshness.receive_devices([unobserved, DeviceStatus(name="eye", problem="Its lens is frozen.")])
    assert not freshness.problem(60)
    freshness.receive_devices(
        [DeviceStatus(name="eye", frozen=True, problem="eye repeats itself.")]
    )
    assert freshness.problem(60) == "eye repeats itself."


@pytest.mark.parametrize("wild", [np.nan, np.inf, -PLAUSIBLE])
def test_one_wild_target_refuses_a_chunk(wild):
    assert check_chunk(np.array([[0, 1], [wild, 1]]))
    assert not check_chunk(np.array([[0, 1], [-3, 1]]))


def test_time_outs():
    assert not check_wait(SECOND // 2, 0.5) and "0.5 s" in check_wait(SECOND // 2 + 1, 0.5)
    assert not check_ramp("arm", RAMP_GRACE) and not check_ramp("", 2 * RAMP_GRACE)
    assert "arm can't reach" in check_ramp("arm", RAMP_GRACE + 1)

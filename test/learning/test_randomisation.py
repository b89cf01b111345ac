import numpy as np
import pytest

from robot_io.hal.imperfections import Variation
from robot_io.learning.randomisation import Ranges

DELAY = "devices.arm.actuation_delay"
GIVEN = {
    DELAY: Variation(0, 0.01),
    "devices.arm.kp_scale.elbow": Variation(0.9, 1.1),
    "devices.arm.kp_scale.wrist": Variation(0.8, 1.3),
    "devices.arm.sensing_delay": Variation(0.03, 0.03),
    "devices.unused.kp_scale.finger": Variation(0.9, 1.1),
    "model.option.gravity.2.set": Variation(-10, -9),
    "start.bodies.cube.x": Variation(-0.1, 0.1),
}


def test_ranges_widen_up_to_what_a_policy_bears_and_never_narrow_past_the_given_ones():
    ranges = Ranges(GIVEN, ["arm"], widen=True)
    random = np.random.default_rng(0)
    while not all(edge.is_settled for edge in ranges.edges):
        edge = random.choice([edge for edge in ranges.edges if not edge.is_settled])
        pinned = ranges.current(edge)
        edge.count(pinned[DELAY].low < 0.08 and pinned["devices.arm.kp_scale.elbow"].high > 0.95)
    reached = ranges.current()
    assert (reached[DELAY].low, reached[DELAY].high) == pytest.approx((0, 0.07))
    elbow = reached["devices.arm.kp_scale.elbow"]
    assert (elbow.low, elbow.high) == pytest.approx((0.9, 1.1 * 1.2**8))
    assert reached["devices.arm.kp_scale.wrist"].high == pytest.approx(1.3 * 1.2**8)
    assert [name for name in GIVEN if reached[name] == GIVEN[name]] == list(GIVEN)[3:]


def test_nothing_widens_unless_asked():
    assert not Ranges(GIVEN, ["arm"], widen=False).edges

"""The built-in servo stations lose nothing between a setpoint, a servo and a reading."""

import numpy as np
import pytest
from servo_benches import TICK, at

from robot_io.conformance import Rig

pytestmark = pytest.mark.realtime
SLIDE_TICK = 0.036 / 653  # an ALOHA finger's


@pytest.mark.parametrize(
    ("station", "device"),
    [
        ("so101", "arm"),
        ("koch", "arm"),
        pytest.param("aloha", "left", marks=pytest.mark.long),
        ("leap", "hand"),
    ],
)
def test_each_servo_holds_its_setpoint_and_reads_the_truth_to_a_tick(station, device):
    """However far it lags or sags, which a comparison with `sim` must allow for."""
    with Rig(station, device) as rig:
        for member in rig.driver.connection.devices:
            rig.device = member
            rig.setpoint = None
            rig.latest = None
            rig.fresh()
            tick = np.array([SLIDE_TICK if j.slides else TICK for j in rig.device.model_joints])
            goal = rig.device.home - tick * np.linspace(100, 160, len(tick))
            rig.setpoint = at(*goal)
            truth = rig.world.joints(rig.device.joints)

            def is_exact(truth=truth, goal=goal, tick=tick):
                errors = [truth.goal - goal, rig.latest.position - truth.position]
                return (np.abs(errors) <= tick).all() and (np.abs(truth.velocity) < 10 * tick).all()

            rig.until(is_exact, f"{rig.device.name} to rest, true to a tick", timeout=5)
            assert (np.abs(truth.position - rig.device.home) > 50 * tick).all()

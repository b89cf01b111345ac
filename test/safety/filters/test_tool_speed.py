from types import SimpleNamespace

import pytest

from robot_io.safety.filters.tool_speed import tool_speed_scale


@pytest.mark.parametrize(("speed", "scale"), [(0, 1), (0.2, 1), (0.5, 0.5)])
def test_only_a_tool_that_is_too_fast_is_slowed(speed, scale):
    kinematics = SimpleNamespace(tool=0, linkage=SimpleNamespace(site_speed=lambda *_: speed))
    assert tool_speed_scale(kinematics, None, 0.25) == scale

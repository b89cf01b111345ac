"""Poses get their capture time on the station's clock."""

import pytest
from headsets import headset, station

from robot_io.transport import headset_streams


def test_a_pose_that_was_held_up_keeps_its_capture_time(tmp_path):
    with station(tmp_path, "leap") as robot, headset("fed", robot) as xr:
        poses = xr.console.bus.subscriber(headset_streams.tracked("xr").pose)
        captured = []
        for is_stalled in [True] * 20 + [False]:
            xr.stalled = is_stalled
            captured.append(xr.now)
            xr.tick()
        samples = poses.receive()
        assert [pose.stamp / 1e9 for pose in samples] == pytest.approx(captured, abs=1e-3)
        assert samples[0].position == pytest.approx([0.4, -0.25, 1.2])

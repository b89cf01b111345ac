"""When a camera counts as bumped."""

import pytest

from robot_io.sim2real.align.bumps import IN_PLACE, MOVED, UNKNOWN, status_of
from robot_io.sim2real.align.cameras import TOLERANCE, CameraFit, Gap
from robot_io.sim2real.align.measure import Overlap

EXACT = Gap(0.001, 0.002)
VAGUE = Gap(0.008, 0.002)


@pytest.mark.parametrize(
    ("change", "uncertainty", "matched_before", "status"),
    [
        (Gap(0.002, 0.004), EXACT, 70, IN_PLACE),
        (Gap(0.004, 0.001), EXACT, 30, MOVED),
        (Gap(0.001, 0.012), EXACT, 30, MOVED),
        (Gap(0.004, 0.001), EXACT, 80, UNKNOWN),
        (Gap(0.001, 0.001), VAGUE, 80, UNKNOWN),
        (Gap(0.006, 0.001), VAGUE, 30, UNKNOWN),
        (Gap(0.020, 0.001), VAGUE, 30, MOVED),
        (Gap(0.001, 0.001), None, 80, UNKNOWN),
    ],
)
def test_only_a_camera_that_was_found_is_in_place(change, uncertainty, matched_before, status):
    problem = "" if uncertainty == EXACT else "not found"
    overlaps = Overlap(100, matched_before, 0), Overlap(100, 80, 0)
    fit = CameraFit("top", problem, {}, change, uncertainty, *overlaps)
    assert status_of(fit, None, TOLERANCE) == status

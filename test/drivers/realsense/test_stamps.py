from itertools import pairwise

import pytest

from robot_io.timing import clock
from robot_io_drivers.realsense.stamps import Stamps

MS = 1_000_000


@pytest.mark.parametrize("domain", ["global_time", "hardware_clock", "system_time"])
@pytest.mark.parametrize("event", ["wrap", "reset", "wall_step"])
def test_stamps_in_every_domain(domain, event, monkeypatch):
    """The camera's clock drifts by 50 ppm, and one frame in 20 is handled 30 ms late."""
    stamps = Stamps()
    errors = []
    given = []
    for frame in range(200):
        sent = 10**12 + frame * 33_333_333
        start = 2**32 - 2_000_000 if event != "reset" or frame < 90 else -3_000_000
        ticks = round(start + (sent - 10**12) / 1000 * (1 + 50e-6)) % 2**32
        wall = 1_700_000_000 * clock.SECOND
        step = 3600 * clock.SECOND if event == "wall_step" and frame >= 90 else 0
        monkeypatch.setattr(clock, "wall_offset", lambda offset=wall + step: offset)
        timestamp = ticks / 1000 if domain == "hardware_clock" else (sent + wall) / MS
        arrival = sent + MS // 2 + (30 * MS if frame % 20 == 7 else 0)
        given.append(stamps.stamp(domain, timestamp, ticks, (ticks - 8000) % 2**32, arrival))
        errors.append(abs(given[-1] - (sent - 8 * MS)))
    assert max(errors) < MS and all(a < b for a, b in pairwise(given))


def test_with_no_metadata_the_sdks_time_is_used_unless_it_is_absurd():
    arrival = clock.now()
    stamps = Stamps()
    wall = (arrival + clock.wall_offset()) / MS
    assert abs(stamps.stamp("system_time", wall - 20, None, None, arrival) - arrival + 20 * MS) < MS
    assert stamps.stamp("system_time", wall + 20, None, None, arrival) == arrival
    assert stamps.stamp("system_time", 0, None, None, arrival) == arrival

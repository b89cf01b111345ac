import pytest

from robot_io.nodes.device.leader_timing import read_early
from robot_io.station.resolve.load import load_station


@pytest.mark.parametrize(
    ("backends", "share"),
    [({"": "emulated"}, 0.1), ({"": "sim", "leader": "emulated"}, 0.6)],
)
def test_a_leader_is_read_a_millisecond_early_if_its_follower_reads_as_slowly(backends, share):
    station = load_station("koch", backends)
    assert read_early(station.devices["leader"], station) == pytest.approx(share)
    assert read_early(station.devices["arm"], station) == 0

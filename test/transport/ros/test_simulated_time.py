"""A command's stamp is read by whichever clock it is nearer to."""

from types import SimpleNamespace

import pytest

from robot_io.timing import clock
from robot_io.transport.ros import dds
from robot_io.transport.ros.simulated_time import SimulatedTime

OFFSET = 10**6
NOW = 500


@pytest.mark.parametrize(
    ("simulated", "written", "ours"),
    [(70, 75, NOW + 5), (70, 60, NOW - 10), (70, OFFSET + 510, 510), (None, 75, 75 - OFFSET)],
)
def test_a_stamp_keeps_its_distance_from_its_own_clock(monkeypatch, simulated, written, ours):
    monkeypatch.setattr(dds, "ClockTopic", lambda node: SimpleNamespace(read=lambda: simulated))
    monkeypatch.setattr(clock, "now", lambda: NOW)
    time = SimulatedTime(None, OFFSET)
    assert (time.correct(written - OFFSET), time.correct(0)) == (ours, 0)

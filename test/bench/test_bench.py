"""That the benchmarks count rightly. How fast anything is, is not tested."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from robot_io.bench.figures import Figures, in_turns
from robot_io.bench.loop import _lateness
from robot_io.bench.rows import Row
from robot_io.cli.bench import bench
from robot_io.errors import InputError


def test_a_row_pools_its_turns_and_compares_what_it_says():
    order = []

    def side(name, times):
        return lambda seconds: order.append((name, seconds)) or Figures(times, 0.25)

    sides = in_turns(side("ours", [1e6, 2e6, 9e6]), side("theirs", [4e6]), 3)
    assert order == [("ours", 1), ("theirs", 1)] * 3
    median, tail = (Row(lambda _: sides, "", "", compared=c).run(3) for c in ("p50", "p99"))
    assert (median["ours"], median["baseline"], median["ratio"]) == (2, 4, 0.5)
    assert (tail["ratio"], tail["ours_p50"], tail["ours_cpu"]) == (2.25, 2, 25)


def test_a_stall_counts_in_full():
    assert _lateness(np.array([1_010_000, 2_020_000, 7_030_000])) == [20_000, 4_030_000]


def test_the_lockstep_row_walks_the_go1_both_ways(data):
    arguments = ["lockstep_time", "--json", "--go1", str(data / "policy_go1")]
    (row,) = json.loads(CliRunner().invoke(bench, arguments, catch_exceptions=False).stdout)
    assert (row["name"], row["unit"]) == ("lockstep_time", "s")
    assert row["ratio"] == pytest.approx(row["ours"] / row["baseline"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["loop_jiter"], 'Did you mean "loop_jitter"'),
        (["lockstep_time"], "needs --go1"),
        (["lockstep_time", "--go1", "/"], "has no scene_mjx"),
    ],
)
def test_what_cannot_be_measured_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(bench, arguments, catch_exceptions=False)

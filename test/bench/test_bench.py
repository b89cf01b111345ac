"""That the benchmarks count rightly. How fast anything is, is not tested."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from robot_io.bench import latency, rows, servos
from robot_io.bench.figures import Figures, in_turns
from robot_io.bench.loop import _lateness
from robot_io.bench.rows import Row
from robot_io.cli.bench import bench
from robot_io.errors import InputError, StationError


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


@pytest.mark.long
def test_the_lockstep_row_walks_the_go1_both_ways(data):
    arguments = ["lockstep_time", "--json", "--go1", str(data / "policy_go1")]
    (row,) = json.loads(CliRunner().invoke(bench, arguments, catch_exceptions=False).stdout)
    assert (row["name"], row["unit"]) == ("lockstep_time", "s")
    assert row["ratio"] == pytest.approx(row["ours"] / row["baseline"])


def test_an_unknown_row_is_refused():
    with pytest.raises(InputError, match='Did you mean "loop_jitter"'):
        CliRunner().invoke(bench, ["loop_jiter"], catch_exceptions=False)


@pytest.mark.parametrize(("go1", "cause"), [([], "needs --go1"), (["--go1", "/"], "has no scene")])
def test_a_row_that_lacks_its_extra_or_file_is_skipped(monkeypatch, go1, cause):
    monkeypatch.setitem(sys.modules, "zenoh", None)
    monkeypatch.setattr(servos, "read_times", lambda *_: [Figures([2]), Figures([1])])
    names = ["joint_latency_zenoh", "lockstep_time", "dynamixel_read"]
    result = CliRunner().invoke(bench, [*names, *go1, "--json"], catch_exceptions=False)
    assert [(row["name"], row["ratio"]) for row in json.loads(result.stdout)] == [(names[2], 2)]
    zenoh, lockstep, _ = result.stderr.splitlines()
    assert zenoh.startswith("Skipped joint_latency_zenoh") and "robot_io[bench]" in zenoh
    assert lockstep.startswith("Skipped lockstep_time") and cause in lockstep
    assert result.exit_code == 0
    with pytest.raises(InputError, match="nothing left"):
        CliRunner().invoke(bench, names[:2], catch_exceptions=False)


def test_a_row_that_fails_does_not_end_the_run(monkeypatch):
    def fail(seconds):
        raise StationError("it stopped.")

    known = {"bad": Row(fail, "", ""), "good": Row(lambda _: [Figures([1])] * 2, "", "")}
    monkeypatch.setattr(rows, "rows", lambda _: known)
    result = CliRunner().invoke(bench, ["--json"])
    assert [row["name"] for row in json.loads(result.stdout)] == ["good"]
    assert (result.exit_code, "Failed bad: it stopped." in result.stderr) == (1, True)


@pytest.mark.long
@pytest.mark.realtime
@pytest.mark.parametrize("device", [latency.ARM, latency.CAMERA], ids=["joints", "images"])
@pytest.mark.parametrize("route", ["ours", "zenoh", "dora"])
def test_messages_get_through(device, route):
    if route != "ours":
        pytest.importorskip(route, reason="it is in the extra `bench`")
    delays = latency.measure(device, route, 0.5).times
    assert len(delays) >= 0.5 * device.rate and min(delays) > 0

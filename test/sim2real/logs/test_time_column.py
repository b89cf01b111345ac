"""However a log tells its time, the delay is the true one, or a message says what is unclear."""

import json
import os
import subprocess
import sys
import tracemalloc
from datetime import datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner
from delay_logs import latency, wander

from robot_io import InputError
from robot_io.cli import command
from robot_io.sim2real.logs.table import read_table

TIMES = np.arange(400) * 0.02
EPOCH = 1_700_000_000
JITTER = np.random.default_rng(0).uniform(0.001, 0.004, len(TIMES))


def log(columns, delimiter=","):
    columns = columns | {"target_x": wander(TIMES), "actual_x": wander(TIMES - 0.2)}
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def dated(spelling, start="2024-01-02T13:59:57"):
    return [f"{datetime.fromisoformat(start) + timedelta(seconds=t):{spelling}}" for t in TIMES]


def whole(values):
    return np.round(values).astype(np.int64)


MIDNIGHT = "2024-02-01T23:59:57"
CLEAR = [
    ({"timestamp": TIMES, "cpu_time": 0.3 * TIMES}, "timestamp", "s"),
    ({"loop_time": JITTER, "timestamp": TIMES}, "timestamp", "s"),
    ({"time": JITTER, "timestamp": TIMES}, "timestamp", "s"),
    ({"cpu_time": 0.3 * TIMES, "robot_time": TIMES}, "robot_time", "s"),
    ({"time (min)": TIMES / 60}, "time (min)", "min"),
    ({"Time [h]": TIMES / 3600}, "Time [h]", "h"),
    ({"elapsedMilliseconds": 1000 * TIMES}, "elapsedMilliseconds", "ms"),
    ({"t (\u03bcs)": 1e6 * TIMES}, "t (\u03bcs)", "us"),
    ({"millis": whole(1000 * TIMES)}, "millis", "ms"),
    ({"time": 45293.5 + TIMES / 86400}, "time", "days"),
    ({"time": 45293.5 + TIMES}, "time", "s"),
    ({"stamp": EPOCH + TIMES}, "stamp", "s"),
    ({"stamp": whole(1e3 * (EPOCH + TIMES))}, "stamp", "ms"),
    (
        {
            "%time": whole(1e9 * (EPOCH + TIMES + JITTER)),
            "field.header.stamp": whole(1e9 * (EPOCH + TIMES)),
        },
        "field.header.stamp",
        "ns",
    ),
    (
        {
            "header.stamp.sec": EPOCH + whole(TIMES // 1),
            "header.stamp.nanosec": whole(TIMES % 1 * 1e9),
        },
        "header.stamp.sec + header.stamp.nanosec",
        "s",
    ),
    ({"tv_usec": whole(TIMES % 1 * 1e6), "tv_sec": whole(TIMES // 1)}, "tv_sec + tv_usec", "s"),
    (
        {"date": dated("%d.%m.%Y", MIDNIGHT), "time": dated("%H:%M:%S.%f", MIDNIGHT)},
        "time",
        "clock",
    ),
    *(
        ({"time": dated(spelling, MIDNIGHT)}, "time", "clock")
        for spelling in (
            "%Y-%m-%dT%H:%M:%S.%f+01:00",
            "%Y/%m/%d %H:%M:%S.%f",
            "%d.%m.%Y %H:%M:%S.%f",
            "%d/%m/%y %H:%M:%S.%f CET",
            "%m/%d/%Y %I:%M:%S.%f %p",
            "%d %b %Y %H:%M:%S.%f",
            "%M:%S.%f",
        )
    ),
]


@pytest.mark.parametrize(("columns", "column", "unit"), CLEAR, ids=range(len(CLEAR)))
def test_the_time_is_found_and_named(write, columns, column, unit):
    found = latency(write("log.csv", log(columns)))
    assert found["delay"] == pytest.approx(0.2, abs=0.002)
    assert found["time"] == {"column": column, "unit": unit}


@pytest.mark.parametrize(
    ("columns", "problem", "answer"),
    [
        (
            {"sim_time": TIMES, "wall_time": 2 * TIMES},
            '"sim_time" or "wall_time"',
            "--time sim_time",
        ),
        ({"time": 0.3 * TIMES, "timestamp": TIMES}, '"time" or "timestamp"', "--time timestamp"),
        ({"cpu_time": TIMES}, "--time", "--time cpu_time"),
        ({"time": TIMES / 60}, "--time-unit", "--time-unit min"),
        ({"time": 0.5 + TIMES / 86400}, "--time-unit", "--time-unit days"),
        ({"time": 1000 * TIMES}, "--time-unit", "--time-unit ms"),
        ({"time (fortnights)": TIMES}, "fortnights", "--time-unit s"),
        ({"time": dated("%H:%M:%S")}, "too coarse", None),
        ({"time": np.round(45293.5 + TIMES / 86400, 6)}, "too coarse", None),
        ({"stamp.sec": whole(TIMES // 1)}, "too coarse", None),
    ],
    ids=range(10),
)
def test_an_unclear_time_is_asked_for(write, columns, problem, answer):
    file = write("log.csv", log(columns))
    with pytest.raises(InputError, match=problem):
        latency(file)
    if answer:
        assert latency(file, *answer.split())["delay"] == pytest.approx(0.2, abs=0.002)


def test_topics_that_have_rows_of_their_own_in_bursts(write):
    rows = ["__time,/arm/commands/data[0],/joint_states/turn/position"]
    for time in TIMES:
        rows += [
            f"{time},{wander(time)},",
            f"{time + 1e-5},,{wander(time - 0.2)}",
            f"{time + 2e-5},,",
        ]
    rows = [f"{row},{'other' if not number else 1}" for number, row in enumerate(rows)]
    named = ("--commanded", "/arm/commands/data[0]", "--measured", "/joint_states/turn/position")
    assert latency(write("a.csv", "\n".join(rows)), *named)["delay"] == pytest.approx(
        0.2, abs=0.002
    )
    alone = "\n".join(row.rpartition(",")[0] for row in rows)
    assert latency(write("b.csv", alone))["delay"] == pytest.approx(0.2, abs=0.002)


def test_the_columns_of_a_log_without_a_header_are_numbered(write):
    columns = {"sec": EPOCH + whole(TIMES // 1), "nanosec": whole(TIMES % 1 * 1e9)}
    file = write("log.csv", log(columns).partition("\n")[2])
    with pytest.raises(InputError, match="by their numbers"):
        latency(file)
    found = latency(file, "--time", 1, "--commanded", 3, "--measured", 4)
    assert found["delay"] == pytest.approx(0.2, abs=0.002) and found["time"]["column"] == "1 + 2"


def test_each_command_that_reads_a_table_says_how_it_took_the_time(write, tmp_path):
    write(
        "turn.xml",
        """<mujoco><worldbody><body><joint name="x" range="-170 170" armature="0.01"/>
      <geom size="0.02"/></body></worldbody>
      <actuator><position joint="x" kp="9" kv="1"/></actuator></mujoco>""",
    )
    station = write("turn.yaml", "model: turn.xml\ndevices: {arm: {kind: arm, joints: [x]}}")
    file = write("log.csv", log({"cpu_time": 0.3 * TIMES, "timestamp (min)": TIMES / 60}))
    for words in (
        ("latency", file),
        ("gap", file, "--station", station),
        ("identify", file, "--station", station, "--out", tmp_path / "fit", "--no-residual"),
    ):
        result = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
        assert 'the time is the column "timestamp (min)", in minutes' in result.stdout
    fit = json.loads((tmp_path / "fit/fit.json").read_text())
    assert 0.05 < fit["dynamics"]["arm"]["delay"] <= 0.2


def test_a_terminal_that_has_only_ascii(write):
    file = write("log.csv", log({"time (µs)": 1e6 * TIMES}).replace("_x", "_é"))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = [sys.executable, "-m", "robot_io", "latency", file]
    result = subprocess.run(words, env=ascii_only, capture_output=True, check=False)
    assert result.returncode == 0 and b"200.0" in result.stdout, result.stderr


def test_a_large_log_takes_little_more_memory_than_its_text(write, monkeypatch):
    # A read reserves that much.
    monkeypatch.setattr("robot_io.sim2real.logs.table.MAX_BYTES", 3 << 20)
    rows = "".join(f"{row / 100:.2f},0.123456,0.654321\n" for row in range(100_000))
    file = write("log.csv", f"time,target_x,actual_x\n{rows}# paused\n1000,1,oops\n")
    tracemalloc.start()
    try:
        table = read_table(file)
        assert table.column("time")[[0, 77_777, -1]].tolist() == [0, 777.77, 1000]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5 * len(rows)
    with pytest.raises(InputError, match=':100003: actual_x: "oops" is not a number'):
        table.column("actual_x")

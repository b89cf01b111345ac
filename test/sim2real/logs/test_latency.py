import numpy as np
import pytest
from delay_logs import TIMES, latency, log, wander

from robot_io import InputError
from robot_io.files.editing import set_numbers
from robot_io.sim2real.logs.delay import Signal, delay_between
from robot_io.station.resolve.load import load_station


def test_the_ur10_is_410_ms_late_on_x_and_y_and_z_cant_be_told(data):
    file = data / "log_ur10_teleop/data.csv"
    x, y, z = latency(file)["pairs"]
    assert [x["delay"], y["delay"]] == pytest.approx([0.41, 0.41], abs=0.03)
    assert (z["to"], z["delay"]) == ("tcp_z", None)
    assert 0 < x["uncertainty"] < 0.03
    named = ("--time", "T_REL_S", "--commanded", "target_z", "--measured", "tcp_z")
    assert latency(file, *named)["delay"] is None


def test_a_log_without_commands_is_refused(data):
    with pytest.raises(InputError, match="--commanded and --measured"):
        latency(data / "log_so100_state/so100_follower_robot_state.csv")


EUROPEAN = log("Time;Target X;Actual X", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        log(),
        "Run 7, arm A;;\r\n\r\n" + EUROPEAN.replace("\n", "\r\n;;\r\n"),
        ("sep=;\n" + EUROPEAN).encode("utf-16"),
        log("time (ms)\tGOAL_POSITION\tposition", "\t", 1000),
        log("t,cmd,meas\nms,rad,rad", scale=1000),
        log().replace("\n0.20000,", "\n# paused\n0.19,,\n0.20000,") + "Total,1,2\n",
    ],
    ids=["plain", "european", "utf-16", "milliseconds", "row of units", "gaps and a footer"],
)
def test_csvs_as_people_save_them(write, text):
    assert latency(write("log.csv", text))["delay"] == pytest.approx(0.123, abs=0.002)


@pytest.mark.parametrize(
    "text, problem",
    [
        (log().replace("\n0.20000,", "\n0.2O,"), r':12: time: "0.2O" is not a number'),
        (log().replace("\n0.20000,", "\n9.0,"), ":13: time: the time runs backwards"),
        (log(scale=1000), "rows are 20 s apart"),
        (log().replace(".", ","), "Quote decimal commas"),
        (log("a,target_x,actual_x"), "--time"),
        (b"PK\3\4\0\0\xff", "CSV"),
        ("", "column names"),
    ],
    ids=range(7),
)
def test_a_bad_csv_is_explained(write, text, problem):
    with pytest.raises(InputError, match=problem):
        latency(write("log.csv", text))


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(TIMES))


@pytest.mark.parametrize(
    "commanded, measured, reason",
    [
        (wander(TIMES), noise(1), "little in common"),
        (noise(1e-6), noise(1e-5, 1), "little in common"),
        (wander(TIMES), 0 * TIMES, "nothing moves"),
        (np.sin(20 * TIMES), np.sin(20 * (TIMES - 0.1)), "repeats"),
        (wander(TIMES), wander(TIMES + 0.2), "swapped"),
        (np.sin(TIMES / 2), np.sin((TIMES - 1.4) / 2), "--max-delay"),
        (TIMES, TIMES - 0.1 + noise(0.1), "too even"),
    ],
)
def test_what_cant_be_told(commanded, measured, reason):
    found = delay_between(Signal(TIMES, commanded), Signal(TIMES, measured), 1)
    assert found.delay is None
    assert reason in found.reason


def test_the_uncertainty_covers_the_truth_and_grows_with_noise():
    def found(size, seed):
        lasting = np.convolve(noise(size, seed), np.ones(10) / 3, "same")
        return delay_between(
            Signal(TIMES, wander(TIMES)), Signal(TIMES, 40 * (wander(TIMES - 0.2) + lasting)), 1
        )

    noisy = [found(0.3, seed) for seed in range(20)]
    assert sum(abs(each.delay - 0.2) <= each.uncertainty for each in noisy) >= 17
    assert 2 * found(0.01, 0).uncertainty < np.median([each.uncertainty for each in noisy]) < 0.1


KEY = ("devices", "arm", "latency")


@pytest.mark.parametrize(
    "before, after",
    [
        ("extends: a  # b\n# end\n", "extends: a  # b\ndevices: {arm: {latency: 0.1}}\n# end\n"),
        (
            "devices:\r\n    arm:  # é\r\n        rate: 5  # Hz\r\n\r\n    # next\r\n    b: null",
            "devices:\r\n    arm:  # é\r\n        rate: 5  # Hz\r\n        latency: 0.1\r\n\r\n"
            "    # next\r\n    b: null",
        ),
        ("devices: {arm: {rate: 5,}}", "devices: {arm: {rate: 5, latency: 0.1,}}"),
        ("devices: {arm: {}}", "devices: {arm: {latency: 0.1}}"),
        ("devices:\r arm:\r  rate: 5\r", "devices:\r arm:\r  rate: 5\r  latency: 0.1\r"),
        ("devices:\n arm:\n  latency:   7 # old\n", "devices:\n arm:\n  latency:   0.1 # old\n"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_writing_changes_nothing_else(write, before, after, encoding):
    set_numbers(path := write("a.yaml", before.encode(encoding)), {KEY: 0.1})
    assert path.read_bytes() == after.encode(encoding)


def test_writing_through_an_anchor_is_refused(write):
    path = write("a.yaml", text := "devices:\n  arm: &both {rate: 5}\n  other: *both\n")
    with pytest.raises(InputError, match="anchor"):
        set_numbers(path, {KEY: 0.1})
    assert path.read_text() == text


def test_a_csvs_delay_is_written_for_the_device_that_is_named(write, blind_so101):
    file = write("log.csv", log())
    with pytest.raises(InputError, match="--device"):
        latency(file, "--write", blind_so101)
    with pytest.raises(InputError, match="built in"):
        latency(file, "--write", "so101", "--device", "arm")
    latency(file, "--write", blind_so101, "--device", "arm")
    assert load_station(str(blind_so101)).devices["arm"].actuation_latency == 0.123

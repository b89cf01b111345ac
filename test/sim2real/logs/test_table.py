import pytest
from delay_logs import latency, log

from robot_io import InputError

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

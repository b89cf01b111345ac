"""The manual's examples work as they are printed."""

import re

import pytest
from manual import example
from paths import ROOT
from processes import run_json

from robot_io.station.resolve.load import load_station


def test_the_readmes_program():
    names = {}
    exec(example("README.md", "python")[0], names)
    assert names["robot"].time >= names["frame"]["arm"].stamp + 0.5


def test_the_station(write):
    station = load_station(str(write("a.yaml", example("docs/stations.md", "yaml")[0])))
    assert station.devices["top"].depth


def test_the_policy(write, data):
    files = [
        write(f"{index}.yaml", text.replace("model: ", f"model: {data}/policy_go1/"))
        for index, text in enumerate(example("docs/policies.md", "yaml"))
    ]
    assert sum(term["size"] for term in run_json("check", *files)["policy"]["inputs"]["obs"]) == 48


def test_the_driver_is_the_example_and_is_short(write):
    printed = example("docs/drivers.md", "python")[0]
    assert printed == (ROOT / "examples/line_sensor.py").read_text()
    assert len(printed.splitlines()) < 60
    station = write("bench.yaml", example("docs/drivers.md", "yaml")[0])
    assert load_station(str(station), {"": "sim", "wrist_ft": "hardware"}).on_hardware


exec(example("docs/drivers.md", "python")[1])
TestLineSensor = pytest.mark.realtime(globals()["TestLineSensor"])


@pytest.mark.parametrize("page", ["servos", "hardware", "teleop", "arms", "can_arms"])
def test_the_hardware_stations_name_all_that_they_need(write, page):
    text = example(f"docs/{page}.md", "yaml")[0]
    uncalibrated = re.sub(r"calibration: \w+\.json", "calibration: null", text)
    assert load_station(str(write("a.yaml", uncalibrated)), {"": "hardware"}).on_hardware

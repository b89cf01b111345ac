"""The manual's examples work as they are printed."""

import re
from pathlib import Path

import pytest
from processes import run_json, wait_for

import robot_io
from robot_io.station import schema
from robot_io.station.load import load_station

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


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


def test_the_driver(write, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=":")
    station = write("bench.yaml", example("docs/drivers.md", "yaml")[0])
    with robot_io.start(station, backend="sim,wrist_ft:hardware") as robot:
        assert wait_for(lambda: robot.observe()["wrist_ft"].force[0] > 4)


@pytest.mark.parametrize(
    "section",
    [schema.StationFile, schema.ActuatorLimits, schema.Collisions, *schema.ENTRIES.values()],
)
def test_every_station_key_is_in_the_manual(section):
    manual = (ROOT / "docs/stations.md").read_text() + (ROOT / "docs/safety.md").read_text()
    assert [key for key in section.model_fields if not re.search(f"`{key}\\b", manual)] == []

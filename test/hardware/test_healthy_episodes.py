"""A built-in station with nothing wrong records good episodes, on its real drivers."""

import numpy as np
import pytest
from g1 import STATION, needs_data
from processes import run_json

import robot_io
from robot_io.station.resolve.load import load_station

pytestmark = pytest.mark.realtime
OTHERS = ("so101", "koch", "aloha", "leap", "ur5e", "xarm7", "piper", "yam")


@pytest.mark.parametrize(
    "name",
    [
        "fr3",
        *(pytest.param(name, marks=pytest.mark.long) for name in OTHERS),
        pytest.param("g1", marks=[pytest.mark.long, needs_data]),
    ],
)
def test_a_healthy_station_records_a_good_episode(name, write, tmp_path):
    text = STATION
    if name != "g1":  # small images, since software may have to render them
        devices = load_station(name).devices.values()
        cameras = {d.name: {"size": [160, 120]} for d in devices if d.kind == "camera"}
        text = f"extends: {name}\ndevices: {cameras}"
    station = write("station.yaml", text)
    with robot_io.start(station, backend="emulated", record=tmp_path / "runs") as robot:
        robot.sleep(0.5)
        robot.start_episode()
        for device in robot.devices.values():
            if device.kind == "arm":
                robot.command(device.name, position=np.add(device.home, 0.05))
        robot.sleep(2)
        episode = robot.stop_episode("success")
    summary = run_json("inspect", episode)
    assert (summary["verdict"], summary["reasons"]) == ("good", [])

"""A trainer's real files, from their import to a robot that walks."""

import json

import numpy as np
import pytest
from policies import walker
from turntable import run, seen
from world import components, listen

from robot_io.transport import streams


def test_unitree_rl_labs_g1_walks_as_it_is_imported(data, write, imported, tmp_path):
    folder = data / "policy_g1_unitree_rl_lab"
    station = walker("g1", data, write)[0]
    words = ("--model", folder / "policy.onnx", "--command", 0.5, 0, 0)
    imported(folder / "deploy.yaml", station, *words)
    first = json.loads((folder / "reference.json").read_text())["trace"][0]
    with run(station, tmp_path / "imported.yaml", duration=10) as robot:
        poses = listen(robot, streams.measured_by(robot.devices["base"])[0])
        asked = listen(robot, streams.requested(robot.devices["legs"]))
        while not components(robot)["policy_runner"].policy.observation:
            robot.sleep(0.01)
        assert seen(robot)[0] == pytest.approx(first["obs"], abs=1e-4)
        assert asked.take()[-1].position == pytest.approx(first["target"], abs=1e-4)
        robot.sleep(10)
        track = np.array([pose.position for pose in poses.take()])
    print(f"{(walked := np.linalg.norm(track[-1, :2] - track[0, :2])):.2f} m")
    assert walked == pytest.approx(4.65, rel=0.15) and track[:, 2].min() > 0.6

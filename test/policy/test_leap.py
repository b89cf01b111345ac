"""The public LEAP hand policy. benchmarks/policy_leap.py has the long run."""

import json
import runpy

import numpy as np
import pytest
from paths import ROOT
from turntable import requests, seen
from world import components

LEAP = runpy.run_path(str(ROOT / "benchmarks/policy_leap.py"))


def test_observations_and_targets_agree_with_the_reference(data, tmp_path):
    folder = data / "policy_leap"
    goal = np.random.default_rng(0).normal(size=4)
    trace = json.loads((folder / "reference.json").read_text())["trace"]
    with LEAP["start"](folder, tmp_path) as robot:
        asked = requests(robot, "hand")
        driver = components(robot)["sim"]._driver
        driver.data.mocap_quat[0] = goal / np.linalg.norm(goal)
        robot.disable()
        for row in trace[:3]:  # contact is chaotic, so each state is set just before its tick
            robot.sleep(0.048)
            if not row["tick"]:
                robot.sleep(0.001)
                robot.enable()
            driver.data.qpos = row["qpos"]
            driver._pinned = True
            driver._fresh = False
            robot.sleep(0.002)
            assert seen(robot)[0] == pytest.approx(row["obs"], abs=1e-4), row["tick"]
            assert asked.take()[-1].position == pytest.approx(row["target"], abs=1e-4)

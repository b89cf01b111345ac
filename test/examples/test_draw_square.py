"""The example is judged by where the emulated world's tool went, not by what a driver says."""

import os
import subprocess
import sys
from contextlib import suppress

import mujoco
import numpy as np
import pytest
from paths import ROOT

from robot_io.emulation import World
from robot_io.emulation.remote import FOLDER
from robot_io.errors import InputError, StationError
from robot_io.ipc.run_folder import RunFolder
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

pytestmark = pytest.mark.realtime

SCRIPT = ROOT / "examples/draw_square.py"
ROUTE = 0.03 * np.array([[0, 0, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0], [1, 1, 0]])
IDEAL = np.concatenate([np.linspace(ROUTE[i], ROUTE[i + 1], 300) for i in range(5)])


def watch(script, namespace, joints):
    """The true joint positions, for as long as the script runs."""
    truth = None
    positions = []
    deadline = clock.now() + 90 * clock.SECOND
    while script.poll() is None and clock.now() < deadline:
        if truth:
            positions.append(truth.position)
        else:
            with suppress(InputError, StationError):
                folder = RunFolder.find_one(namespace).path / FOLDER
                truth = World(folder).joints(joints) if (folder / "world.up").exists() else None
        clock.sleep(0.01)
    return positions


def draw(name):
    """Where the tool went, from its place at home."""
    station = load_station(name, {"": "sim"})
    namespace = f"{name}_{os.getpid()}"
    arm = station.devices["arm"]
    model = station.model()
    words = [f"station:={name}", "backend:=emulated", f"namespace:={namespace}"]
    with subprocess.Popen([sys.executable, SCRIPT, *words]) as script:
        try:
            positions = watch(script, namespace, arm.joints)
        finally:
            script.terminate()
    assert script.returncode == 0
    data = mujoco.MjData(model)
    addresses = [model.joint(j).qposadr[0] for j in arm.joints]

    def tool(position):
        data.qpos[addresses] = position
        mujoco.mj_kinematics(model, data)
        return data.site("arm_tool").xpos.copy()

    return np.array([tool(position) for position in positions]) - tool(arm.home)


@pytest.mark.parametrize(
    "name",
    ["ur5e", *(pytest.param(n, marks=pytest.mark.long) for n in ("fr3", "yam", "xarm7", "piper"))],
)
def test_one_script_draws_the_same_square_on_every_arm(name):
    drawn = draw(name)
    strayed = np.linalg.norm(drawn[:, None] - IDEAL, axis=2).min(axis=1).max()
    missed = np.linalg.norm(drawn[:, None] - ROUTE, axis=2).min(axis=0).max()
    print(f"{name} strayed {1000 * strayed:.2f} mm, and missed a corner by {1000 * missed:.2f} mm")
    assert strayed < 0.005
    assert missed < 0.005

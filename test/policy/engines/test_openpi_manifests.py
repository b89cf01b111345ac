"""The manual's manifests for openpi's policies, and which servers a manifest may reach."""

import re
import textwrap

import numpy as np
import pytest
import websockets.sync.client
from openpi_client import msgpack_numpy
from paths import ROOT
from turntable import ANGLE, requests, run, series
from world import sent

from robot_io import InputError

MANUAL = (ROOT / "docs/policy_servers.md").read_text()
CAMERAS = """
extends: fr3
devices:
  wrist: {kind: camera, size: [32, 24], rate: 15, mount: {link: fr3_hand}}
  side: {kind: camera, size: [32, 24], rate: 15, mount: {xyz: [0, 1, 1]}}
"""


@pytest.fixture
def droid(server, write):
    """Runs the manual's manifest, on a server that always gives this action."""

    def droid(first_joint, gripper=0.0):
        actions = np.tile([first_joint, 0, 0, 0, 0, 0, 0, gripper], (10, 1))
        server.reply = msgpack_numpy.packb({"actions": actions})
        text = textwrap.dedent(re.search(r"(    server: ws.*?)\n\n", MANUAL, re.DOTALL)[1])
        manifest = write("droid.yaml", text.replace("ws://localhost:8000", server.url))
        return run(write("station.yaml", CAMERAS), manifest, task="Turn")

    return droid


def test_droid_is_sent_what_it_reads_and_its_gripper_is_open_or_shut(droid, server):
    with droid(0, gripper=0.6) as robot:
        asked = requests(robot, "gripper")
        robot.sleep(1.2)
        assert series(asked)[1][-1] == pytest.approx(robot.devices["gripper"].limits.lower[0])
    shapes = {key: np.shape(value) for key, value in server.heard[-1].items()}
    assert shapes == {
        "observation/exterior_image_1_left": (224, 224, 3),
        "observation/wrist_image_left": (224, 224, 3),
        "observation/joint_position": (7,),
        "observation/gripper_position": (1,),
        "prompt": (),
    }


@pytest.mark.parametrize(("action", "step"), [(0.25, 0.05), (-3, -0.2)])
def test_each_of_droids_steps_is_from_where_the_arm_then_is(droid, action, step):
    with droid(action) as robot:
        robot.sleep(0.8)
        asked = requests(robot)
        written = sent(robot, "arm")
        leads = []
        for _ in range(60):
            robot.sleep(0.01)
            leads.append(series(asked)[1][-1] - robot.observe()["arm"].position[0])
        speeds = series(written, "velocity")[1]
        assert robot.status()["state"] == "active"
    shares = np.array(leads) / step
    assert shares.max() == pytest.approx(1, abs=0.15) and shares.min() > 0
    assert (speeds * step > 0).all(), "it must not wait for the next chunk"
    assert np.abs(speeds).mean() <= abs(step) * 15


@pytest.fixture
def reached(monkeypatch):
    """The addresses that would have been connected to. Nothing leaves the process."""
    urls = []

    def connect(url, **options):
        urls.append(url)
        raise ConnectionRefusedError

    monkeypatch.setattr(websockets.sync.client, "connect", connect)
    return urls


@pytest.mark.parametrize(
    ("url", "allowed", "is_reached"),
    [
        ("ws://localhost:8000", "", True),
        ("ws://[::1]:8000", "", True),
        ("ws://0.0.0.0:8000", "", True),
        ("ws://gpu.invalid:8000", "", False),
        ("ws://localhost@gpu.invalid:8000", "", False),
        ("ws://gpu.invalid:8000", "wss://gpu.invalid:8000", False),
        ("ws://gpu.invalid:8000/pi0", "ws://a.invalid, ws://GPU.invalid:8000/", True),
    ],
)
def test_a_manifest_alone_sends_nothing_off_the_computer(
    manifest, turntable, reached, monkeypatch, url, allowed, is_reached
):
    monkeypatch.setenv("ROBOT_IO_POLICY_SERVERS", allowed)
    expected = "can't be reached" if is_reached else "ROBOT_IO_POLICY_SERVERS=ws://gpu.invalid:8000"
    with pytest.raises(InputError, match=expected):
        run(turntable(), manifest(ANGLE, model="", server=url))
    assert reached == [url] * is_reached

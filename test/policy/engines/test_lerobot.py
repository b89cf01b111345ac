"""Against a stand-in. test/test_with_lerobot.py runs LeRobot's own server."""

import numpy as np
import pytest
from policy_servers import STEPS, LeRobotServer, feature
from processes import wait_for
from turntable import ANGLE, TIME, requests, run, series

from robot_io import InputError


def test_features_follow_the_deployment_and_its_session_is_given_back(serving, turntable):
    server = LeRobotServer([feature("observation.images.top", [12, 16, 3], "uint8", "rgb")])
    path = serving(server, {"observation.images.top": {"term": "image", "device": "eye"}})
    with run(turntable(eye={"kind": "camera", "size": [32, 24]}), path, task="Turn it") as robot:
        robot.sleep(0.3)
    last = server.received[-1]
    assert last["features"]["observation.images.top"].shape == (12, 16, 3)
    assert (last["task"], last["delay"], last["model_continuation"]) == ("Turn it", 0, None)
    assert (server.mode, server.resets) == ("chunk", 1)
    wait_for(lambda: not server.session)


@pytest.mark.parametrize(("mode", "most"), [("rtc_guided", 11), ("rtc_trained", 8)])
def test_real_time_chunking_sends_the_steps_that_are_still_to_come(serving, turntable, mode, most):
    """Each chunk goes on from its prefix at 0.2 rad/s, so a prefix that is a step off shows."""
    server = LeRobotServer(modes=["chunk", mode], rtc_horizon=15, training_max_delay=8)

    def chunk(body):
        prefix = body["canonical_continuation"]
        return np.float32((0 if prefix is None else prefix[0]) + 0.004 * np.arange(STEPS)[:, None])

    server.chunk = chunk
    path = serving(server, {"observation.state": TIME}, latency=0.21, chunks={"join": "replace"})
    with run(turntable(), path) as robot:
        robot.sleep(1)
        asked = requests(robot)
        robot.sleep(1.5)
        times, targets = series(asked)
        assert not robot.status()["warnings"]
    assert np.diff(targets) / np.diff(times) == pytest.approx(0.2, abs=1e-3)
    last = server.received[-1]
    assert (server.mode, last["delay"]) == (mode, most)
    assert last["model_continuation"] == pytest.approx(10 * last["canonical_continuation"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"rate": 30}, "rate: the server's model acts at 50 Hz"),
        ({"server": {"real_time_chunking": True}}, "offers only chunk"),
        ({"server": {"url": "lerobot://localhost"}}, "add the name of the server's deployment"),
        ({"inputs": {"observation.state": [ANGLE, ANGLE]}}, "the model takes 1 values"),
    ],
)
def test_a_manifest_that_does_not_fit(serving, turntable, keys, words):
    server = LeRobotServer()
    keys = keys | {"server": {"url": server.url, **keys.get("server", {})}}
    with pytest.raises(InputError, match=words):
        run(turntable(), serving(server, **keys))


def test_joints_in_another_order_are_refused(serving, blind_so101):
    joints = ["shoulder_lift", "shoulder_pan"]
    server = LeRobotServer(joints=[f"{joint}.pos" for joint in joints])
    state = {"observation.state": ANGLE | {"joints": joints}}
    path = serving(server, state, outputs={"action": {"device": "arm", "joints": joints[::-1]}})
    with pytest.raises(InputError, match=r"outputs.action: .* order: shoulder_lift, shoulder_pan"):
        run(blind_so101, path)

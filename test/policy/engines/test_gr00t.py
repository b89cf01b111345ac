import numpy as np
import pytest
from policy_servers import Gr00tServer
from turntable import ANGLE, run

from robot_io import InputError


@pytest.mark.parametrize("as_npy", [True, False])
def test_it_sends_what_the_modalities_ask_for(serving, turntable, monkeypatch, as_npy):
    monkeypatch.setenv("ROBOT_IO_API_KEY", "sesame")
    server = Gr00tServer(as_npy, cameras=["front"], frames=[-5, 0], token="sesame")
    inputs = {
        "video.front": {"term": "image", "device": "eye"},
        "state.single_arm": {"history": 6, "terms": [{"term": "time"}]},
    }
    path = serving(server, inputs, server={"url": server.url, "api_key_env": "ROBOT_IO_API_KEY"})
    with run(turntable(eye={"kind": "camera", "size": [32, 24]}), path, task="Turn it") as robot:
        robot.sleep(0.3)
    last = server.received[-1]
    video = last["video"]["front"]
    state = last["state"]["single_arm"]
    assert (video.shape, video.dtype, video.any()) == ((1, 1, 24, 32, 3), "uint8", True)
    assert (state.shape, state.dtype) == ((1, 2, 1), "float32")
    assert np.diff(state.ravel()) == pytest.approx([5 / 50])
    assert last["language"] == {"annotation.human.task_description": [["Turn it"]]}
    assert server.resets == 1


@pytest.mark.parametrize(
    ("keys", "inputs", "words"),
    [
        ({"frames": [-1, 0]}, {"state.single_arm": [ANGLE, ANGLE]}, "the last 2 ticks"),
        ({"cameras": ["front"]}, {}, 'also takes "video.front"'),
        ({}, {"state.singel_arm": ANGLE}, 'Did you mean "state.single_arm"'),
        ({"token": "sesame"}, {}, "Invalid API token"),
    ],
)
def test_a_manifest_that_does_not_fit(serving, turntable, keys, inputs, words):
    with pytest.raises(InputError, match=words):
        run(turntable(), serving(Gr00tServer(**keys), inputs))

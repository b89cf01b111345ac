"""A policy on a server, which reads and writes with openpi's own encoding."""

import numpy as np
import pytest
from openpi_client import msgpack_numpy
from processes import wait_for
from turntable import ANGLE, run

import robot_io
from robot_io import InputError

EYE = {"kind": "camera", "size": [64, 48]}


@pytest.fixture
def remote(manifest, server):
    def remote(**keys):
        outputs = {"actions": {"device": "arm"}}
        return manifest(ANGLE, **{"model": "", "server": server.url, "outputs": outputs} | keys)

    return remote


def test_it_speaks_openpis_protocol(remote, server, turntable, monkeypatch):
    monkeypatch.setenv("ROBOT_IO_API_KEY", "sesame")
    image = {"term": "image", "device": "eye", "size": [32, 32], "fit": "pad"}
    inputs = {
        "observation/state": ANGLE,
        "observation/image": image,
        "images[top]": image | {"layout": "chw"},
        "prompt": {"term": "task"},
    }
    path = remote(inputs=inputs, server={"url": server.url, "api_key_env": "ROBOT_IO_API_KEY"})
    with run(turntable(eye=EYE), path, task="Turn it") as robot:
        robot.sleep(1.3)  # a blend from rest takes up to 1 s
        assert robot.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)
    last = server.heard[-1]
    image = last["observation/image"]
    state = last["observation/state"]
    assert (image.shape, image.dtype, state.dtype) == ((32, 32, 3), "uint8", "float32")
    assert image.any() and np.array_equal(last["images"]["top"], image.transpose(2, 0, 1))
    assert (last["prompt"], state) == ("Turn it", pytest.approx([0.3], abs=1e-3))
    assert set(server.keys) == {"Api-Key sesame"}


def array(dtype, shape, data):
    fields = {b"__ndarray__": True, b"dtype": dtype, b"shape": shape, b"data": data}
    return msgpack_numpy.packb({"actions": fields})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("hang up", "can't be reached"),
        ("silence", "did not answer in time"),
        ("Traceback (most recent call last):\nKeyError: 'state'\n", "failed: KeyError: 'state'"),
        (b"\xc1", "not openpi's"),
        (array("O", [1, 1], bytes(8)), "not of numbers"),
        (array("<f4", [9, 1], bytes(8)), "not openpi's"),
        (array("<f4", [2, 3], bytes(24)), "gives 3 values"),
        (msgpack_numpy.packb({"action": 1}), 'no "actions"'),
    ],
)
def test_a_server_that_fails_means_fallback_until_a_reset(remote, server, turntable, reply, reason):
    with run(turntable(), remote(timeout=0.5 if reply == "silence" else 30)) as robot:
        robot.sleep(0.1)
        server.reply = reply
        robot.sleep(0.4)
        status = robot.status()
        assert status["state"] == "fallback" and reason in status["reason"]
        server.reply = None
        robot.reset()
        robot.enable()
        robot.sleep(1.3)  # a blend from rest takes up to 1 s
        assert robot.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)


def test_a_manifest_can_send_no_other_secret(remote, server, turntable, monkeypatch):
    monkeypatch.setenv("CLOUD_SECRET", "sesame")
    with pytest.raises(InputError, match=r"server.api_key_env: .* begin with ROBOT_IO_API_KEY"):
        run(turntable(), remote(server={"url": server.url, "api_key_env": "CLOUD_SECRET"}))
    assert not server.heard


def test_a_server_that_is_not_there_is_found_before_anything_moves(remote, server, turntable):
    with pytest.raises(InputError, match="server: write an address"):
        run(turntable(), remote(server="localhost:8000"))
    with pytest.raises(InputError, match="ROBOT_IO_API_KEY_UNSET is not set"):
        run(
            turntable(), remote(server={"url": server.url, "api_key_env": "ROBOT_IO_API_KEY_UNSET"})
        )
    server.close()
    with pytest.raises(InputError, match=f"server: the server at {server.url} can't be reached"):
        run(turntable(), remote())


@pytest.mark.realtime
def test_in_real_time_a_silent_server_is_lost_while_control_goes_on(remote, server, turntable):
    with robot_io.start(turntable(), policy=remote(timeout=1.5)) as robot:
        wait_for(lambda: robot.observe()["arm"].position[0] > 0.299)
        server.reply = "silence"
        wait_for(lambda: any("ran out of actions" in text for text in robot.status()["warnings"]))
        wait_for(lambda: robot.status()["state"] == "fallback")
        assert robot.status()["cause"] == "policy_error"
        assert robot.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)

"""`policy serve`, with a function for its checkpoint. test/test_with_lerobot.py has real ones."""

import contextlib

import numpy as np
import pytest
from click.testing import CliRunner
from openpi_client import msgpack_numpy
from turntable import ANGLE, run
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from robot_io import InputError
from robot_io.cli import command
from robot_io.policy.serving.server import PolicyServer


@pytest.fixture
def served():
    """The server's address, and the requests that reached the checkpoint."""
    received = []
    with contextlib.closing(PolicyServer("127.0.0.1", 0, "sesame")) as server:
        server.start(lambda request: received.append(request) or np.full((25, 1), 0.3, "f4"))
        yield server.url, received


def test_it_gets_the_history_and_a_reset_at_each_start(served, manifest, turntable, monkeypatch):
    url, received = served
    server = {"url": url, "api_key_env": "ROBOT_IO_API_KEY"}
    inputs = {"observation.state": {"history": 2, "terms": [ANGLE]}, "task": {"term": "task"}}
    path = manifest(model="", server=server, inputs=inputs)
    monkeypatch.setenv("ROBOT_IO_API_KEY", "wrong")
    with pytest.raises(InputError, match="HTTP 401"):
        run(turntable(), path)
    assert not received
    monkeypatch.setenv("ROBOT_IO_API_KEY", "sesame")
    with run(turntable(), path, task="Turn it") as robot:
        robot.sleep(0.3)
        robot.stop_policy()
        robot.start_policy()
        robot.sleep(0.3)
    assert [bool(request.get("reset")) for request in received[-4:]] == [True, False] * 2
    assert (received[-1]["observation.state"].shape, received[-1]["task"]) == ((2, 1), "Turn it")


def test_a_web_page_and_a_malformed_request_are_refused(served):
    url, received = served
    options = {"additional_headers": {"Authorization": "Api-Key sesame"}, "proxy": None}
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin="http://localhost:3000", **options)
    objects = {b"__ndarray__": True, b"dtype": "O", b"shape": [1], b"data": bytes(8)}
    for request in ({"observation.state": objects}, {"file": [1]}, [1]):
        with connect(url, **options) as connection:
            connection.recv()
            connection.send(msgpack_numpy.packb(request))
            assert "the request is malformed" in connection.recv()
    assert not received


def test_a_host_that_is_not_known_as_loopback_takes_only_its_key():
    host = "127.1"  # the system reads this as 127.0.0.1, so the test listens nowhere else
    with pytest.raises(InputError, match="needs a key"):
        PolicyServer(host, 0, "")
    with contextlib.closing(PolicyServer(host, 0, "sesame")) as server:
        server.start(lambda request: np.zeros((1, 1)))
        for key in (None, "", "sesam", "sesame2"):
            headers = {} if key is None else {"Authorization": f"Api-Key {key}"}
            with pytest.raises(InvalidStatus, match="401"):
                connect(server.url, additional_headers=headers, proxy=None)
        headers = {"Authorization": "Api-Key sesame"}
        with connect(server.url, additional_headers=headers, proxy=None) as connection:
            assert msgpack_numpy.unpackb(connection.recv()) == {"robot_io/reset": True}


def test_the_command_refuses_before_it_loads_anything(write, tmp_path, monkeypatch):
    def serve(*words):
        words = ["policy", "serve", str(tmp_path), "--port", "0", *words]
        CliRunner().invoke(command, words, catch_exceptions=False)

    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.delenv("ROBOT_IO_API_KEY", raising=False)
    with pytest.raises(InputError, match="is not a LeRobot checkpoint"):
        serve()
    write("config.json", "{}")
    with monkeypatch.context() as patched:
        patched.delattr("socket.create_server")  # so that a broken check could not listen
        with pytest.raises(InputError, match="needs a key, but the environment variable"):
            serve("--host", "0.0.0.0")
    write("policy_preprocessor.json", '{"steps": [{"class": "mine.Step"}]}')
    with pytest.raises(InputError, match="names Python to run"):
        serve()
    write("policy_preprocessor.json", '{"steps": []}')
    with pytest.raises(InputError, match="--python: no-such-python is not a program"):
        serve("--python", "no-such-python")
    with pytest.raises(InputError, match=r"No module named '(torch|lerobot)'\nIt needs LeRobot"):
        serve()

"""What all servers' clients share. test_openpi.py has openpi's failures."""

import threading
from functools import partial

import pytest
from policy_servers import Gr00tServer, LeRobotServer, free_port
from processes import wait_for
from turntable import ANGLE, run

import robot_io
from robot_io import InputError
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.engines.server import ALLOWED_SERVERS, ServerEngine
from robot_io.policy.manifest import Server
from robot_io.policy.policy import Policy
from robot_io.station.resolve.load import load_station

ARM = {"device": "arm"}
SERVERS = {"lerobot": LeRobotServer, "npy": Gr00tServer, "msgpack": partial(Gr00tServer, False)}


@pytest.mark.parametrize("protocol", SERVERS)
def test_a_server_that_fails_means_fallback_until_a_reset(serving, turntable, protocol):
    server = SERVERS[protocol]()
    with run(turntable(), serving(server, timeout=30)) as robot:
        for fault, words in (
            ("error", "failed: out of memory"),
            ("nonsense", "sent a reply that is not"),
            ("objects", "not of numbers"),
        ):
            robot.sleep(0.1)
            assert robot.status()["state"] == "active"
            server.fault = fault
            robot.sleep(0.2)
            status = robot.status()
            assert (status["state"], status["cause"]) == ("fallback", "policy_error")
            assert words in status["reason"]
            server.fault = None
            wait_for(lambda: not getattr(server, "session", None))
            robot.reset()
            robot.enable()
        robot.sleep(1.3)  # a blend from rest takes up to 1 s
        assert robot.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)


@pytest.mark.parametrize("protocol", ["lerobot", "npy"])
@pytest.mark.parametrize("how", ["hangs", "dies"])
def test_a_server_that_is_lost_means_fallback(serving, turntable, protocol, how):
    server = SERVERS[protocol]()
    with run(turntable(), serving(server, timeout=0.3)) as robot:
        server.fault = "silence"
        if how == "dies":
            server.close()
        robot.sleep(0.1)
        status = robot.status()
    assert (status["state"], status["cause"]) == ("fallback", "policy_error")
    assert server.url.removesuffix("/test") in status["reason"]


@pytest.mark.parametrize("protocol", ["lerobot", "npy"])
def test_closing_ends_a_call_that_another_thread_is_in(serving, turntable, protocol):
    server = SERVERS[protocol]()
    policy = Policy(serving(server, timeout=60), load_station(str(turntable())))
    server.fault = "silence"
    asked = len(server.received)
    closer = threading.Thread(
        target=lambda: (wait_for(lambda: len(server.received) > asked), policy.engine.close())
    )
    closer.start()
    with pytest.raises(InferenceError, match="did not answer"):
        policy.engine.infer(policy.blank_inputs(), policy.fetched)
    closer.join()


@pytest.mark.parametrize("url", ["lerobot://gpu.invalid:7447/a", "gr00t://gpu.invalid:5555"])
def test_another_computer_must_be_allowed(url, monkeypatch):
    class Unconnected(ServerEngine):
        _ask = _disconnect = None

    monkeypatch.delenv(ALLOWED_SERVERS, raising=False)
    with pytest.raises(InputError, match=f"export {ALLOWED_SERVERS}={url.removesuffix('/a')}$"):
        Unconnected(Server(url=url), 1)
    monkeypatch.setenv(ALLOWED_SERVERS, url)
    assert Unconnected(Server(url=url), 1).where in url


def test_a_server_that_is_not_there_is_found_before_anything_moves(manifest, turntable):
    path = manifest(ANGLE, model="", server=f"lerobot://127.0.0.1:{free_port()}/test")
    with pytest.raises(InputError, match=r"server: .* nothing accepts the connection"):
        run(turntable(), path)


@pytest.mark.long
@pytest.mark.realtime
@pytest.mark.parametrize("protocol", ["openpi", "lerobot", "npy"])
def test_in_real_time_the_fallback_comes_within_the_time_out(
    serving, manifest, server, turntable, protocol
):
    keys = {"timeout": 0.5, "chunks": {"every": 2}}
    if protocol == "openpi":
        path = manifest(ANGLE, model="", server=server.url, outputs={"actions": ARM}, **keys)
        faults = [("reply", b"\xc1"), ("reply", "silence"), ("reply", "hang up")]
    else:
        server = SERVERS[protocol]()
        path = serving(server, **keys)
        faults = [("fault", "nonsense"), ("fault", "silence"), ("fault", "death")]
    with robot_io.start(turntable(), policy=path) as robot:
        for attribute, fault in faults:
            wait_for(lambda: robot.status()["policy"]["running"])
            began = robot.time
            setattr(server, attribute, fault)
            if fault == "death":
                server.close()
            wait_for(lambda: robot.status()["state"] == "fallback")
            status = robot.status()
            print(f"{protocol}, {fault}: {status['since'] - began:.2f} s")
            # The next request is up to two ticks away, and the station's status one more.
            assert status["cause"] == "policy_error" and status["since"] - began < 0.5 + 0.1
            setattr(server, attribute, None)
            robot.sleep(0.5)
            robot.reset()
            robot.enable()

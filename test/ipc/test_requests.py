"""A malformed request is refused and kills no node. An e-stop is obeyed, whatever it lacks."""

import json
import socket

import pytest
from processes import wait_for

import robot_io

JUNK = [None, True, -1, 1e308, float("nan"), 10**400, "", "\ud800", "x" * 100_000]
JUNK += [[], [[]], [None], ["a"], {}, {"a": None}, {"points": []}]
COMMAND = {"action": "command", "device": "arm", "source": "test"}
COMMAND |= {"period": 0, "takeover": False, "release": False}
JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
JOG = {"input": "page", "device": "arm", "space": "joints", "axes": [0.1] * 5, "lease": 0.1}
SOUND = [
    COMMAND | {"position": [0.0] * 5, "velocity": None},
    COMMAND | {"position": {"shoulder_pan": 0.1}},
    COMMAND | {"tool": {"position": [0.2, 0, 0.2], "orientation": None, "frame": "world"}},
    COMMAND | {"trajectory": {"stamp": 0, "name": JOINTS, "points": [[1, [0.0] * 5, None]]}},
    {"action": "tare", "device": "wrist_ft", "expires": 2**60},
    {"action": "redraw", "episode": 1},
    {"action": "jog", **JOG},
    {"action": "episode", "task": "sort", "act": "wait"},
    {"action": "start", "resume": False, "takeover": False},
    {"action": "start_episode", "labels": {"task": "sort"}},
    {"action": "enable", "at": 10**9},
]


def spoilt(value):
    """The value with each of its parts in turn left out, or replaced by junk."""
    yield from JUNK
    if isinstance(value, dict):
        for key, part in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: junk} for junk in spoilt(part))
    elif isinstance(value, list) and value:
        yield from ([junk, *value[1:]] for junk in spoilt(value[0]))


@pytest.fixture
def robot(blind_so101, tmp_path):
    arguments = {"policy": "so101_demo", "teleop": True, "record": tmp_path / "bags"}
    with robot_io.start(blind_so101, clock="lockstep", **arguments) as robot:
        yield robot


def test_no_spoilt_request_ends_a_node(robot):
    run = robot._session.run
    for sound in SOUND:
        for request in spoilt(sound):
            robot.enable()
            replies = [node.handle(request, run.now) for node in run.components.values()]
            if not isinstance(request, dict):
                assert all("malformed" in reply["error"] for reply in replies)
            if not all("error" in reply for reply in replies):
                robot.sleep(0.02)
    assert robot.status()["state"] in ("active", "fallback")


def test_every_action_may_come_with_no_other_key(robot):
    run = robot._session.run
    for node in run.components.values():
        for action in (name[3:] for name in dir(node) if name.startswith("on_")):
            assert isinstance(node.handle({"action": action}, run.now), dict)
    assert robot.status()["state"] == "estopped"


def test_an_estop_is_obeyed_and_can_be_reset_whatever_else_it_holds(robot):
    run = robot._session.run
    for junk in JUNK:
        request = {"action": "estop", "reason": junk, "at": junk, "expires": junk}
        assert run.components["sim"].handle(request, run.now) == {}
        robot.sleep(0.02)
        assert robot.status()["state"] == "estopped"
        robot.reset()


def test_an_enable_from_the_future_is_refused(robot):
    run = robot._session.run
    robot.disable()
    reply = run.components["sim"].handle({"action": "enable", "at": 2**60}, run.now)
    assert "in the future" in reply["error"]


def test_a_running_station_refuses_junk_and_obeys_a_bare_estop_on_any_socket(launch, blind_so101):
    station = launch("station", station=blind_so101)
    nodes = station.nodes()

    def send(node, data, close=True):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(station.run.socket(node))
            connection.sendall(data)
            if close:
                connection.shutdown(socket.SHUT_WR)
            return json.loads(connection.makefile("rb").read())

    for node in station.operator.nodes:
        for data in (b"[]", b"null", b"", b"{", b"\xff", b"{}", b"[" * 100_000):
            assert "malformed" in send(node, data)["error"]
        send(node, b'{"action": "estop"}\n', close=False)
        station.wait_for_state("estopped")
        wait_for(lambda: station.run.latch)
        station.operator.reset()
    assert station.nodes() == nodes

"""Faults in a station of real processes, as an independent subscriber sees them."""

import contextlib
import fcntl
import math
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from observer import Observer
from onnx import TensorProto, helper
from policies import save_linear, save_network
from processes import ROBOT_IO, run, wait_for
from robot_io_msgs.msg import JointCommand
from wired_button import Button
from world import components

import robot_io

STATION = """
extends: so101
devices:
  arm: {hardware: {driver: scripted}}
  gripper: {hardware: {driver: scripted}}
  wrist: {size: [16, 16], hardware: {driver: scripted, script: wrist.json}}
  leader: null
"""
BACKEND = "hardware,wrist_ft:sim"
MANIFEST = """
model: net.onnx
rate: 50
inputs: {obs: [%s]}
outputs: {action: {device: arm, joints: [shoulder_pan]}}
"""
JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
HOME = [0.0, -0.6, 0.4, 1.2, 0.0]
# Node: the state after it is killed or stopped, and words of the reason or the warning.
OUTCOMES = {
    "arm_driver": ("fallback", "arm"),
    "gripper_driver": ("fallback", "gripper"),
    "sim": ("fallback", "The node sim"),
    "station": ("fallback", "The node station"),
    "policy_runner": ("fallback", "no command from policy"),
    "wrist_driver": ("active", "The node wrist_driver is silent."),
    "synchronizer": ("active", "The node synchronizer is silent."),
}


@pytest.fixture
def observer():
    with Observer() as observer:
        observer.listen("arm/sent", JointCommand)
        yield observer


@pytest.fixture
def waving(write, tmp_path):
    save_linear(tmp_path / "net.onnx", [[0], [0.5]])
    return write("policy.yaml", MANIFEST % "{term: phase, frequency: 0.3}")


def get_going(station, observer):
    def running():
        with contextlib.suppress(RuntimeError):
            station.operator.reset()
            station.operator.enable()
            return wait_for(lambda: run_policy(station), 2)

    wait_for(running, 60)
    observer.status(
        lambda s: s.state == "active" and not s.warnings and any(d.owner for d in s.devices)
    )


def run_policy(station):
    with contextlib.suppress(RuntimeError):
        return station.operator.start_policy()


def assert_holding(observer):
    sent = observer.heard["arm/sent"]
    sent.clear()
    wait_for(lambda: len(sent) > 10 and not any(any(c.velocity) or c.source for c in sent[-10:]))


@pytest.mark.parametrize(
    ("number", "transport"),
    [
        pytest.param(signal.SIGKILL, "shm", id="kill-shm"),
        pytest.param(signal.SIGSTOP, "shm", id="stop-shm"),
        pytest.param(signal.SIGKILL, "ros", id="kill-ros", marks=pytest.mark.long),
        pytest.param(signal.SIGSTOP, "ros", id="stop-ros", marks=pytest.mark.long),
    ],
)
def test_each_node_in_turn(launch, write, waving, observer, number, transport):
    path = write("a.yaml", STATION)
    station = launch("policy", station=path, policy=waving, backend=BACKEND, transport=transport)
    assert set(station.nodes()) == set(OUTCOMES)
    statuses = observer.heard["safety/status"]
    for node, (state, words) in OUTCOMES.items():
        get_going(station, observer)
        pid = station.nodes()[node]
        seen = len(statuses)
        os.kill(pid, number)
        try:
            # A node that is restarted quickly enough is never missed; it then says so itself.
            def noticed(node=node, seen=seen, state=state, pid=pid, words=words):
                changed = [s for s in statuses[seen:] if s.state != "active" or s.warnings]
                replaced = state == "active" and station.nodes().get(node, pid) != pid
                named = [s for s in changed if s.state != "active" or words in str(s.warnings)]
                return [s for s in named if s.state == state] or (replaced and statuses[-1:])

            status = wait_for(noticed)[0]
            assert status.state == state
            assert words in " ".join([status.reason, *status.warnings]) or (state, number) == (
                "active",
                9,
            )
            if state == "fallback" and node != "arm_driver":
                assert_holding(observer)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        wait_for(
            lambda: all(
                r == {}
                for r in station.operator.ask(list(OUTCOMES), {"action": "ready"}, 1).values()
            ),
            60,
        )
        observer.status(lambda s, state=state: s.state == state and not s.warnings)
    assert "Traceback" not in station.output


def test_an_estop_reaches_the_living_names_the_silent_and_outlives_them_all(
    launch, write, observer
):
    station = launch("station", station=write("a.yaml", STATION), backend=BACKEND, enable="true")
    observer.status("active")
    assert observer.call("disable").success
    nodes = station.nodes()
    for node in ("station", "gripper_driver"):
        os.kill(nodes[node], signal.SIGSTOP)
    result = run("estop", "-n", "/")
    assert result.returncode == 1
    assert "no answer from the node gripper_driver (gripper), the node station." in result.stderr
    observer.status("estopped")
    assert "no answer" in observer.call("estop").message
    for node in station.operator.safety_nodes:
        os.kill(nodes[node], signal.SIGKILL)
    guards = station.operator.safety_nodes
    wait_for(lambda: all(station.operator.ask(guards, {"action": "status"}, 1).values()), 60)
    replies = station.operator.ask(guards, {"action": "status"}, 5).values()
    assert {(r["state"], r["reason"]) for r in replies} == {
        ("estopped", "`robot-io estop` was run.")
    }


def save_breaking_policy(path, value):
    """It counts up through last_action, and breaks down once that passes 0.2."""
    node = helper.make_node
    nodes = [node("Greater", ["obs", "edge"], ["late"]), node("Add", ["obs", "step"], ["next"])]
    constants = {"edge": np.float32(0.2), "step": np.float32(0.01)}
    if value == "hang":
        flag, count = (
            helper.make_tensor_value_info(n, t, [])
            for n, t in (("go", TensorProto.BOOL), ("i", TensorProto.INT64))
        )
        tensors = [helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 1]) for n in ("x", "y")]
        again = helper.make_tensor_value_info("again", TensorProto.BOOL, [])
        steps = [node("Identity", ["go"], ["again"]), node("Identity", ["x"], ["y"])]
        body = helper.make_graph(steps, "forever", [count, flag, tensors[0]], [again, tensors[1]])
        nodes += [
            node("Squeeze", ["late"], ["loop"]),
            node("Loop", ["", "loop", "next"], ["action"], body=body),
        ]
    else:
        nodes.append(node("Where", ["late", "bad", "next"], ["action"]))
        constants["bad"] = np.float32(value)
    save_network(path, nodes, constants, {"obs": 1}, {"action": 1})


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (math.nan, "holds nan"),
        pytest.param(math.inf, "holds inf", marks=pytest.mark.long),
        pytest.param(1e9, "holds 1e+09", marks=pytest.mark.long),
        ("hang", "no command from policy"),
    ],
)
def test_a_policy_that_breaks_down(launch, write, tmp_path, blind_so101, observer, value, reason):
    save_breaking_policy(tmp_path / "net.onnx", value)
    manifest = write("policy.yaml", MANIFEST % "{term: last_action}")
    station = launch("policy", station=blind_so101, policy=manifest)
    assert reason in observer.status("fallback").reason
    assert_holding(observer)
    assert 0.1 < observer.heard["arm/sent"][-1].position[0] < 0.22
    assert station.end() == 3


def test_malformed_commands_and_a_frozen_camera_leave_it_active(launch, write, observer):
    launch("station", station=write("a.yaml", STATION), backend=BACKEND, enable="true")
    commands = observer.publisher("arm/command", JointCommand)
    now = observer.node.get_clock().now().to_msg()
    goal = [1.0, *HOME[1:]]
    for cause, names, position, stamp in [
        ("bad_joints", JOINTS[:4], goal[:4], Time()),
        ("bad_joints", [*JOINTS[:4], "nose"], goal, Time()),
        ("bad_joints", [*JOINTS, JOINTS[0]], [*goal, 0.0], Time()),
        ("bad_joints", [], [], Time()),
        ("bad_shape", JOINTS, [], Time()),
        ("bad_value", JOINTS, [math.nan] * 5, Time()),
        ("late", JOINTS, goal, Time(sec=1)),
        ("early", JOINTS, goal, Time(sec=now.sec + 3600)),
    ]:

        def dropped(cause=cause):
            arm = next(d for d in observer.status("active").devices if d.name == "arm")
            return dict(zip(arm.drop_causes, arm.drop_counts, strict=True)).get(cause, 0)

        message = JointCommand(name=names, position=position)
        before = dropped()
        message.header.stamp = stamp
        commands.publish(message)
        wait_for(lambda before=before: dropped() > before)
    sent = observer.heard["arm/sent"]
    assert {tuple(command.position) for command in sent} == {tuple(HOME)}
    commands.publish(JointCommand(name=JOINTS[::-1], position=goal[::-1]))
    wait_for(lambda: list(sent[-1].position) == goal)
    write("next.json", '{"frozen": true}').replace(write("wrist.json", "{}"))
    assert (
        observer.status(lambda status: "wrist is frozen" in str(status.warnings)).state == "active"
    )


def test_a_step_of_the_wall_clock_changes_nothing(launch, write, blind_so101, waving, observer):
    library = next(Path("/usr/lib").glob("**/libfaketimeMT.so.1"))
    offset = write("offset", "+0")
    environment = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }

    def faked_seconds():
        return subprocess.check_output(["date", "+%s"], env={**os.environ, **environment})

    station = launch("policy", station=blind_so101, policy=waving, environment=environment)
    sent = observer.heard["arm/sent"]
    for step in (3600, -7200):
        write("next", f"{step:+d}").replace(offset)
        assert (
            abs(int(faked_seconds()) - observer.node.get_clock().now().nanoseconds / 1e9 - step)
            < 60
        )
        count = len(sent)
        wait_for(lambda count=count: len(sent) > count + 250)
    stamps = [command.header.stamp.sec + command.header.stamp.nanosec / 1e9 for command in sent]
    assert 0 < np.diff(stamps).min() <= np.diff(stamps).max() < 5
    assert (station.status()["state"], sent[-1].source) == ("active", "policy")
    assert station.end() == 0


def test_the_stop_button(launch, write):
    button = Button()
    try:
        path = write(
            "a.yaml",
            f"extends: so101\ndevices: {{wrist: null}}\nstop_button: {{port: {button.port}}}",
        )
        station = launch("station", station=path)
        for answer in (lambda _: b"", lambda data: b"\0" * len(data)):  # pressed or cut; shorted
            station.wait_for_state("active")
            button.answer = answer
            assert "stop button" in station.wait_for_state("estopped")["reason"]
            assert "Release it first" in run("reset").stderr
            button.answer = bytes
            assert run("enable").returncode == 1, "releasing it is not a reset"
            assert run("reset").returncode == run("enable").returncode == 0
        os.kill(pid := station.nodes()["stop_button"], signal.SIGSTOP)
        assert "stop_button has gone silent" in station.wait_for_state("estopped")["reason"]
        os.kill(pid, signal.SIGCONT)
        assert run("reset").returncode == 0
    finally:
        button.unplug()
    assert "stop button" in station.wait_for_state("estopped")["reason"]
    assert station.end() == 3


def test_the_stop_button_works_while_the_arm_goes_home_at_exit(launch, write, observer):
    button = Button()
    try:
        arm = "{fallback: home, limits: {velocity: {shoulder_pan: 1}}}"
        text = f"extends: so101\ndevices: {{wrist: null, arm: {arm}}}\n"
        station = launch(
            "station", station=write("a.yaml", text + f"stop_button: {{port: {button.port}}}")
        )
        sent = observer.heard["arm/sent"]
        observer.publisher("arm/command", JointCommand).publish(
            JointCommand(name=JOINTS, position=[1.5, *HOME[1:]])
        )
        wait_for(lambda: sent and sent[-1].position[0] == 1.5)
        station.process.send_signal(signal.SIGINT)
        wait_for(lambda: sent[-1].position[0] < 1.35)
        button.answer = lambda _: b""
        assert station.process.wait(30) == 3
        assert sent[-1].position[0] > 1.0
    finally:
        button.unplug()


def test_a_guard_does_not_take_a_stall_of_a_homing_arm_for_its_end(blind_so101):
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        guard = components(robot)["station"]
    last = guard.safety.peers.heartbeats["sim"]
    assert last.cause == "exit"
    ended = [guard.have_ended(["arm"], last.stamp + ms * 10**6) for ms in (200, 500, 501)]
    assert ended == [False, False, True]


@pytest.mark.realtime
def test_the_space_bar(blind_so101, observer):
    keyboard, terminal = pty.openpty()
    settings = termios.tcgetattr(terminal)
    process = subprocess.Popen(
        [*ROBOT_IO, "launch", "station", f"station:={blind_so101}"],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        pass_fds=[terminal],
    )
    try:
        observer.status("active")
        os.write(keyboard, b"x ")
        assert observer.status("estopped").reason == "The space bar was pressed."
    finally:
        os.write(keyboard, b"\x03")
    assert process.wait(30) == 3
    assert termios.tcgetattr(terminal) == settings

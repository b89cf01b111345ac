"""Whichever process is lost, a device that would go on with its last command is made safe."""

import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from g1 import DATA, STATION, needs_data
from processes import ROBOT_IO, is_running, run, wait_for

from robot_io.emulation import World
from robot_io.ipc.operator import COORDINATOR, POLICY, SYNCHRONIZER
from robot_io.ipc.run_folder import RunFolder
from robot_io.runtime.standby import Standby
from robot_io.runtime.standbys import needs_standby
from robot_io.runtime.supervisor import MOST_RESTARTS
from robot_io.safety.standby import RESTING
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

SOON = 1.0  # seconds; a restart takes several, and may never come
long = pytest.mark.long


def children(parent):
    lists = Path(f"/proc/{parent}/task").glob("*/children")
    return [int(pid) for file in lists for pid in file.read_text().split()]


def standby_of(supervisor):
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children(supervisor)}
    return next((pid for pid, words in commands.items() if "runtime.standby" in words), None)


class Motors:
    """The gains with which the emulated world's joints are truly driven."""

    def __init__(self):
        self.world = World(RunFolder.find_one(None).path / "emulation")

    def are_stiff(self):
        return self.world._state["drive"][-1].all()

    def are_damped(self):
        *_, kd, _, powered = self.world._state["drive"]
        return not powered.any() and (kd == 3).all()


def time_until(condition, pid, number, what):
    began = clock.now()
    os.kill(pid, number)
    while not condition():
        assert clock.now() - began < SOON * clock.SECOND, f"{what}: it goes on"
        clock.sleep(0.001)
    print(f"{what}, {number.name}: safe in {(clock.now() - began) / 1e6:.0f} ms")


@pytest.fixture
def walking(write, tmp_path):
    station = write("g1.yaml", STATION)
    policy = tmp_path / "walk.yaml"
    source = DATA / "policy_g1_unitree_rl_lab"
    files = "--model", source / "policy.onnx", "--station", station, "--out", policy
    assert run("policy", "import", source / "deploy.yaml", *files).returncode == 0
    return {"station": station, "policy": policy, "backend": "emulated"}


def until_it_balances(station):
    wait_for(lambda: (station.status().get("policy") or {}).get("running"))
    motors = Motors()
    wait_for(lambda: motors.world._state["unpinned"][0])
    assert station.status()["state"] == "active" and motors.are_stiff()
    return motors


@needs_data
@pytest.mark.parametrize(
    ("process", "number"),
    [
        ("legs_driver", signal.SIGKILL),
        pytest.param("legs_driver", signal.SIGSTOP, marks=long),
        *(
            pytest.param(process, number, marks=long)
            for process in (COORDINATOR, POLICY, "standby")
            for number in (signal.SIGKILL, signal.SIGSTOP)
        ),
        pytest.param("supervisor", signal.SIGKILL, marks=long),
    ],
)
def test_a_g1_is_damped_whichever_process_is_lost(launch, walking, process, number):
    station = launch("policy", **walking)
    motors = until_it_balances(station)
    supervisor = station.process.pid
    standby = standby_of(supervisor)
    pids = station.nodes() | {"supervisor": supervisor, "standby": standby}
    time_until(motors.are_damped, pids[process], number, process)
    if process == "supervisor":
        wait_for(lambda: not any(map(is_running, pids.values())))
        return
    if is_running(pids[process]) and number == signal.SIGSTOP:
        os.kill(pids[process], signal.SIGCONT)
    station.wait_for_state("fallback")
    if process == "legs_driver":
        wait_for(lambda: station.nodes().get(process, pids[process]) != pids[process])
        wait_for(lambda: station.operator.ask([process], {"action": "ready"}, 1)[process] == {})
        assert "commanding" not in str(station.status()), "it took its standby for a rival"
    assert motors.are_damped()


@long
@needs_data
@pytest.mark.realtime
def test_a_g1_is_damped_when_its_launcher_is_killed(walking):
    words = [f"{key}:={value}" for key, value in walking.items()]
    script = (
        "import os, subprocess, sys;"
        f"subprocess.run([*{ROBOT_IO}, 'launch', '--parent', str(os.getpid()), *sys.argv[1:]])"
    )
    with subprocess.Popen([sys.executable, "-c", script, "policy", *words]) as launcher:
        try:
            wait_for(lambda: (run := RunFolder.running()) and is_up(run), 90)
            motors = Motors()
            wait_for(lambda: motors.world._state["unpinned"][0] and motors.are_stiff(), 90)
            family = children(children(launcher.pid)[0])
            time_until(motors.are_damped, launcher.pid, signal.SIGKILL, "launcher")
        finally:
            launcher.kill()
    wait_for(lambda: not any(map(is_running, family)))


def is_up(runs):
    ours = [run for run in runs if run.index["domain"] == int(os.environ["ROS_DOMAIN_ID"])]
    return any((run.path / "emulation/world.up").exists() for run in ours)


@long
@needs_data
def test_a_g1_is_damped_also_when_its_node_is_not_restarted(launch, write):
    station = launch("station", station=write("g1.yaml", STATION), backend="emulated")
    motors = Motors()
    node = "legs_driver"
    for attempt in range(MOST_RESTARTS + 1):
        wait_for(lambda: station.operator.ask([node], {"action": "ready"}, 1)[node] == {})
        if attempt:
            station.operator.reset()
            wait_for(lambda: not run("enable").returncode)
        wait_for(lambda: station.status()["state"] == "active" and motors.are_stiff())
        pid = station.nodes()[node]
        time_until(motors.are_damped, pid, signal.SIGKILL, f"death {attempt + 1}")
        wait_for(lambda pid=pid: not is_running(pid))
    assert station.process.wait(30) and "giving up" in station.output


@long
@needs_data
def test_a_g1_is_not_dropped_for_a_process_that_it_does_not_need(launch, walking):
    station = launch("policy", **walking)
    motors = until_it_balances(station)
    before = station.nodes()
    others = before.keys() - {"legs_driver", COORDINATOR, POLICY}
    assert SYNCHRONIZER in others
    for node in others:
        os.kill(before[node], signal.SIGKILL)
        wait_for(lambda node=node: station.nodes().get(node, before[node]) != before[node])
        assert station.status()["state"] == "active" and motors.are_stiff()
    station.operator.estop("A test.")
    wait_for(motors.are_damped)


@long
@needs_data
@pytest.mark.realtime
def test_a_robot_that_cannot_be_reached_is_named_once(write):
    path = write("g1.yaml", STATION + "devices: {legs: {hardware: {interface: absent0}}}")
    result = run("launch", "station", f"station:={path}", "backend:=hardware")
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert result.stderr.count('no network interface "absent0"') == 1


@long
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_servo_arm_whose_fallback_is_limp_goes_limp(launch, write, number):
    text = "extends: so101\ndevices: {wrist: null, leader: null, arm: {fallback: limp}}"
    station = launch("station", station=write("limp.yaml", text), backend="emulated")
    world = Motors().world
    arm = world.joints(["shoulder_lift", "elbow_flex"])

    def is_powered():
        return arm.powered.any()

    wait_for(lambda: station.status()["devices"]["arm"]["rate"] > 50 and is_powered())
    time_until(lambda: not is_powered(), station.nodes()["arm_driver"], number, "arm")
    wait_for(
        lambda: station.operator.ask(["arm_driver"], {"action": "ready"}, 1)["arm_driver"] == {}
    )


@long
@pytest.mark.parametrize("name", ["ur5e", "xarm7", "fr3"])
@pytest.mark.parametrize("victim", ["node", "frozen node", "worker"])
def test_an_arm_with_a_controller_comes_to_rest(launch, write, name, victim):
    extras = "wrist: null, gripper: null" if name == "ur5e" else ""
    path = write("arm.yaml", f"extends: {name}\ndevices: {{{extras}}}")
    station = launch("station", station=path, backend="emulated")
    arm = load_station(str(path)).devices["arm"]
    joints = Motors().world.joints(arm.joints)
    goal = np.add(arm.home, 2.5 * np.eye(len(arm.joints))[0]).tolist()
    flags = {"source": "test", "period": 0.0, "takeover": False, "release": False}
    request = {"action": "command", "device": "arm", "position": goal, **flags}
    assert station.operator.ask(["arm_driver"], request, 5) == {"arm_driver": {}}
    wait_for(lambda: joints.velocity[0] > 0.8)
    pid = station.nodes()["arm_driver"]
    pid = children(pid)[0] if victim == "worker" else pid
    number = signal.SIGSTOP if victim == "frozen node" else signal.SIGKILL
    time_until(lambda: np.abs(joints.velocity).max() < 0.01, pid, number, f"{name}'s {victim}")
    rest = joints.position
    if number == signal.SIGSTOP:
        station.wait_for_state("fallback")
        os.kill(pid, signal.SIGCONT)
    station.wait_for_state("fallback")
    clock.sleep(1)
    assert joints.position == pytest.approx(rest, abs=0.01) and rest[0] < goal[0] - 0.5


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        ("extends: yam\ndevices: {arm: {hardware: {channel: a}}}", True),
        ("extends: piper\ndevices: {arm: {hardware: {channel: a}}}", False),
        ("extends: piper\ndevices: {arm: {fallback: damp, hardware: {channel: a}}}", True),
        ("extends: fr3\ndevices: {arm: {hardware: {host: a}}}", False),
    ],
)
def test_only_a_device_that_would_not_end_in_its_fallback_has_a_standby(write, text, is_needed):
    path = str(write("station.yaml", text))
    for backend, expected in (("hardware", is_needed), ("sim", False)):
        station = load_station(path, {"": backend})
        assert any(needs_standby(plan, station) for plan in station.connections) == expected


@pytest.mark.parametrize(("beats", "is_killed"), [(1, False), (100, True)])
def test_a_frozen_yam_is_taken_over_before_any_enable(write, monkeypatch, beats, is_killed):
    """It may have been found holding. But a node that is only just up is given time."""
    path = write("yam.yaml", "extends: yam\ndevices: {arm: {hardware: {channel: a}}}")
    station = load_station(str(path), {"": "hardware"})
    plan = next(plan for plan in station.connections if plan.driver == "yam")
    monkeypatch.setattr(Standby, "_kill", kill := Mock())
    spare = Mock()
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as node:
        listener.bind(address := str(path.with_name("s")))
        listener.listen()
        node.connect(address)
        node.send(RESTING * beats)
        standby = Standby(plan, station, listener, lambda: spare, lambda: True)
        (thread := threading.Thread(target=standby.run)).start()
        thread.join(10 if is_killed else 0.6)
        outcome = kill.called, spare.driver.stop.called
        node.close()
        thread.join()
    assert outcome == (is_killed, is_killed)

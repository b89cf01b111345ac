"""A third computer on the hosts' network has every packet of theirs, but not their key."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import stranger
from network import Computer, read_capture, require_namespaces
from paths import PYTHONPATH
from processes import wait_for
from two_hosts import joined, run_policy, two_hosts

pytestmark = pytest.mark.realtime
STATION = """
extends: so101
hosts: {robot: 10.77.0.1, gpu: 10.77.0.2}
nodes: {policy_runner: {host: gpu}, synchronizer: {host: gpu}}
realtime: {all: {priority: off}}
devices: {wrist: null}
"""
FEWEST_BYTES = 100_000  # with less traffic, finding no word in it would prove little
REASON = "A secret reason."
POSITION = "r.observe()['arm'].position.tolist()"


class Scene:
    """The hosts have run a policy, recorded it, been e-stopped and been reset, all captured."""

    def __init__(self, folder, robot, gpu, third):
        self.folder = folder
        self.robot = robot
        self.gpu = gpu
        self._third = third
        for host in (robot, gpu):
            host.launch()
        for host in (robot, gpu):
            host.says("is ready")
        run_policy(robot, gpu)
        wait_for(lambda: (folder / "capture").stat().st_size > FEWEST_BYTES)
        gpu(f"operator().estop({REASON!r})")
        assert robot.wait_for_state("estopped")["reason"] == REASON
        gpu.insist("operator().reset()")
        robot.wait_for_state("idle")
        self.captured = shutil.copy(folder / "capture", folder / "captured")

    def attempt(self, *words):
        """Returns what the stranger has printed, once it is sure that nothing answered it."""
        before = len(self.packets())
        printed = subprocess.check_output(
            [*self._third.prefix, sys.executable, stranger.__file__, *words],
            text=True,
            env={**os.environ, "PYTHONPATH": PYTHONPATH},
        )
        ends = [(packet[12:16], packet[16:20]) for packet in self.packets()[before:]]
        address = socket.inet_aton(stranger.ADDRESS)
        assert (address, socket.inet_aton("10.77.0.1")) in ends
        assert sum(target == address for _, target in ends) == 0, printed
        return printed

    def packets(self):
        return read_capture(self.folder / "capture")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    require_namespaces()
    folder = tmp_path_factory.mktemp("stranger")
    with (
        contextlib.closing(Computer(stranger.ADDRESS)) as third,
        two_hosts(folder, STATION, [third], folder / "capture", backend="sim") as (robot, gpu, _),
    ):
        yield Scene(folder, robot, gpu, third)


def test_only_the_links_ports_are_open(scene):
    for host in (scene.robot, scene.gpu):
        listening = {line.split()[4] for line in host.computer.open_sockets()}
        assert listening == {f"{host.computer.address}:{port}" for port in (7300, 7301, 7302)}


def test_a_ros_node_that_calls_those_ports_gets_no_answer(scene):
    assert scene.attempt("look", "10.77.0.1").split() == []


def test_nothing_can_be_read_in_the_capture(scene):
    captured = Path(scene.captured).read_bytes()
    assert len(captured) > FEWEST_BYTES
    words = (REASON, "shoulder_pan", "checksum", "robot_io", "action", "active", "nodes/links")
    assert [word for word in words if word.encode() in captured] == []


def test_a_replay_moves_nothing_and_stops_nothing(scene):
    robot = scene.robot
    robot("(r := robot_io.connect())")
    wait_for(lambda: robot("float(abs(r.observe()['arm'].velocity).max())") < 0.001)
    held = robot(POSITION)
    before = robot.status()
    scene.attempt("replay", scene.captured)
    joined(robot, scene.gpu)
    after = robot.status()
    assert (after["state"], after["since"]) == (before["state"], before["since"])
    assert robot(POSITION) == pytest.approx(held, abs=0.002)
    for count in ("dropped_late", "dropped_malformed"):  # none got as far as these checks
        assert after["hosts"]["gpu"][count] == before["hosts"]["gpu"][count]
    robot("r.close()")


def test_the_key_is_in_no_file_log_or_command_line(scene):
    secret = (scene.folder / "cell.pem").read_bytes().split(b"PRIVATE KEY-----")[1].split()[1]
    assert list((scene.folder / "episodes").rglob("*.mcap"))
    files = [path for path in scene.folder.rglob("*") if path.is_file()]
    for host in (scene.robot, scene.gpu):
        run = Path(f"/proc/{host.process.pid}/root", host("str(RunFolder.find_one(None).path)")[1:])
        assert (run / "plan").is_file()
        files += [path for path in run.rglob("*") if path.is_file()]
        for pid in (host.process.pid, *host.nodes().values()):
            files += [Path(f"/proc/{pid}/{name}") for name in ("cmdline", "environ")]
    assert [path.name for path in files if secret in path.read_bytes()] == ["cell.pem"]


@pytest.mark.long
def test_a_restarted_host_takes_neither_a_replay_nor_a_host_with_another_key(scene):
    robot = scene.robot
    gpu = scene.gpu
    for host in (gpu, robot):
        host.end()
    robot.launch()
    robot.says("Waiting for the host gpu")
    scene.attempt("replay", scene.captured)
    other = scene.folder / "other.pem"
    assert gpu.command("key", scene.folder / "cell.yaml", "--out", other).returncode == 0
    gpu.launch(key=other)
    for host in (robot, gpu):
        host.says("has not proved that it has this station's key")
    status = robot.status()
    assert status["hosts"]["gpu"]["bytes_received"] == 0
    assert status["state"] not in ("active", "estopped")
    gpu.end()
    gpu.launch()
    joined(robot, gpu)

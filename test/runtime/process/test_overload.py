"""Under overload, control comes last to suffer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from processes import wait_for

import robot_io
from robot_io.bench.figures import node_processes

# Every Python process runs this. It must not import MuJoCo, whose import starts another Python.
STALLED_DRAWING = """
import os, sys, threading, time

def stall(frame, event, argument):
    while frame.f_code.co_name == "_render" and os.path.exists({flag!r}):
        time.sleep(0.05)

if "sim" in sys.orig_argv:
    threading.setprofile(stall)
"""


@pytest.mark.long
@pytest.mark.realtime
def test_an_arm_moves_on_while_its_simulated_camera_draws_nothing(tmp_path, monkeypatch):
    flag = tmp_path / "stall"
    (tmp_path / "sitecustomize.py").write_text(STALLED_DRAWING.format(flag=str(flag)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with robot_io.start("so101") as robot:
        flag.touch()
        try:
            wait_for(lambda: "drawing is behind" in " ".join(robot.status()["warnings"]))
            wait_for(lambda: robot.status()["devices"]["wrist"]["problem"])
            robot.command("arm", position={"shoulder_pan": 0.5})
            wait_for(lambda: robot.status()["devices"]["arm"]["goal"])
            wait_for(lambda: robot.status()["devices"]["arm"]["goal"]["state"] == "reached")
            assert robot.status()["state"] == "active"
        finally:
            flag.unlink()
        wait_for(lambda: not robot.status()["devices"]["wrist"]["problem"])


def rank_of(pid):
    """Its niceness, and its real-time priority."""
    return os.getpriority(os.PRIO_PROCESS, pid), os.sched_getparam(pid).sched_priority


def ranks_of_emulators():
    found = {}
    for children in Path("/proc/self/task").glob("*/children"):
        for pid in map(int, children.read_text().split()):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            if "robot_io.emulation" in words:
                name = words[words.index("robot_io.emulation") + 1]
                found[name] = rank_of(pid)
    return found


@pytest.mark.realtime
@pytest.mark.skipif(os.geteuid() != 0, reason="lowering a niceness needs root")
def test_on_emulators_the_joints_and_the_world_come_first(blind_so101):
    usual = rank_of(0)
    with robot_io.start(blind_so101, backend="emulated"):
        nodes = {name: rank_of(pid) for name, pid in node_processes().items()}
        emulators = ranks_of_emulators()
    assert {name for name in nodes if nodes[name] != usual} == {"arm_driver", "leader_driver"}
    assert nodes["arm_driver"] == (-15, 1)
    assert emulators == {"world": (-15, 0), "arm_driver": (-15, 1), "leader_driver": (-15, 1)}


@pytest.mark.realtime
@pytest.mark.skipif(os.geteuid() != 0, reason="lowering a niceness needs root")
def test_with_priority_off_no_emulator_comes_first(write):
    usual = rank_of(0)
    text = "extends: so101\ndevices: {wrist: null}\nrealtime: {all: {priority: off}}\n"
    with robot_io.start(write("plain.yaml", text), backend="emulated"):
        nodes = {rank_of(pid) for pid in node_processes().values()}
        emulators = ranks_of_emulators()
    assert nodes == {usual}
    assert emulators == dict.fromkeys(["world", "arm_driver", "leader_driver"], usual)


def test_with_no_leave_to_come_first_a_process_stays_as_it_is():
    program = """
import ctypes, os, resource
from robot_io.timing.priority import favour, preempt_ordinary_work
resource.setrlimit(resource.RLIMIT_NICE, (0, 0))
resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
before = os.nice(0)
favour(os.getpid())
preempt_ordinary_work()
print(os.nice(0) - before, os.sched_getparam(0).sched_priority)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 0\n"

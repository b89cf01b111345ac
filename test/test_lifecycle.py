"""However a run ends, the robot stops, the bag is closed and nothing is left behind."""

import json
import os
import resource
import signal
from collections import namedtuple
from functools import partial
from pathlib import Path

import pytest
from processes import is_running, run, wait_for

import robot_io
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder

pytestmark = pytest.mark.realtime
STATION = """
extends: so101
devices:
  wrist: {size: [64, 48], hardware: {driver: synthetic}}
  leader: null
  arm: {hardware: {driver: scripted, script: arm.json, log: log}}
"""
BACKEND = "sim,arm:hardware,wrist:hardware"
CRASH_ON_CLOSE = """
import ctypes, pydoc, sys
if "synchronizer" in sys.orig_argv:
    pydoc.locate("robot_io.{}").close = lambda *_: ctypes.string_at(0)
"""


def dds_segments(pid):
    mapped = [line.split()[-1] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return {Path(p) for p in mapped if p.startswith("/dev/shm/fastrtps_") and "port" not in p}


def segments(station, pids):
    """Its own, and those that DDS made for its nodes alone."""
    dds = set().union(*map(dds_segments, pids))
    own = set(Path("/dev/shm").glob(f"{station.run.segment_prefix}*"))
    assert own and dds
    return own | dds | {station.run.path}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_or_the_launchers_death_ends_everything(launch, write, tmp_path, ending):
    path = write("a.yaml", STATION)
    folder = tmp_path / "mes données"
    station = launch("station", station=path, backend=BACKEND, record=folder)
    assert station.status()["state"] == "idle", "hardware is not enabled unasked"
    station.operator.enable()
    wait_for(lambda: list(folder.glob("*/*.mcap")))
    pids = station.nodes().values()
    assert [n for n, pid in station.nodes().items() if dds_segments(pid)] == ["wrist_driver"]
    leftovers = segments(station, pids)
    os.killpg(station.process.pid, ending)
    assert station.process.wait(30) == (-9 if ending == signal.SIGKILL else 0), station.output
    wait_for(lambda: not any(map(is_running, pids)))
    assert [path for path in leftovers if path.exists()] == []
    assert sorted((tmp_path / "log").read_text().splitlines()) == ["arm hold", "gripper hold"]
    assert (folder / "episode_000000/metadata.yaml").exists()
    assert "Traceback" not in station.output


@pytest.mark.parametrize(
    ("part", "status"),
    [("transport.ros.graph.Graph", 0), ("nodes.time_synchronizer.Synchronizer", 3)],
)
def test_a_crash_at_exit_is_a_fault_only_while_work_is_left(
    launch, write, blind_so101, tmp_path, part, status
):
    hook = write("hook/sitecustomize.py", CRASH_ON_CLOSE.format(part))
    environment = {"PYTHONPATH": str(hook.parent), "PYTHONFAULTHANDLER": "1"}
    station = launch("station", station=blind_so101, record=tmp_path, environment=environment)
    wait_for(lambda: list(tmp_path.glob("*/*.mcap")))
    assert station.end() == status
    assert "Segmentation fault" in station.output
    assert ("synchronizer was killed by signal 11" in station.output) == bool(status)
    assert status or (tmp_path / "episode_000000/metadata.yaml").exists()


def test_what_a_killed_run_left_is_swept_at_the_next_start(launch, write, blind_so101):
    path = write("a.yaml", STATION)
    station = launch("station", station=path, backend=BACKEND, namespace="killed")
    pids = [station.process.pid, *station.nodes().values()]
    leftovers = segments(station, pids[1:])
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            os.kill(pid, number)
    wait_for(lambda: not any(map(is_running, pids)))
    assert run("status", "-n", "killed").returncode == 1
    assert run("launch", "station", f"station:={blind_so101}", "duration:=0.1").returncode == 0
    assert [path for path in leftovers if path.exists()] == []


def test_a_warning_from_the_wait_for_the_devices_is_not_shown(monkeypatch, caplog, blind_so101):
    status = Operator.status
    earlier = ["arm has sent no data yet."]

    def outdated_at_first(*arguments, **options):
        warnings = [*earlier, "It lasts."]
        earlier[:] = []
        return {**status(*arguments, **options), "warnings": warnings}

    monkeypatch.setattr(Operator, "status", outdated_at_first)
    with robot_io.start(blind_so101):
        wait_for(lambda: caplog.messages)
    assert [text for text in caplog.messages if "[warning]" in text] == ["[warning] It lasts."]


def test_too_little_shared_memory_is_found_before_launch(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(20 << 20))
    with pytest.raises(robot_io.InputError, match=r"has 20 MiB free.*--shm-size"):
        robot_io.start("so101", namespace="small")
    assert "small" not in [run.index["namespace"] for run in RunFolder.running()]


def test_a_lockstep_run_that_loses_its_recording_exits_with_3(blind_so101, tmp_path):
    words = f"station:={blind_so101} clock:=lockstep record:={tmp_path} duration:=3".split()
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, 100_000))
    result = run("launch", "station", *words, preexec_fn=limit)
    assert (result.returncode, "Traceback" in result.stderr) == (3, False)


def test_a_device_that_is_not_there_is_named(write):
    write("arm.json", '{"unplugged": true}')
    result = run("launch", "station", f"station:={write('a.yaml', STATION)}", f"backend:={BACKEND}")
    assert (result.returncode, result.stderr) == (
        2,
        "arm, gripper: nothing is plugged in. Check the cable.\n",
    )


@pytest.mark.parametrize("opengl", [True, pytest.param(False, marks=pytest.mark.long)])
def test_the_demo(tmp_path, opengl):
    environment = {**os.environ, **({} if opengl else {"MUJOCO_GL": "disable"})}
    (tmp_path / "recordings/episode_000000").mkdir(parents=True)
    result = run("demo", "--json", cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    topics = json.loads(result.stdout)["topics"]
    assert topics["/arm/sent"]["count"] > 1000
    assert any(topic.startswith("/wrist/") for topic in topics) == opengl
    assert ("apt install" in result.stderr) != opengl
    assert not list((tmp_path / "recordings/episode_000000").iterdir())

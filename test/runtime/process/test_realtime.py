import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import robot_io
from robot_io.bench.figures import node_processes
from robot_io.bench.stations import seven_joints
from robot_io.errors import InputError
from robot_io.ipc.run_folder import RunFolder
from robot_io.runtime.process import realtime
from robot_io.runtime.process.garbage import collect_if_due
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Scheduling
from robot_io.timing.priority import highest_priority
from robot_io.transport import streams
from robot_io.transport.shm.bus import SharedMemoryBus

HARDWARE = {"": "hardware"}
SENSORS = """
extends: seven.yaml
devices:
  first: {kind: imu, process: sensors, hardware: {driver: synthetic}}
  second: {kind: camera, size: [16, 16], process: sensors, hardware: {driver: synthetic}}
  apart: {kind: camera, size: [16, 16], hardware: {driver: synthetic}}
"""


@pytest.fixture
def station(write, tmp_path):
    seven_joints(tmp_path, 100)
    return lambda more="": str(write("station.yaml", SENSORS + more))


def test_settings_reach_the_node_of_a_device_and_all_is_the_default(station):
    spans = load_station(station("realtime: {arm_driver: {cpus: '0,2-4'}}"), HARDWARE)
    assert spans.scheduling("arm_driver").cpus == [0, 2, 3, 4]
    path = station("realtime: {all: {cpus: 0}, arm: {priority: 60}, sensors: {priority: off}}")
    loaded = load_station(path, HARDWARE)
    assert loaded.scheduling("arm_driver") == Scheduling(60, [0])
    assert loaded.scheduling("sensors_driver") == Scheduling(0, [0])
    assert loaded.scheduling("station") == Scheduling(None, [0])
    assert load_station(path).scheduling("sim") == Scheduling(None, [0])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("realtime: {armm: {priority: 5}}", 'Did you mean "arm"'),
        ("realtime: {arm: {priorty: 5}}", 'Did you mean "priority"'),
        ("realtime: {arm: {priority: 99}}", "98"),
        ("realtime: {arm: {priority: true}}", "expected a number, or off"),
        ("realtime: {all: {priority: 80}}", "Give each node its own"),
        ("realtime: {arm: {cpus: []}}", "realtime.arm.cpus"),
        ("realtime: {first: {priority: 5}, second: {priority: 6}}", "which has 5 already"),
        ("  arm: {process: sensors}", "arm moves"),
        ("  third: {kind: imu, process: arm, hardware: {driver: synthetic}}", "arm is a device"),
        ("  third: {kind: imu, process: other, hardware: first}", "on one connection"),
        ("  third: {kind: imu, process: ../up, hardware: {driver: synthetic}}", "letters, digits"),
        ("  third: {kind: imu, process: off, hardware: {driver: synthetic}}", "third.process"),
    ],
)
def test_bad_settings_name_their_cause(station, more, cause):
    with pytest.raises(InputError, match=cause):
        load_station(station(more), HARDWARE)


def test_more_processes_than_ros_discovers_are_pointed_out(station):
    def notes(keys):
        sensors = (
            f"  s{n}: {{kind: imu, hardware: {{driver: synthetic}}{keys}}}\n" for n in range(22)
        )
        return " ".join(load_station(station("".join(sensors)), HARDWARE).notes)

    assert "25 processes" in notes("")
    assert "processes" not in notes(", process: many")


def test_cycles_are_collected_between_ticks():
    gc.collect()
    gc.disable()
    try:
        for _ in range(1000):
            (cycle := []).append(cycle)
        collect_if_due()
        assert gc.collect(0) < 100
    finally:
        gc.enable()


def test_a_loop_that_never_catches_up_rests_a_tenth_of_the_time(monkeypatch):
    naps = []
    monkeypatch.setattr(realtime.os, "sched_getparam", lambda _: os.sched_param(40))
    monkeypatch.setattr(realtime.clock, "sleep", naps.append)
    throttle = realtime.Throttle()
    millisecond = 1_000_000
    for now in range(millisecond, 100 * millisecond, millisecond):
        throttle.before_waiting(now, now + millisecond // 2)
    assert not naps
    for now in range(100 * millisecond, 220 * millisecond, millisecond):
        throttle.before_waiting(now, now - 1)
    assert naps == [0.001] * 10


def test_under_a_low_limit_the_nodes_keep_their_order(monkeypatch):
    monkeypatch.setattr(realtime, "highest_priority", lambda: 20)
    monkeypatch.setattr(realtime.os, "sched_setscheduler", lambda *_: None)
    assert [realtime._raise_priority(p) for p in (80, 45, 40, 35, 25)] == [20, 20, 17, 15, 11]


def test_what_is_not_permitted_is_said_once_and_the_rest_is_used(tmp_path):
    program = f"""
import ctypes, os, pathlib, resource
from robot_io.runtime.process.realtime import apply_scheduling
from robot_io.station.spec.station import Scheduling
for limit in (resource.RLIMIT_RTPRIO, resource.RLIMIT_MEMLOCK):
    resource.setrlimit(limit, (0, 0))
ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
cpu = min(os.sched_getaffinity(0))
for _ in range(2):
    said = apply_scheduling(Scheduling(cpus=[cpu, 1000]), 40, pathlib.Path({str(tmp_path)!r}))
assert said == dict(priority="0", cpus=str(cpu), memory_locked="false"), said
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for words in ("CPU 1000 can't", "priority is not permitted", "memory is not permitted"):
        assert done.stderr.count(words) == 1


@pytest.mark.realtime
def test_nodes_get_their_settings_share_a_process_and_report_their_timing(station):
    if highest_priority() < 50:
        pytest.skip("this user may not use SCHED_FIFO")
    cpu = max(os.sched_getaffinity(0))
    path = station(f"realtime: {{arm: {{priority: 48, cpus: {cpu}}}}}")
    with robot_io.start(path, backend="hardware") as robot:
        nodes = node_processes()
        assert robot.observe().keys() == {"arm", "first", "second", "apart"}
        priorities = {node: os.sched_getparam(pid).sched_priority for node, pid in nodes.items()}
        assert priorities == {
            "arm_driver": 48,
            "sensors_driver": 35,
            "station": 30,
            "apart_driver": 0,
            "synchronizer": 0,
        }
        threads = [int(task.name) for task in Path(f"/proc/{nodes['arm_driver']}/task").iterdir()]
        assert {os.sched_getparam(thread).sched_priority for thread in threads} == {47, 48, 49}
        assert {frozenset(os.sched_getaffinity(thread)) for thread in threads} == {frozenset([cpu])}

        bus = SharedMemoryBus(RunFolder.find_one(None))
        reports = bus.subscriber(streams.DIAGNOSTICS)
        loops = {}
        deadline = robot.time + 30
        while not loops.keys() >= {f"robot_io: loop of {node}" for node in nodes}:
            assert robot.time < deadline
            robot.sleep(0.05)
            loops |= {e.name: e.values for report in reports.take() for e in report.entries}
        bus.close()
        arm = loops["robot_io: loop of arm_driver"]
        assert (arm["priority"], arm["cpus"]) == ("48", str(cpu))
        assert 0 < float(arm["late_p50_ms"]) <= float(arm["late_p99_ms"])
        assert 0 < float(arm["cpu_percent"]) < 100
        locked = Path(f"/proc/{nodes['arm_driver']}/status").read_text().split("VmLck:")[1].split()
        assert (arm["memory_locked"] == "true") == (int(locked[0]) > 0)

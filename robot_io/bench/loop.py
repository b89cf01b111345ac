"""A 7-joint arm's node at 1 kHz, commanded at 50 Hz: how late it ticks, and what it costs."""

import contextlib
import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from robot_io.api import Robot
from robot_io.bench.baselines import plain_loop
from robot_io.bench.figures import CpuMeter, Figures, node_processes
from robot_io.bench.networks import write_linear
from robot_io.bench.stations import on_hardware, seven_joints
from robot_io.errors import StationError
from robot_io.recording.read.bag import Bag
from robot_io.timing import clock

RATE = 1000
COMMAND_RATE = 50
JOINTS = 7
_PERIOD = clock.SECOND // RATE
_TOPIC = "/arm/joint_states"
_WINDOW = 0.1  # seconds, for each reading of the CPU


def jitter(seconds: float) -> tuple[Figures, Figures]:
    """The bare loop runs at the same time, half a period apart, and so meets the same stalls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_sleep_loop, 0, 0.01).result()  # so that its start-up is over
        with _running(record=True) as (robot, folder):
            node = node_processes()["arm_driver"]
            meter = CpuMeter([node])
            priority = os.sched_getparam(node).sched_priority
            woke, bare_cpu = pool.submit(_sleep_loop, priority, 3 * seconds).result()
            cpu = meter.read()
            _require_active(robot)
            robot.close()
            with Bag(folder / "episode_000000") as bag:
                stamps = np.array([m.stamp for m in bag.messages() if m.topic == _TOPIC])
                stamps -= bag.metadata["time_offset"]
    ours = stamps[(stamps >= woke[0]) & (stamps <= woke[-1])]
    return Figures(_lateness(ours), cpu), Figures(_lateness(woke - _PERIOD // 2), bare_cpu)


def our_cpu(seconds: float) -> Figures:
    """Nanoseconds of CPU for each tick, with all of the node's threads."""
    with _running(record=False) as (robot, _):
        figures = _watch(node_processes()["arm_driver"], seconds)
        _require_active(robot)
        return figures


def plain_cpu(seconds: float) -> Figures:
    context = multiprocessing.get_context("spawn")
    namespace = f"bench_{os.getpid()}"
    commanded = context.Event()
    loop = context.Process(target=plain_loop.run_loop, args=(namespace, RATE, JOINTS, commanded))
    source = context.Process(target=plain_loop.run_source, args=(namespace, COMMAND_RATE, JOINTS))
    with contextlib.ExitStack() as stack:
        for process in (loop, source):
            process.start()
            stack.callback(process.join)
            stack.callback(process.terminate)
        if not commanded.wait(30):
            raise StationError("the benchmark's loop got no command. Is loopback traffic blocked?")
        clock.sleep(0.3)
        return _watch(loop.pid or 0, seconds)


def _watch(process: int, seconds: float) -> Figures:
    shares = []
    for _ in range(max(round(seconds / _WINDOW), 1)):
        meter = CpuMeter([process])
        clock.sleep(_WINDOW)
        shares.append(meter.read())
    return Figures([share * _PERIOD for share in shares], float(np.mean(shares)))


def _lateness(times: np.ndarray) -> list[float]:
    """Of each tick, from the first grid point after the one before: a stall counts in full."""
    return (times[1:] - (times[:-1] // _PERIOD + 1) * _PERIOD).tolist()


def _sleep_loop(priority: int, seconds: float) -> tuple[np.ndarray, float]:
    if priority:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    woke = [clock.now()]
    meter = CpuMeter()
    end = clock.now() + clock.nanoseconds(seconds)
    while (now := clock.now()) < end:
        time.sleep((_PERIOD - (now - _PERIOD // 2) % _PERIOD) / clock.SECOND)
        woke.append(clock.now())
    return np.array(woke), meter.read()


def _require_active(robot: Robot) -> None:
    status = robot.status()
    if status["state"] != "active":
        raise StationError(f"the benchmark's station stopped. {status['reason']}")


@contextlib.contextmanager
def _running(record: bool) -> Iterator[tuple[Robot, Path]]:
    """A policy swings every joint, so that the filters never rest."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_linear(folder / "swing.onnx", np.array([[0.0] * JOINTS, [0.3] * JOINTS]))
        manifest = {
            "model": "swing.onnx",
            "rate": COMMAND_RATE,
            "inputs": {"obs": [{"term": "phase", "frequency": 0.4}]},
            "outputs": {"action": {"device": "arm", "offset": "home"}},
        }
        (folder / "swing.yaml").write_text(json.dumps(manifest))
        station = seven_joints(folder, RATE)
        arguments = {"record": folder} if record else {}
        with on_hardware(station, folder / "swing.yaml", **arguments) as robot:
            robot.sleep(0.7)
            yield robot, folder

"""From a sample's capture to the driver's write of the policy's answer, less the inference."""

import contextlib
import json
import multiprocessing
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from robot_io.bench.baselines import plain_policy
from robot_io.bench.figures import CpuMeter, Figures, in_turns, node_processes
from robot_io.bench.networks import write_linear
from robot_io.bench.stations import on_hardware
from robot_io.bench.stopwatch import JOINTS, NAMES, Stopwatch, stopwatch_driver
from robot_io.errors import StationError
from robot_io.policy.engines.onnx import OnnxEngine
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

DEVICE_RATE = 250
POLICY_RATE = 50
_WARM_UP = 25


def measure(seconds: float) -> tuple[Figures, ...]:
    with _folder() as folder:
        sides = in_turns(lambda s: _ours(folder, s), lambda s: _plain(folder, s), 2 * seconds)
        inference = _inference(folder)
    return tuple(Figures([t - inference for t in side.times], side.cpu) for side in sides)


def _ours(folder: Path, seconds: float) -> Figures:
    """A whole station, with its safety layer."""
    with stopwatch_driver(folder), on_hardware(folder / "legs.yaml", folder / "echo.yaml") as robot:
        meter = CpuMeter(list(node_processes().values()))
        robot.sleep(seconds + _WARM_UP / POLICY_RATE)
        cpu = meter.read()
    return _warm(json.loads((folder / "log").read_text()), cpu)


def _plain(folder: Path, seconds: float) -> Figures:
    namespace = f"bench_{os.getpid()}"
    steps = _WARM_UP + round(seconds * POLICY_RATE)
    station = load_station(str(folder / "legs.yaml"))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        device = pool.submit(plain_policy.run_device, namespace, station, Stopwatch(), steps)
        policy = pool.submit(plain_policy.run_policy, namespace, station, folder / "echo.yaml")
        delays, cpu = device.result()
        return _warm(delays, cpu + policy.result())


def _warm(delays: list[int], cpu: float) -> Figures:
    if len(delays) <= _WARM_UP:
        raise StationError("the benchmark's policy did not answer.")
    return Figures(delays[_WARM_UP:], cpu)


def _inference(folder: Path) -> float:
    """At the policy's pace, since a model that has just slept is slower."""
    engine = OnnxEngine(folder / "echo.onnx")
    times = []
    inputs = {"obs": np.zeros((1, 3 * JOINTS), np.float32)}
    for _ in range(POLICY_RATE):
        clock.sleep(1 / POLICY_RATE)
        began = clock.now()
        engine.infer(inputs, ["action"])
        times.append(clock.now() - began)
    return float(np.median(times))


@contextlib.contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_linear(folder / "echo.onnx", np.eye(3 * JOINTS, JOINTS))
        links = "".join(
            f'<body><joint name="{n}" range="-90 90"/><geom size="0.02"/></body>' for n in NAMES
        )
        (folder / "legs.xml").write_text(f"<mujoco><worldbody>{links}</worldbody></mujoco>")
        hardware = {"driver": "stopwatch", "log": str(folder / "log")}
        legs = {"kind": "legs", "rate": DEVICE_RATE, "limits": {"effort": 50}, "hardware": hardware}
        terms = [{"term": f"joint_{name}", "device": "legs"} for name in ("position", "velocity")]
        manifest = {
            "model": "echo.onnx",
            "rate": POLICY_RATE,
            "inputs": {"obs": [*terms, {"term": "last_action"}]},
            "outputs": {"action": {"device": "legs", "mode": "pd", "kp": 20, "kd": 0.5}},
        }
        (folder / "legs.yaml").write_text(
            json.dumps({"model": "legs.xml", "devices": {"legs": legs}})
        )
        (folder / "echo.yaml").write_text(json.dumps(manifest))
        yield folder

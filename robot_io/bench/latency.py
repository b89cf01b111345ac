"""One-way latency between two processes: from before a message is built to the reader having it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from robot_io.bench.baselines.bare_iceoryx2 import BareIceoryx2
from robot_io.bench.baselines.plain_rclpy import PlainRclpy, tune_fast_dds
from robot_io.bench.figures import CpuMeter, Figures
from robot_io.errors import StationError
from robot_io.hal import Device, Image, JointState
from robot_io.ipc.parent import tethered
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.ros.graph import Graph
from robot_io.transport.ros.mirror import MirroredBus
from robot_io.transport.shm.bus import SharedMemoryBus

ARM = Device(name="arm", kind="arm", rate=500, joints=tuple(f"j{n}" for n in range(7)))
CAMERA = Device(name="camera", kind="camera", rate=30, size=(640, 480))
_WARM_UP = 15
_TIMEOUT = 30 * clock.SECOND
Route = Literal["ours", "plain", "tuned", "iceoryx2", "zenoh", "dora"]
_ROLES = ("writer", "reader")


class _Ours:
    """The bus that a node has by default: shared memory, with its ROS topic beside it."""

    def __init__(self, run: RunFolder, role: str, device: Device) -> None:
        self._graph = Graph(run.index["namespace"])
        self._device = device
        self._bus = MirroredBus(SharedMemoryBus(run), self._graph.node(role), 0)
        self._stream = streams.measured_by(device)[0]

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        publish = self._bus.publisher(self._stream).publish
        names = self._device.joints
        if not names:
            return lambda stamp: publish(Image(stamp=stamp, image=payload))
        return lambda stamp: publish(
            JointState(stamp=stamp, name=names, position=payload, velocity=payload, effort=payload)
        )

    def read(self, arrived: Callable[[int], None], done: Callable[[], bool]) -> None:
        subscriber = self._bus.subscriber(self._stream, wakes=True)
        while not done():
            self._bus.wait((clock.now() // clock.SECOND + 1) * clock.SECOND)
            for sample in subscriber.take():
                arrived(sample.stamp)

    def close(self) -> None:
        self._bus.close()
        self._graph.close()


def measure(device: Device, route: Route, seconds: float) -> Figures:
    """The CPU is the writer's and the reader's together."""
    delays, writing, reading = _exchange(device, route, seconds)
    return Figures(delays, writing + reading)


def plain_receive(seconds: float) -> Figures:
    """The reader's CPU for each joint state."""
    reading = _exchange(ARM, "plain", seconds)[2]
    return Figures([reading * clock.SECOND / ARM.rate], reading)


def _exchange(device: Device, route: Route, seconds: float) -> tuple[list[int], float, float]:
    """The delays, and the cores that the writer and the reader used."""
    namespace = f"bench_{os.getpid()}"
    run = RunFolder.claim(namespace)
    try:
        run.write_index(namespace=namespace, nodes=[], guards=[], devices={})
        job = [str(run.path), device.name, str(seconds), route]
        commands = {role: [sys.executable, "-m", __name__, role, *job] for role in _ROLES}
        if route == "dora":
            from robot_io.bench.baselines.dora_node import dataflow

            _run(run.path, *dataflow(run.path, commands))
        else:
            with ThreadPoolExecutor() as pool:
                list(pool.map(partial(_run, run.path), commands.values()))
        writing, (delays, reading) = (json.loads((run.path / r).read_text()) for r in _ROLES)
    finally:
        run.leave()
    if not delays:
        raise StationError("the benchmark's reader got no messages. Is loopback traffic blocked?")
    return delays, writing, reading


def _run(folder: Path, command: list[str], environment: dict[str, str] | None = None) -> None:
    ended = subprocess.run(
        tethered(command), cwd=folder, env=environment, capture_output=True, text=True
    )
    if ended.returncode:
        (folder / "done").touch()
        raise StationError(f"the benchmark's process failed:\n{ended.stdout}{ended.stderr}")


def _endpoint(folder: Path, role: str, device: Device, route: Route) -> Any:
    run = RunFolder(folder)
    images = device.kind == "camera"
    if route == "ours":
        return _Ours(run, role, device)
    if route == "iceoryx2":
        return BareIceoryx2(run)
    if route == "zenoh":
        from robot_io.bench.baselines.zenoh_peer import ZenohPeer

        return ZenohPeer(folder, role, images)
    if route == "dora":
        from robot_io.bench.baselines.dora_node import DoraNode

        return DoraNode(images)
    if route == "tuned":
        tune_fast_dds(folder / f"{role}.xml")
    return PlainRclpy(run.index["namespace"], role, images)


def _write(folder: Path, device: Device, seconds: float, route: Route) -> float:
    random = np.random.default_rng(0)
    image = random.integers(256, size=(*device.size[::-1], 3), dtype=np.uint8)
    with contextlib.closing(_endpoint(folder, "writer", device, route)) as endpoint:
        write = endpoint.writer(random.normal(size=7) if device.joints else image)
        rate = Rate(device.rate)
        end = clock.now() + clock.nanoseconds(seconds) + _TIMEOUT
        meter = CpuMeter()
        while clock.now() < end and not (folder / "done").exists():
            time.sleep(max(rate.deadline - clock.now(), 0) / clock.SECOND)
            if rate.due(clock.now()):
                write(clock.now())
        return meter.read()


def _read(folder: Path, device: Device, seconds: float, route: Route) -> tuple[list[int], float]:
    delays: list[int] = []
    meters = [CpuMeter()]
    wanted = _WARM_UP + seconds * device.rate
    end = clock.now() + clock.nanoseconds(seconds) + _TIMEOUT

    def arrived(stamp: int) -> None:
        delays.append(clock.now() - stamp)
        if len(delays) == _WARM_UP:
            meters.append(CpuMeter())

    try:
        with contextlib.closing(_endpoint(folder, "reader", device, route)) as endpoint:
            endpoint.read(arrived, lambda: len(delays) >= wanted or clock.now() > end)
            cpu = meters[-1].read()
    finally:
        (folder / "done").touch()
    return delays[_WARM_UP:], cpu


def _main(role: str, folder: str, device_name: str, seconds: str, route: Any) -> None:
    """One end. It leaves its result in a file that is named after its role."""
    device = ARM if device_name == ARM.name else CAMERA
    work = _write if role == "writer" else _read
    Path(folder, role).write_text(json.dumps(work(Path(folder), device, float(seconds), route)))


if __name__ == "__main__":
    _main(*sys.argv[1:])

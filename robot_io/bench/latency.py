"""One-way latency between two processes: from before a message is built to the reader having it."""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_io.control.run_folder import RunFolder
from robot_io.errors import StationError
from robot_io.hal import Device, Image, JointState
from robot_io.nodes.plain_rclpy import PlainRclpy
from robot_io.timing import clock
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.graph import Graph
from robot_io.transport.mirror import MirroredBus
from robot_io.transport.shm import SharedMemoryBus

ARM = Device(name="arm", kind="arm", rate=500, joints=tuple(f"j{n}" for n in range(7)))
CAMERA = Device(name="camera", kind="camera", rate=30, size=(640, 480))
_WARM_UP = 15
_PATIENCE = 30 * clock.SECOND


class Reading(NamedTuple):
    latency: float
    """The median, in nanoseconds."""
    cpu: float
    """The reader's, for each message."""


class _Ours:
    """The bus that a node has by default: shared memory, with its ROS topic beside it."""

    def __init__(self, run: RunFolder, role: str, device: Device) -> None:
        self._graph, self._device = Graph(run.index["namespace"]), device
        self._bus = MirroredBus(SharedMemoryBus(run), self._graph.node(role), 0)
        self._stream = streams.measured_by(device)[0]

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        publish, names = self._bus.publisher(self._stream).publish, self._device.joints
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


@cache
def measure(device: Device, seconds: float, plain: bool) -> Reading:
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    namespace = f"bench_{os.getpid()}"
    run = RunFolder.claim(namespace)
    try:
        run.write_index(namespace=namespace, nodes=[], guards=[], devices={})
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            job = (run.path, device, seconds, plain)
            writing, reading = pool.submit(_write, *job), pool.submit(_read, *job)
            writing.result()
            return reading.result()
    finally:
        run.leave()


def _endpoint(folder: Path, role: str, device: Device, plain: bool) -> Any:
    run = RunFolder(folder)
    if plain:
        return contextlib.closing(PlainRclpy(run.index["namespace"], role, not device.joints))
    return contextlib.closing(_Ours(run, role, device))


def _write(folder: Path, device: Device, seconds: float, plain: bool) -> None:
    random = np.random.default_rng(0)
    picture = random.integers(256, size=(*device.size[::-1], 3), dtype=np.uint8)
    with _endpoint(folder, "writer", device, plain) as endpoint:
        write = endpoint.writer(random.normal(size=7) if device.joints else picture)
        rate, end = Rate(device.rate), clock.now() + clock.nanoseconds(seconds) + _PATIENCE
        while clock.now() < end and not (folder / "done").exists():
            time.sleep(max(rate.deadline - clock.now(), 0) / clock.SECOND)
            if rate.due(clock.now()):
                write(clock.now())


def _read(folder: Path, device: Device, seconds: float, plain: bool) -> Reading:
    delays: list[int] = []
    cpu: list[int] = []
    wanted, end = (
        _WARM_UP + seconds * device.rate,
        clock.now() + clock.nanoseconds(seconds) + _PATIENCE,
    )

    def arrived(stamp: int) -> None:
        delays.append(clock.now() - stamp)
        if len(delays) == _WARM_UP:
            cpu.append(time.process_time_ns())

    try:
        with _endpoint(folder, "reader", device, plain) as endpoint:
            endpoint.read(arrived, lambda: len(delays) >= wanted or clock.now() > end)
            cpu.append(time.process_time_ns())
    finally:
        (folder / "done").touch()
    if len(delays) <= _WARM_UP:
        raise StationError("the benchmark's reader got no messages. Is loopback traffic blocked?")
    return Reading(
        float(np.median(delays[_WARM_UP:])), (cpu[1] - cpu[0]) / (len(delays) - _WARM_UP)
    )

"""How soon a moving arm starts to brake, in a real station of separate processes."""

import os
import random
import tempfile
import time
from pathlib import Path

from robot_io.api import start
from robot_io.bench.figures import Figures
from robot_io.bench.stations import seven_joints
from robot_io.errors import StationError
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Subscriber
from robot_io.transport.shm.bus import SharedMemoryBus

RATE = 100


def reaction(to_estop: bool, seconds: float) -> Figures:
    """Until the first setpoint of the stop.

    It counts from before the e-stop is sent, or else from before the last command is.
    """
    namespace = f"bench_{os.getpid()}"
    phases = random.Random(0)
    delays: list[int] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        start(seven_joints(Path(folder), RATE), namespace=namespace) as robot,
    ):
        bus = SharedMemoryBus(RunFolder.find_one(namespace))
        sent = bus.subscriber(streams.sent(robot.devices["arm"]), wakes=True)
        end = clock.now() + clock.nanoseconds(2 * seconds)
        while clock.now() < end:
            robot.reset()
            robot.enable()
            time.sleep(phases.uniform(0, 1 / RATE))
            began = clock.now()
            robot.command("arm", velocity=0.3 * (-1) ** len(delays))
            _next_setpoint(bus, sent, began, commanded=True)
            if to_estop:
                time.sleep(phases.uniform(1, 2) / RATE)
                began = clock.now()
                robot.estop()
            delays.append(_next_setpoint(bus, sent, began, commanded=False) - began)
        bus.close()
    return Figures(delays)


def _next_setpoint(bus: Bus, sent: Subscriber, after: int, commanded: bool) -> int:
    deadline = after + 5 * clock.SECOND
    while clock.now() < deadline:
        for setpoint in sent.take():
            if setpoint.stamp > after and bool(setpoint.source) == commanded:
                return setpoint.stamp
        bus.wait(deadline)
    raise StationError("the benchmark's arm did not respond.")

"""What the safety filters cost: CPU for each tick, on devices that follow perfectly."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.bench.figures import Figures
from robot_io.hal import JointState
from robot_io.hal.commands import JointCommand
from robot_io.safety.assembly import steering_for
from robot_io.safety.guard import Guard
from robot_io.station.resolve.load import load_station
from robot_io.timing.clock import SECOND

RATE = 100


def cpu_per_tick(write_station: Callable[[Path], Path], seconds: float) -> Figures:
    """For all devices together, each sent to a new random pose every second."""
    with tempfile.TemporaryDirectory() as folder:
        station = load_station(str(write_station(Path(folder))))
    model = station.model()
    rules = station.rules
    steering = {
        d.name: steering_for(d, station, model) for d in station.actuated if rules[d.name].steered
    }
    guards = [Guard(d, rules[d.name], steering.get(d.name)) for d in station.actuated]
    states = {
        d.name: JointState(stamp=0, name=d.joints, position=np.array(d.home))
        for d in station.actuated
    }
    for guard in guards:
        guard.enable(states[guard.device.name], 1)
    random = np.random.default_rng(0)
    spent = 0
    tick = 0
    times = []
    while spent < seconds * SECOND / 2:
        tick += 1
        now = tick * SECOND // RATE
        if tick % RATE == 1:
            for guard in guards:
                device = guard.device
                goal = random.uniform(device.limits.lower, device.limits.upper)
                command = JointCommand(stamp=0, name=device.joints, position=goal, source="bench")
                guard.submit(command, now)
        began = time.thread_time_ns()
        for each in steering.values():
            for name, state in states.items():
                each.kinematics.tell(name, state, 1 / RATE)
        setpoints: list[Any] = []
        for guard in guards:
            guard.watch(states[guard.device.name], now, now)
            setpoints.append(guard.output(states[guard.device.name], now, True))
        times.append(time.thread_time_ns() - began)
        spent += times[-1]
        for state, setpoint in zip(states.values(), setpoints, strict=True):
            state.position = setpoint.position
            state.velocity = setpoint.velocity
    return Figures(times, spent / tick * RATE / SECOND)

"""Devices with clocks of their own, which drift and wrap. All feel a tap once a second."""

import math
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robot_io.hal import Depth, DeviceClock, Driver, Image, JointState, Wrench

SECOND = 10**9
TAP = SECOND // 30
"""It lasts for one frame, and is centred on each whole second."""


class Options(BaseModel):
    drift: float = 100e-6
    delay: float = 0.005
    jitter: float = 0.035
    rate: float | None = None
    """The true one, where that is not what the station asks for."""
    zero_stamps_from: float = math.inf
    calibration: Path | None = None


class ClockedDriver(Driver):
    kinds = ("arm", "gripper", "camera", "force_torque")
    Options = Options
    noiseless = True

    def open(self):
        self.random = np.random.default_rng(self.connection.seed)
        self.clocks = {d.name: DeviceClock(1e6, wrap=2**32) for d in self.connection.devices}
        self.next = {}

    def read(self, device, now):
        options = self.connection.options[device.name]
        samples = []
        period = SECOND / (options.rate or device.rate) / (1 + options.drift)
        captured, arrival = self.next.get(device.name) or (now, now + self.lateness(options))
        while arrival <= now:  # which is when a receiving thread would have noted it
            ticks = round(captured / 1000 * (1 + options.drift) - 4e6) % 2**32
            stamp = self.clocks[device.name].stamp(ticks, arrival)
            silly = captured > options.zero_stamps_from * SECOND
            samples += self.measure(device, 0 if silly else stamp, captured)
            captured = round(captured + period)
            arrival = captured + self.lateness(options)
        self.next[device.name] = captured, arrival
        return samples

    def lateness(self, options):
        return round((options.delay + self.random.uniform(0, options.jitter)) * SECOND)

    def measure(self, device, stamp, captured):
        tap = float((captured + TAP // 2) % SECOND < TAP)
        if device.kind == "camera":
            shape = device.size[::-1]
            image = Image(stamp=stamp, image=np.full((*shape, 3), 20 + 200 * tap, np.uint8))
            depth = Depth(stamp=stamp, depth=np.full(shape, 0.5, np.float32))
            return [image, *[depth] * device.depth]
        if device.kind == "force_torque":  # it also tells the truth about its time
            torque = np.array([captured / 1e12, 0, 0])
            return [Wrench(stamp=stamp, force=np.array([tap, 0, 0]), torque=torque)]
        position = np.array(device.home) + 0.01 * tap
        return [JointState(stamp=stamp, name=device.joints, position=position)]

    def write(self, device, setpoint, now):
        pass

    def stop(self, device, how, now):
        pass

    def close(self):
        pass

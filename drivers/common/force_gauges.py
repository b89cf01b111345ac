"""The measuring part of an emulated force sensor."""

import random

import numpy as np

from robot_io.emulation import World
from robot_io.hal import Device, Wrench

_NOISE = [0.02] * 3 + [0.001] * 3  # at most, in N and N m


class Gauges:
    """Measures the world's wrench, with noise and a limited range."""

    def __init__(self, world: World, device: Device, force: float, torque: float) -> None:
        """`force` and `torque` are the most that an axis can show."""
        self._world = world
        self._device = device
        self._range = [force] * 3 + [torque] * 3
        self._random = random.Random(0)

    def measure(self) -> tuple[np.ndarray, bool]:
        """Six values, and whether any is saturated."""
        truth = self._world.read(self._device)
        assert isinstance(truth, Wrench)
        exact = truth.force.tolist() + truth.torque.tolist()
        values = []
        is_saturated = False
        for value, noise, most in zip(exact, _NOISE, self._range, strict=True):
            value += self._random.uniform(-noise, noise)
            is_saturated |= abs(value) > most
            values.append(min(max(value, -most), most))
        return np.array(values), is_saturated

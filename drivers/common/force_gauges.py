"""The measuring part of an emulated force sensor."""

import numpy as np

from robot_io.emulation import World
from robot_io.hal import Device, Wrench

_NOISE = np.repeat([0.02, 0.001], 3)  # at most, in N and N m


class Gauges:
    """Measures the world's wrench, with noise and a limited range."""

    def __init__(self, world: World, device: Device, force: float, torque: float) -> None:
        """`force` and `torque` are the most that an axis can show."""
        self._world = world
        self._device = device
        self._range = np.repeat([force, torque], 3)
        self._random = np.random.default_rng(0)

    def measure(self) -> tuple[np.ndarray, bool]:
        """Six values, and whether any is saturated."""
        truth = self._world.read(self._device)
        assert isinstance(truth, Wrench)
        values = np.concatenate([truth.force, truth.torque]) + self._random.uniform(-_NOISE, _NOISE)
        return values.clip(-self._range, self._range), bool((np.abs(values) > self._range).any())

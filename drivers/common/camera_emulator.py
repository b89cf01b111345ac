"""What camera emulators share: images of the world at the camera's rate, and their faults."""

from abc import abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np

from robot_io.emulation import Emulator
from robot_io.hal import CameraInfo, Depth, Image, Rate, clock, yield_to_control

_BLOCK = 8  # pixels; finer noise would not survive JPEG


class CameraEmulator(Emulator):
    """The base of camera emulators. It renders the world, and adds noise as a sensor does."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "freeze": "It sends its last image again and again, with new stamps.",
    }

    @abstractmethod
    def plug(self) -> None: ...

    @abstractmethod
    def unplug(self) -> None: ...

    @abstractmethod
    def send(self, color: Image, depth: Depth | None, damaged: bool) -> None: ...

    def has_reader(self) -> bool:
        """Whether anybody would get an image."""
        return True

    def open(self) -> dict[str, Any]:
        self.device = self.devices[0]
        with ThreadPoolExecutor(1, initializer=yield_to_control) as starter:
            first: list[Any] = starter.submit(self.world.render, self.device).result()
        self.info: CameraInfo = first[0]
        self.exposures = 0
        self._pixels = first[-1].image
        height, width, _ = self._pixels.shape
        shape = (height // _BLOCK + 8, width // _BLOCK + 1, 1)
        blocks = np.random.default_rng(0).integers(0, 2, shape, np.uint8)
        self._noise = np.kron(blocks, np.ones((_BLOCK, _BLOCK, 3), np.uint8))[:, :width]
        self._rate = Rate(self.device.rate)
        self._plugged = True
        self.plug()
        return {}

    def step(self) -> None:
        should_be_plugged = "unplug" not in self.faults
        if should_be_plugged and not self._plugged:
            self.plug()
        elif self._plugged and not should_be_plugged:
            self.unplug()
        self._plugged = should_be_plugged
        clock.sleep(min((self._rate.deadline - clock.now()) / clock.SECOND, 0.02))
        if self._rate.due(clock.now()) and self._plugged and self.has_reader():
            self.exposures += 1
            is_dropped = self.faults.strikes("drop", self.exposures, 200)
            if "silence" not in self.faults and not is_dropped:
                self._expose()

    def close(self) -> None:
        if self._plugged:
            self.unplug()

    def _expose(self) -> None:
        samples: list[Any] = self.world.render(self.device)
        if "freeze" not in self.faults:
            clean = samples[-1].image
            top = self.exposures % 7 * _BLOCK
            self._pixels = clean ^ self._noise[top : top + len(clean)]
        color = Image(stamp=samples[-1].stamp, image=self._pixels)
        self.send(
            color,
            samples[1] if self.device.depth else None,
            self.faults.strikes("garbage", self.exposures, 1),
        )

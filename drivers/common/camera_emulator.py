"""What camera emulators share: images of the world at the camera's rate, and their faults."""

import contextlib
import os
import threading
from abc import abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np

from robot_io.emulation import Emulator
from robot_io.hal import CameraInfo, Depth, Image, Rate, clock

_BLOCK = 8  # pixels; finer noise would not survive JPEG


def yield_to_control() -> None:
    """Lowers the priority of this thread, and of those that it starts."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)


class CameraEmulator(Emulator):
    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "freeze": "It sends its last picture again and again, with new stamps.",
    }

    @abstractmethod
    def plug(self) -> None: ...

    @abstractmethod
    def unplug(self) -> None: ...

    @abstractmethod
    def send(self, picture: Image, depth: Depth | None, damaged: bool) -> None: ...

    def watched(self) -> bool:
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
        if self._plugged == ("unplug" in self.faults):
            self._plugged = not self._plugged
            self.plug() if self._plugged else self.unplug()
        clock.sleep(min((self._rate.deadline - clock.now()) / clock.SECOND, 0.02))
        if self._rate.due(clock.now()) and self._plugged and self.watched():
            self.exposures += 1
            if "silence" not in self.faults and not self.faults.strikes(
                "drop", self.exposures, 200
            ):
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
        picture = Image(stamp=samples[-1].stamp, image=self._pixels)
        self.send(
            picture,
            samples[1] if self.device.depth else None,
            self.faults.strikes("garbage", self.exposures, 1),
        )

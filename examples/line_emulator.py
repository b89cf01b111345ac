"""The far end of line_sensor.py."""

import zlib
from typing import Any

import numpy as np

from robot_io.emulation import SerialEmulator


class LineEmulator(SerialEmulator):
    """Sends the simulated wrench, with a little noise, 100 times a second."""

    baud = 115200
    _due = 0

    def receive(self, data: bytes) -> None:
        """It takes no commands."""

    def tick(self, now: int) -> int:
        if now >= self._due:
            self._due = now + 10_000_000
            truth: Any = self.world.read(self.devices[0])
            values = np.random.normal([*truth.force, *truth.torque * 1000], 0.001)
            text = b" ".join(b"%.3f" % value for value in values)
            self.send(b"%s*%08x\n" % (text, zlib.crc32(text)))
        return self._due

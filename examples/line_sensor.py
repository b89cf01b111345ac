"""A force sensor that sends lines: six numbers, in N and N mm, then `*` and their CRC-32."""

import zlib
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robot_io.hal import SECOND, Device, DeviceError, Driver, Report, Wrench
from robot_io_drivers.serial_link import SerialLink


class LineSensor(Driver):
    """Gives the newest line whose checksum is right."""

    kinds = ("force_torque",)
    addresses = ("port",)
    emulator = "line_emulator:LineEmulator"

    class Options(BaseModel):
        port: Path | None = None
        baud: int = 115200

    def open(self) -> None:
        (options,) = self.connection.options.values()
        self._link = SerialLink(options.port, options.baud)  # it reconnects by itself
        self._unfinished = b""
        self._received_at = 0
        self._bad_lines = 0

    def read(self, device: Device, now: int) -> list[Wrench]:
        received = self._unfinished[-200:] + self._link.read()
        *lines, self._unfinished = received.split(b"\n")
        newest = b""
        for line in lines:
            text, _, checksum = line.rpartition(b"*")
            if text and checksum == b"%08x" % zlib.crc32(text):
                newest = text
            else:
                self._bad_lines += 1
        if newest:
            self._received_at = now
            values = np.array(newest.split(), float)
            return [Wrench(stamp=now, force=values[:3], torque=values[3:] / 1000)]
        if now - self._received_at > SECOND // 10:
            raise DeviceError(f"nothing comes from {self._link.port}. Check the sensor's power")
        return []

    def report(self, device: Device) -> Report:
        return Report(lost={"bad_lines": self._bad_lines})

    def close(self) -> None:
        self._link.close()

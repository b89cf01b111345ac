"""A force sensor that sends lines: six numbers, in N and N mm, then `*` and their CRC-32."""

import zlib
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robot_io.hal import Device, DeviceError, Driver, Report, Wrench
from robot_io_drivers.serial_link import SerialLink


class LineSensor(Driver):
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
        self._heard = 0
        self._bad = 0

    def read(self, device: Device, now: int) -> list[Wrench]:
        *lines, self._unfinished = (self._unfinished[-200:] + self._link.read()).split(b"\n")
        parts = [line.rpartition(b"*") for line in lines]
        sound = [text for text, _, check in parts if check == b"%08x" % zlib.crc32(text) and text]
        self._bad += len(lines) - len(sound)
        if sound:
            self._heard = now
            values = np.array(sound[-1].split(), float)
            return [Wrench(stamp=now, force=values[:3], torque=values[3:] / 1000)]
        if now - self._heard > 100_000_000:
            raise DeviceError(f"nothing comes from {self._link.port}. Check the sensor's power")
        return []

    def report(self, device: Device) -> Report:
        return Report(lost={"bad_lines": self._bad})

    def close(self) -> None:
        self._link.close()

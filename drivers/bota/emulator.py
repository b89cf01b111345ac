"""A Bota sensor on a pty. It streams from power-on, until it is told to be configured."""

import re
import struct
from collections.abc import Mapping
from typing import Any, ClassVar

from robot_io.emulation import SerialEmulator
from robot_io.hal import clock
from robot_io_drivers.common.force_gauges import Gauges
from robot_io_drivers.common.framing import crc16

_SINC_STEP = 19_531.25  # nanoseconds of a frame, for each unit of the filter's length
_OVER_RANGE = 1 << 1
_INVALID = 1 << 2
_RAW = 1 << 3
_x25 = crc16(0x8408, 0xFFFF)
_COMMAND = re.compile(rb"C|R|c,\d,(\d),\d,\d|f,([1-9]\d{1,3}),\d,\d,\d")


class BotaEmulator(SerialEmulator):
    """A sensor of the first serial generation."""

    baud = 460_800
    faults_known: ClassVar[Mapping[str, str]] = {
        **SerialEmulator.faults_known,
        "error": "It marks its readings as invalid.",
    }

    def open(self) -> dict[str, Any]:
        self._gauges = Gauges(self.world, self.devices[0], 500, 15)
        self._power_on()
        return super().open()

    def _power_on(self) -> None:
        self._text = b""
        self._is_running = True
        self._is_calibrated = True
        self._sinc = 512
        self._start = clock.now()
        self._due = self._start

    def receive(self, data: bytes) -> None:
        self._text = self._text[-32:] + data
        while match := _COMMAND.search(self._text):
            command = match[0]
            self._text = self._text[match.end() :]
            if self._is_running and command != b"C":
                continue
            self._is_running = command == b"R"
            if match[1]:
                self._is_calibrated = match[1] == b"1"
            if match[2]:
                self._sinc = int(match[2])
            self.send(b"r,0," + command[:1] + b",0\n")

    def tick(self, now: int) -> int:
        if "unplug" in self.faults:
            self._power_on()
        if not self._is_running:
            self._due = now
            return clock.NEVER
        # Its clock keeps to the grid, however late this process is run.
        self._due = max(self._due, now - clock.SECOND // 2)
        frames = []
        while now >= self._due:
            frames.append(self._frame((self._due - self._start) // 1000 % 2**32))
            self._due += round(self._sinc * _SINC_STEP)
        if frames:
            self.send(*frames)
        return self._due

    def _frame(self, microseconds: int) -> bytes:
        values, saturated = self._gauges.measure()
        status = 0
        if saturated:
            status |= _OVER_RANGE
        if "error" in self.faults:
            status |= _INVALID
        if not self._is_calibrated:
            status |= _RAW
        body = struct.pack("<H6fLf", status, *values, microseconds, 30)
        return b"\xaa" + body + _x25(body)

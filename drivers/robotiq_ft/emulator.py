"""An FT 300 on a pty: a Modbus device, until it is told to stream."""

import struct
from typing import Any

from robot_io.emulation import SerialEmulator
from robot_io.hal import clock
from robot_io_drivers.common import modbus
from robot_io_drivers.common.force_gauges import Gauges

_WRENCH_REGISTERS = range(180, 186)
_COUNTS = (100, 100, 100, 1000, 1000, 1000)
_IDENTITY_REGISTERS = {500: b"FT", 501: b"S\x01", 502: b"\x02\x03", 510: b"FT", 511: b"S\0"}
_IDENTITY_REGISTERS |= {
    512: b"\x04\xd2",
    513: b"\0\0",
}  # firmware FTS-1.2.3, and serial number FTS-1234


class RobotiqFtEmulator(SerialEmulator):
    """While it streams, it ignores all but the bytes that stop the stream."""

    baud = 19_200

    def open(self) -> dict[str, Any]:
        self._gauges = Gauges(self.world, self.devices[0], 327.67, 32.767)
        self._server = modbus.Server(9, self._read, self._write)
        self._due = clock.NEVER
        return super().open()

    def receive(self, data: bytes) -> None:
        if self._due == clock.NEVER:
            self.send(*self._server.replies(data))
        elif b"\xff" in data:
            self._due = clock.NEVER

    def tick(self, now: int) -> int:
        if "unplug" in self.faults:
            self._due = clock.NEVER
        if now >= self._due:
            self._due = max(self._due + clock.SECOND // 100, now)
            self.send(modbus.sealed(struct.pack("<2B6h", 0x20, 0x4E, *self._counts())))
        return self._due

    def _counts(self) -> list[int]:
        return [round(value) for value in self._gauges.measure()[0] * _COUNTS]

    def _read(self, address: int, count: int) -> bytes:
        wrench = (struct.pack(">h", value) for value in self._counts())
        registers = _IDENTITY_REGISTERS | dict(zip(_WRENCH_REGISTERS, wrench, strict=True))
        return b"".join(registers[address + i] for i in range(count))

    def _write(self, address: int, data: bytes) -> None:
        if (address, int.from_bytes(data, "big")) != (410, 0x0200):
            raise LookupError
        self._due = clock.now()

"""A serial line on a pty, which takes as long as its baud rate says."""

import contextlib
import fcntl
import os
import random
import select
import struct
import tty
from abc import abstractmethod
from pathlib import Path
from typing import Any

from robot_io.emulation.emulator import Emulator
from robot_io.timing import clock

_BITS = 10  # 8N1
_IDLE = clock.SECOND // 50
_TCGETS2 = 0x802C542A
_TERMIOS2 = struct.Struct("4I20s2I")


class SerialEmulator(Emulator):
    """The base of serial emulators, with the four common faults. `port` is a link to a pty."""

    baud: int
    """The device's baud rate. At any other, nothing passes in either direction."""

    @abstractmethod
    def receive(self, data: bytes) -> None:
        """Takes what the host sent, in pieces of any size, and answers with `send`."""

    def tick(self, now: int) -> int:
        """Does what needs no request, such as streaming. Returns when it is next due."""
        return clock.NEVER

    def port_of(self, first_device: str) -> Path:
        """The link to the pty of the serial emulator whose first device has this name."""
        return self.folder / f"{first_device}.tty"

    def open(self) -> dict[str, Any]:
        self._link = self.port_of(self.devices[0].name)
        self._ends: tuple[int, ...] = ()
        self._busy_until = 0
        self._messages = 0
        self._random = random.Random(0)
        self._plug()
        return {"port": str(self._link)}

    def step(self) -> None:
        if "unplug" in self.faults:
            self.close()
        elif not self._ends:
            self._plug()
        due = self.tick(clock.now())
        wait = min(max(due - clock.now(), 0), _IDLE) / clock.SECOND
        if select.select(self._ends[:1], [], [], wait)[0]:
            with contextlib.suppress(BlockingIOError):  # the host flushed it
                data = os.read(self._ends[0], 4096)
                self._occupy(len(data), 0)
                if self._connected():
                    self.receive(data)

    def send(self, *messages: bytes, delay: float = 0.0) -> None:
        """Returns when the host has them. `delay` is seconds of silence before each."""
        data = b"".join(map(self._corrupt_or_drop, messages))
        self._occupy(len(data), delay * len(messages))
        clock.sleep((self._busy_until - clock.now()) / clock.SECOND)
        if self._connected():
            with contextlib.suppress(BlockingIOError):  # nobody is reading
                os.write(self._ends[0], data)

    def accepts_baud(self, baud: int) -> bool:
        """Whether the device works at the host's baud rate."""
        return baud == self.baud

    @property
    def host_baud(self) -> int:
        return _TERMIOS2.unpack(fcntl.ioctl(self._ends[1], _TCGETS2, bytes(_TERMIOS2.size)))[-1]

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def _plug(self) -> None:
        self._ends = os.openpty()  # with the far end open too, this one outlasts its clients
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(os.ttyname(self._ends[1]))

    def _connected(self) -> bool:
        return (
            bool(self._ends) and "silence" not in self.faults and self.accepts_baud(self.host_baud)
        )

    def _occupy(self, size: int, delay: float) -> None:
        duration = clock.nanoseconds(size * _BITS / self.baud + delay)
        self._busy_until = max(self._busy_until, clock.now()) + duration

    def _corrupt_or_drop(self, message: bytes) -> bytes:
        self._messages += 1
        if self.faults.strikes("drop", self._messages, 200):
            return b""
        if not self.faults.strikes("garbage", self._messages, 1):
            return message
        damaged = bytearray(message)
        damaged[self._random.randrange(len(message))] ^= self._random.randrange(1, 256)
        return self._random.randbytes(self._random.randrange(4)) + damaged

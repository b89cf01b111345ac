"""The far end of python-can's virtual bus, which reaches no further than one process."""

import random
import secrets
from abc import abstractmethod
from typing import Any

from robot_io.emulation import Emulator
from robot_io.hal import clock, require

require("can", "python-can", "An emulated CAN arm")
import can  # noqa: E402

_IDLE = clock.SECOND // 50


class _Frame(can.Message):
    """The virtual bus copies a frame deeply for each reader, which is slow. None alters it."""

    def __deepcopy__(self, memo: dict[int, Any] | None) -> can.Message:
        return self.__copy__()


class CanEmulator(Emulator):
    """The base of CAN emulators, with the four common faults.

    A CAN controller checks each frame's CRC, so garbage reaches a host only as error frames, or
    as frames of the wrong length or kind.
    """

    in_process = True

    @abstractmethod
    def receive(self, frames: list[tuple[int, bytes]], now: int) -> int:
        """Takes what the host sent, which may be nothing. Returns when it is next due."""

    def open(self) -> dict[str, Any]:
        channel = f"emu{secrets.token_hex(6)}"
        self._bus = can.Bus(channel, "virtual", ignore_config=True)
        self._random = random.Random(0)
        self._due = 0
        self._messages = 0
        return {"channel": channel}

    def step(self) -> None:
        frames = []
        wait = min(max(self._due - clock.now(), 0), _IDLE) / clock.SECOND
        message = self._bus.recv(wait)
        while message is not None:
            frames.append((message.arbitration_id, bytes(message.data)))
            message = self._bus.recv(0)
        self._due = self.receive(frames if self._connected() else [], clock.now())

    def send(self, identifier: int, data: bytes) -> None:
        self._messages += 1
        if not self._connected() or self.faults.strikes("drop", self._messages, 200):
            return
        message = _Frame(arbitration_id=identifier, data=data, is_extended_id=False)
        if self.faults.strikes("garbage", self._messages, 1):
            damage = self._random.choice(("is_error_frame", "is_extended_id", "cut"))
            message.dlc = self._random.randrange(8) if damage == "cut" else 8
            message.data = bytearray(self._random.randbytes(message.dlc))
            if damage != "cut":
                setattr(message, damage, True)
        self._bus.send(message)

    def close(self) -> None:
        self._bus.shutdown()

    def _connected(self) -> bool:
        return "silence" not in self.faults and "unplug" not in self.faults

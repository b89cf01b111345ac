"""A pedal's key events, as Linux's event interface gives them."""

import struct
from typing import Any

from robot_io.hal import Joy
from robot_io_drivers.common.input_emulator import InputEmulator

_EVENT = struct.Struct("llHHi")


class PedalEmulator(InputEmulator):
    """A key that is down when it is opened makes no event; only EVIOCGKEY tells of it."""

    foreign = _EVENT.pack(0, 0, 0x04, 48, 1)  # of the type EV_MSC, with a key's code

    def ioctl(self, request: int) -> bytes:
        group, number = divmod(request & 0xFFFF, 0x100)
        if group != ord("E") or number not in (0x18, 0x90):
            return super().ioctl(request)
        joy: Any = self._before
        keys = zip(self.options[self.devices[0].name].keys, joy.buttons, strict=False)
        return sum(down << key for key, down in keys).to_bytes(96, "little")

    def attribute(self, name: str) -> str:
        return "PCsensor FootSwitch Keyboard" if name == "name" else ""

    def encode(self, joy: Joy, before: Joy | None) -> bytes:
        keys = self.options[self.devices[0].name].keys
        were = (before or joy).buttons
        return b"".join(
            _EVENT.pack(0, 0, 0x01, key, down) + _EVENT.pack(0, 0, 0, 0, 0)
            for key, down, was in zip(keys, joy.buttons, were, strict=False)
            if down != was
        )

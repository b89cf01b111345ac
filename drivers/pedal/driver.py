"""A USB foot pedal that acts as a keyboard, through Linux's event interface."""

import struct
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from robot_io_drivers.common.input_file import InputFile

_EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
_KEY = 0x01
EVIOCGRAB = 0x40044590
EVIOCGKEY = 0x80604518
_OVERRUN = 0x00, 0x03  # EV_SYN, SYN_DROPPED
_A = 30
_B = 48
_C = 46


class PedalOptions(BaseModel):
    """The `hardware` keys of a pedal."""

    port: Path
    """Its name under `/dev/input/by-id/`."""
    keys: Annotated[list[Annotated[int, Field(ge=1, le=767)]], Field(min_length=1)] = [_B, _A, _C]
    """Each button's key code, as `evtest` shows it. Pedals often come set to a, b and c."""


class PedalDriver(InputFile):
    """Gives each of the pedal's keys as a button."""

    Options = PedalOptions
    noun = "pedal"
    event_size = _EVENT.size
    emulator = "robot_io_drivers.pedal.emulator:PedalEmulator"

    def begin(self) -> None:
        self.axes: list[float] = []
        self.buttons = [False] * max(len(self.options.keys), 3)
        self.ask(EVIOCGRAB, 1)  # or its letters would be typed too, and jog the arm
        self._needs_key_state = True  # the kernel sends no event for a key that is already down

    def parse(self, data: bytes, now: int) -> None:
        kind, code, value = _EVENT.unpack(data)[2:]
        if kind == _KEY and code in self.options.keys:
            self.press(self.options.keys.index(code), value != 0)
        elif (kind, code) == _OVERRUN:
            self.buttons = [False] * len(self.buttons)
            self._needs_key_state = True

    def caught_up(self) -> None:
        if not self._needs_key_state:
            return
        state = self.ask(EVIOCGKEY)
        if state:
            down = int.from_bytes(state, "little")
            for button, key in enumerate(self.options.keys):
                self.press(button, bool(down >> key & 1))
        self._needs_key_state = False

"""A gamepad, as Linux's joystick interface shows it: its whole state at first, then changes."""

import errno
import struct
from collections.abc import Mapping
from typing import ClassVar

from robot_io.hal import Joy
from robot_io_drivers.common.input_emulator import InputEmulator
from robot_io_drivers.gamepad.emulated_pads import PADS, Pad

_EVENT = struct.Struct("=IhBB")
_BUTTON = 0x01
_AXIS = 0x02
_AT_OPENING = 0x80
_AXES = ("left_x", "left_y", "lt", "right_x", "right_y", "rt", "cross_x", "cross_y")
_BUTTONS = ("a", "b", "x", "y", "lb", "rb", "back", "start")


class GamepadEmulator(InputEmulator):
    """A wired Xbox pad, until another is plugged in."""

    foreign = _EVENT.pack(0, 32767, 0x04, 0) + _EVENT.pack(0, 32767, 0x02, 63)
    faults_known: ClassVar[Mapping[str, str]] = {
        **InputEmulator.faults_known,
        "swap": "Another pad takes its place: VALUE 1 (default) is an Xbox pad over Bluetooth, "
        "and 2 a DualSense.",
    }
    pad = PADS[0]

    def step(self) -> None:
        number = round(self.faults.value("swap", 1)) % len(PADS)
        if self.faults.take("swap"):
            self.close()
            self.pad = PADS[number]
        super().step()

    def encode(self, joy: Joy, before: Joy | None) -> bytes:
        changes = self._events(joy)
        flag = _AT_OPENING
        if before is not None:
            already_sent = self._events(before)
            changes = [event for event in changes if event not in already_sent]
            flag = 0
        return b"".join(_EVENT.pack(0, value, kind | flag, n) for value, kind, n in changes)

    def ioctl(self, request: int) -> bytes:
        return answer(self.pad, request)

    def attribute(self, name: str) -> str:
        return {"name": self.pad.name, "id/vendor": self.pad.vendor}.get(name, "")

    def _events(self, joy: Joy) -> list[tuple[int, int, int]]:
        controls = dict(zip(_AXES, joy.axes, strict=False))
        return events(self.pad, controls | dict(zip(_BUTTONS, joy.buttons, strict=False)))


def events(pad: Pad, controls: Mapping[str, float]) -> list[tuple[int, int, int]]:
    """Each control's value, type and number. The kernel counts right and back as positive."""
    across = controls.get("cross_x", 0)
    along = controls.get("cross_y", 0)
    cross = {"left": across > 0, "right": across < 0, "up": along > 0, "down": along < 0}
    state = {"lt": 1, "rt": 1, **cross, **controls}
    keys = [int(state.get(pad.keys[code], 0)) for code in sorted(pad.keys)]
    axes = [round(-32767 * state.get(pad.axes[code], 0)) for code in sorted(pad.axes)]
    key_events = [(down, _BUTTON, number) for number, down in enumerate(keys)]
    axis_events = [(value, _AXIS, number) for number, value in enumerate(axes)]
    return key_events + axis_events


def answer(pad: Pad, request: int) -> bytes:
    """joydev's answer to an ioctl."""
    answers = {
        0x11: bytes([len(pad.axes)]),
        0x12: bytes([len(pad.keys)]),
        0x32: bytes(sorted(pad.axes)),
        0x34: struct.pack(f"={len(pad.keys)}H", *sorted(pad.keys)),
    }
    if request >> 8 & 0xFF != ord("j") or request & 0xFF not in answers:
        raise OSError(errno.EINVAL, "Invalid argument")
    return answers[request & 0xFF].ljust(request >> 16 & 0x3FFF, b"\0")

"""A gamepad, through Linux's joystick interface, which scales every axis alike."""

import struct
from pathlib import Path

from pydantic import BaseModel

from robot_io.hal import DeviceError
from robot_io_drivers.common.input_file import InputFile
from robot_io_drivers.gamepad import mapping

AXES = 16
BUTTONS = 32
_EVENT = struct.Struct("=IhBB")  # milliseconds, value, type, number
_BUTTON = 0x01
_AXIS = 0x02
_AT_OPENING = 0x80
JSIOCGAXES = 0x80016A11
JSIOCGBUTTONS = 0x80016A12
JSIOCGAXMAP = 0x80406A32
JSIOCGBTNMAP = 0x84006A34


class GamepadOptions(BaseModel):
    """The `hardware` keys of a gamepad."""

    port: Path | None = None
    """Such as `/dev/input/js0`. Default: the only one."""


class GamepadDriver(InputFile):
    """Every pad is numbered as a wired Xbox pad is. As in ROS's Joy, left and forward are positive.

    A number that the station writes is the kernel's own, as `jstest` shows it.
    """

    Options = GamepadOptions
    noun = "gamepad"
    event_size = _EVENT.size
    emulator = "robot_io_drivers.gamepad.emulator:GamepadEmulator"

    def find(self) -> list[Path]:
        named = Path("/dev/input/by-id").glob("*-joystick")
        stable = {path.resolve(): path for path in named}  # Bluetooth gives no such name
        return [stable.get(path, path) for path in sorted(Path("/dev/input").glob("js*"))]

    def begin(self) -> None:
        device = self.connection.devices[0]
        found = self._mapping_by_codes()
        if found is None and not (device.numbered_axes or device.numbered_buttons):
            raise DeviceError(
                f"{self._path} does not say which of its controls is which. Switch it to its X "
                "mode, or give `axes` and `buttons` by the numbers that `jstest` shows"
            )
        self._mapping = found or mapping.as_numbered(AXES, BUTTONS)
        mapping.pin(self._mapping.axes, [n for n in device.numbered_axes if n < AXES])
        mapping.pin(self._mapping.buttons, device.numbered_buttons)
        self.axes = [0.0] * AXES
        self.buttons = [False] * BUTTONS
        for axis, value in mapping.REST.items():
            if axis not in self._mapping.axes:
                self.axes[axis] = value

    def parse(self, data: bytes, now: int) -> None:
        _, value, kind, number = _EVENT.unpack(data)
        if kind & ~_AT_OPENING == _AXIS:
            for ours, theirs in self._mapping.axes.items():
                if theirs == number:
                    self.axes[ours] = min(-value / 32767, 1.0)
        elif kind & ~_AT_OPENING == _BUTTON:
            for ours, theirs in self._mapping.buttons.items():
                if theirs == number:
                    self.press(ours, value != 0)
            if number in self._mapping.pushes:
                axis, pushed = self._mapping.pushes[number]
                self._push(axis, pushed, value != 0)

    def _push(self, axis: int, value: float, down: bool) -> None:
        if axis in self._mapping.axes:  # the station has given that number another meaning
            return
        if down:
            self.axes[axis] = value
        elif self.axes[axis] == value:
            self.axes[axis] = mapping.REST.get(axis, 0.0)

    def _mapping_by_codes(self) -> mapping.Mapping | None:
        axis_codes = self.ask(JSIOCGAXMAP)
        if axis_codes is None:
            return mapping.as_numbered(AXES, BUTTONS)
        axis_count = (self.ask(JSIOCGAXES) or b"\0")[0]
        key_count = (self.ask(JSIOCGBUTTONS) or b"\0")[0]
        key_codes = struct.unpack_from(f"={key_count}H", self.ask(JSIOCGBTNMAP) or b"")
        vendor = int(self.attribute("id/vendor") or "0", 16)
        return mapping.by_codes(vendor, list(axis_codes[:axis_count]), key_codes)

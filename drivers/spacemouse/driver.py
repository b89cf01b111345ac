"""A SpaceMouse, through Linux's raw HID interface."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from robot_io.hal import Device, DeviceError, Identity, Joy
from robot_io_drivers.common.input_file import InputFile

FULL_SCALE = 350
BUTTONS = 32
SILENCE = 150_000_000
"""Nanoseconds. A cap that is off its centre reports all the time, unless its radio link is lost."""
_TRANSLATION = 1
_ROTATION = 2
_BUTTONS = 3
_IDS = re.compile(r"HID_ID=\w+:0000(256F:|046D:0000C6)")
UDEV_RULE = 'KERNEL=="hidraw*", KERNELS=="*:256F:*|*:046D:C6*", MODE="0660", GROUP="input"'
"""Matches the HID device's name, which Bluetooth has too. It leaves Logitech's keyboards out."""
_MULTI_AXIS = bytes([0x05, 0x01, 0x09, 0x08])  # how its report descriptor names its usage


class SpacemouseOptions(BaseModel):
    """The `hardware` keys of a SpaceMouse."""

    port: Path | None = None
    """Such as `/dev/hidraw2`. Default: the only one."""


class SpacemouseDriver(InputFile):
    """Gives six axes: forward, left, up, and the rotations about those."""

    Options = SpacemouseOptions
    noun = "SpaceMouse"
    event_size = 0
    emulator = "robot_io_drivers.spacemouse.emulator:SpacemouseEmulator"
    subsystem = "hidraw"
    advice = f"Add yourself to the group `input`, and add the udev rule {UDEV_RULE}"

    def find(self) -> list[Path]:
        return [
            Path("/dev", entry.name)
            for entry in sorted(Path("/sys/class/hidraw").glob("hidraw*"))
            if _IDS.search((entry / "device/uevent").read_text(errors="replace"))
            and _MULTI_AXIS in (entry / "device/report_descriptor").read_bytes()
        ]

    def begin(self) -> None:
        self.axes = [0.0] * 6
        self.buttons = [False] * BUTTONS
        self._received_at = 0
        usage = Path("/sys/class/hidraw", self._path.resolve().name, "device/report_descriptor")
        if usage.exists() and _MULTI_AXIS not in usage.read_bytes():
            raise DeviceError(f"{self._path} is another kind of device. Correct `port`")

    def parse(self, data: bytes, now: int) -> None:
        report = data[0]
        body = data[1:]
        if report == _BUTTONS:
            for button in range(BUTTONS):
                self.press(button, bool(int.from_bytes(body[:4], "little") >> button & 1))
        elif report == _ROTATION:
            self._set(3, body, now)
        elif report == _TRANSLATION:
            self._set(0, body, now)
            self._set(3, body[6:], now)  # newer models send all six at once

    def read(self, device: Device, now: int) -> Sequence[Joy]:
        samples = super().read(device, now)
        if any(self.axes) and now - self._received_at > SILENCE:
            raise DeviceError("the SpaceMouse fell silent while pushed. Check its battery or cable")
        return samples

    def identify(self, device: Device) -> Sequence[Identity]:
        lines = (line.partition("=") for line in self.attribute("uevent").splitlines())
        fields = {key: value for key, _, value in lines}
        return [Identity(model=fields.get("HID_NAME", ""), serial=fields.get("HID_UNIQ", ""))]

    def _set(self, first: int, body: bytes, now: int) -> None:
        if len(body) >= 6:
            right, back, down = struct.unpack_from("<3h", body)
            values = (max(min(-value / FULL_SCALE, 1), -1) for value in (back, right, down))
            self.axes[first : first + 3] = values
            self._received_at = now

"""What the hand-held inputs share: a device file of the kernel's, read without waiting."""

import errno
import fcntl
import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from robot_io.hal import Device, DeviceError, Driver, Identity, Joy

_MAX_READS = 256


class InputFile(Driver):
    """The base of inputs' drivers. Each read gives the present state, and a press that has ended
    since the last read still shows once."""

    kinds = ("input",)
    noiseless = True
    noun: ClassVar[str]
    """What messages call the device."""
    advice: ClassVar[str] = "Add yourself to the group `input`"
    """What to do if the file may not be read."""
    subsystem: ClassVar[str] = "input"
    event_size: ClassVar[int]
    """In bytes; or zero, where each read gives one report."""
    axes: list[float]
    buttons: list[bool]
    _pressed: set[int]
    _unparsed: bytes

    def open(self) -> None:
        if len(self.connection.devices) > 1:
            raise DeviceError(f"a {self.noun} is one device, and shares its connection with none")
        self.options = self.connection.options[self.connection.devices[0].name]
        self._file: int | None = None
        self._connect()

    def find(self) -> list[Path]:
        """The device files of all such devices that are plugged in."""
        return []

    @abstractmethod
    def begin(self) -> None:
        """Sets `axes` and `buttons` to their rest, or refuses the device."""

    @abstractmethod
    def parse(self, data: bytes, now: int) -> None: ...

    def caught_up(self) -> None:
        """Called when every event so far has been parsed."""

    def ask(self, request: int, argument: int | None = None) -> bytes | None:
        """An ioctl's answer. None from a pipe, which only passes events on."""
        try:
            if self.connection.emulator:
                return self.connection.emulator.ioctl(request)
            if self._file is None or self._path.is_fifo():
                return None
            answer = bytearray(request >> 16 & 0x3FFF)
            fcntl.ioctl(self._file, request, answer if argument is None else argument)
            return bytes(answer)
        except OSError as error:
            if error.errno == errno.EBUSY:
                raise DeviceError(f"another program has the {self.noun}. End that one") from None
            raise DeviceError(
                f"{self._path} does not answer as a {self.noun}: {error.strerror}. Correct `port`"
            ) from None

    def attribute(self, name: str) -> str:
        """What sysfs says of the device, or nothing."""
        if self.connection.emulator:
            return self.connection.emulator.attribute(name)
        file = Path("/sys/class", self.subsystem, self._path.resolve().name, "device", name)
        try:
            return file.read_text(errors="replace").strip()
        except OSError:
            return ""

    def identify(self, device: Device) -> Sequence[Identity]:
        return [Identity(model=self.attribute("name"), serial=self.attribute("uniq"))]

    def press(self, button: int, down: bool) -> None:
        if button < len(self.buttons):
            self.buttons[button] = down
            if down:
                self._pressed.add(button)

    def read(self, device: Device, now: int) -> Sequence[Joy]:
        file = self._connect() if self._file is None else self._file
        try:
            for _ in range(_MAX_READS):
                data = os.read(file, 64 * self.event_size or 64)
                if not data:
                    raise OSError(errno.ENODEV, "")
                size = self.event_size or len(data)
                data = self._unparsed + data
                whole = len(data) - len(data) % size
                self._unparsed = data[whole:]
                for start in range(0, whole, size):
                    self.parse(data[start : start + size], now)
        except BlockingIOError:
            self.caught_up()
        except OSError:
            self.close()
            raise DeviceError(f"the {self.noun} on {self._path} is gone. Plug it in") from None
        pressed = self._pressed
        self._pressed = set()
        buttons = tuple(int(down or n in pressed) for n, down in enumerate(self.buttons))
        return [Joy(stamp=now, axes=np.array(self.axes, float), buttons=buttons)]

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self._file = None

    def _connect(self) -> int:
        self._pressed = set()
        self._unparsed = b""
        # Found anew each time, since the kernel gives a free number to the next device.
        self._path = self.options.port or self._only(self.find())
        try:
            self._file = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:
            raise DeviceError(f"{self._path} may not be read. {self.advice}") from None
        except OSError as error:
            problem = f"there is no {self.noun} on {self._path}: {error.strerror}"
            raise DeviceError(f"{problem}. Plug it in, or correct `port`") from None
        try:
            self.begin()
        except DeviceError:
            self.close()
            raise
        return self._file

    def _only(self, found: list[Path]) -> Path:
        if not found:
            raise DeviceError(f"no {self.noun} is plugged in. Name one with `port`")
        if len(found) > 1:
            paths = ", ".join(map(str, found))
            raise DeviceError(f"{len(found)} are plugged in: {paths}. Name one with `port`")
        return found[0]

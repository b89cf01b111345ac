"""What the inputs' emulators share: a pipe in place of the kernel's device file."""

import contextlib
import errno
import os
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from robot_io.emulation import Emulator
from robot_io.hal import Joy, clock

_PERIOD = 0.008  # seconds between two polls of a USB device


class InputEmulator(Emulator):
    """The base of inputs' emulators. A report has the whole state, so it replaces a lost one."""

    in_process = True
    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "garbage": "One report in VALUE (default 1) is of a kind that means nothing here.",
    }
    foreign: ClassVar[bytes]
    """A report for the `garbage` fault. USB lets no damaged report through."""

    @abstractmethod
    def encode(self, joy: Joy, before: Joy | None) -> bytes:
        """The kernel's bytes for a state. `before` is the last state sent since plugging in."""

    def ioctl(self, request: int) -> bytes:
        """The kernel's answer, which a pipe can't give."""
        raise OSError(errno.ENOTTY, "Inappropriate ioctl for device")

    def attribute(self, name: str) -> str:
        """The text of one of the device's files in sysfs."""
        return ""

    def open(self) -> dict[str, Any]:
        self._path = self.folder / f"{self.devices[0].name}.input"
        self._reports = 0
        self._pipe: int | None = None
        self._plug()
        return {"port": str(self._path)}

    def step(self) -> None:
        clock.sleep(_PERIOD)
        self._reports += 1
        if "unplug" in self.faults:
            self.close()
        elif self._pipe is None:
            self._plug()
        elif "silence" not in self.faults and not self.faults.strikes("drop", self._reports, 200):
            is_garbage = self.faults.strikes("garbage", self._reports, 1)
            self._report(self._pipe, self.foreign if is_garbage else b"")

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._pipe is not None:
            os.close(self._pipe)
        self._pipe = None

    def _plug(self) -> None:
        new = self._path.with_suffix(".new")
        os.mkfifo(new)
        self._pipe = os.open(new, os.O_RDWR | os.O_NONBLOCK)
        self._before: Joy | None = None
        self._report(self._pipe, b"")
        new.replace(self._path)

    def _report(self, pipe: int, extra: bytes) -> None:
        joy: Any = self.world.read(self.devices[0])
        with contextlib.suppress(BlockingIOError):  # nobody is reading
            os.write(pipe, self.encode(joy, self._before) + extra)
            self._before = joy

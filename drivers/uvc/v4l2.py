"""The parts of Video4Linux that FFmpeg does not offer: stable names, and controls."""

import contextlib
import errno
import fcntl
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robot_io.hal import DeviceError

# From linux/videodev2.h and linux/v4l2-controls.h.
_QUERYCAP = 0x80685600
_CAPABILITY = struct.Struct("16x32s56x")
_ENUM_FMT = 0xC0405602
_FORMAT = struct.Struct("II36x4s16x")
_QUERYCTRL = 0xC0445624
_RANGE = struct.Struct("I36xii20x")
_S_CTRL = 0xC008561C
_CONTROL = struct.Struct("Ii")
_VIDEO_CAPTURE = 1
_FORMATS = {b"MJPG": "mjpeg", b"JPEG": "mjpeg", b"YUYV": "yuyv422"}
_EXPOSURE_MAY_SLOW_THE_RATE = 0x9A0903
_LOCKS = {  # the control, its unit, and the control and value that end its automatic mode
    "exposure": (0x9A0902, 1e-4, (0x9A0901, 1)),
    "gain": (0x980913, 1, None),
    "white_balance": (0x98091A, 1, (0x98090C, 0)),
    "focus": (0x9A090A, 1, (0x9A090C, 0)),
}
LOCKABLE = tuple(_LOCKS)
_ADVICE = {
    errno.ENOENT: "is not there. Plug it in; `robot-io scan` lists the cameras",
    errno.ENODEV: "has been unplugged. Check its cable",
    errno.EACCES: "may not be opened by this user. "
    "Run: sudo usermod -aG video $USER, and log in again",
    errno.EBUSY: "is in use by another program. Close that",
    errno.ENOSPC: "does not fit on its USB bus. Use `format: mjpeg`, a smaller size or another bus",
    errno.ENOTTY: "is not a camera. `robot-io scan` lists the cameras",
}


def stable_path(port: Path) -> Path:
    """The name of the USB socket that a /dev/videoN is in. A link is the user's own choice."""
    if not port.is_symlink():
        for link in sorted(port.parent.glob("v4l/by-path/*")):
            if link.resolve() == port.resolve():
                return link
    return port


def describe(port: Path) -> tuple[str, list[str]]:
    """Its name, and which of our formats it offers. A camera's node for metadata offers none."""
    codes: list[bytes] = []
    with _opened(port) as descriptor:
        (name,) = _CAPABILITY.unpack(fcntl.ioctl(descriptor, _QUERYCAP, bytes(_CAPABILITY.size)))
        with contextlib.suppress(OSError):  # which is how the list ends
            for index in range(100):
                request = _FORMAT.pack(index, _VIDEO_CAPTURE, b"")
                codes.append(_FORMAT.unpack(fcntl.ioctl(descriptor, _ENUM_FMT, request))[-1])
    formats = dict.fromkeys(ours for code, ours in _FORMATS.items() if code in codes)
    return name.partition(b"\0")[0].decode(errors="replace"), list(formats)


def usb_attribute(port: Path, name: str) -> str:
    """What sysfs says of its USB device, or nothing."""
    interface = Path("/sys/class/video4linux", port.resolve().name, "device").resolve()
    try:
        return (interface.parent / name).read_text(errors="replace").strip()
    except OSError:
        return ""


def explain(error: Any) -> str:
    """The words to put after the camera's name, for an OSError or an error of FFmpeg's."""
    return _ADVICE.get(error.errno or 0, f"failed: {error.strerror}. Replug it")


def lock_controls(port: Path, values: dict[str, float]) -> None:
    """The other controls stay as they are, except that dim light may not lower the rate."""
    with _opened(port) as descriptor:
        with contextlib.suppress(OSError):
            fcntl.ioctl(descriptor, _S_CTRL, _CONTROL.pack(_EXPOSURE_MAY_SLOW_THE_RATE, 0))
        for name, value in values.items():
            try:
                _lock(descriptor, name, value)
            except ValueError as error:
                raise DeviceError(f"{port} takes {error}") from None
            except OSError as error:
                why = "it has no such control" if error.errno == errno.EINVAL else error.strerror
                raise DeviceError(f"{port} can't lock `{name}`: {why}. Remove that key") from None


def _lock(descriptor: int, name: str, value: float) -> None:
    control, unit, manual = _LOCKS[name]
    _, low, high = _RANGE.unpack(fcntl.ioctl(descriptor, _QUERYCTRL, _RANGE.pack(control, 0, 0)))
    if not low <= round(value / unit) <= high:  # the kernel would clamp it without a word
        raise ValueError(f"`{name}` from {low * unit:g} to {high * unit:g}, not {value:g}")
    if manual:
        try:
            fcntl.ioctl(descriptor, _S_CTRL, _CONTROL.pack(*manual))
        except OSError as error:
            if error.errno != errno.EINVAL:  # which means that it has no automatic mode
                raise
    fcntl.ioctl(descriptor, _S_CTRL, _CONTROL.pack(control, round(value / unit)))


@contextlib.contextmanager
def _opened(port: Path) -> Iterator[int]:
    descriptor = os.open(port, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

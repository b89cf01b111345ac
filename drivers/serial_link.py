"""A serial port that never blocks for long, and that finds its device again after a replug."""

import contextlib
import errno
import os
import select
import termios
from pathlib import Path

import serial

from robot_io.hal import DeviceError, clock, wire_log_of

SERIAL_LINKS = Path("/dev/serial")
USB_SERIAL = Path("/sys/bus/usb-serial/devices")
_FAILURES = (OSError, termios.error, ValueError)  # termios.error is no OSError
_RETRY = clock.SECOND // 5


def stable_path(port: Path) -> Path:
    """A name that survives replugging: by the adapter's serial number, or else by its socket."""
    target = port.resolve()
    if port.is_symlink():  # the user's own udev rule
        return port
    for folder in ("by-id", "by-path"):
        for link in sorted(SERIAL_LINKS.glob(f"{folder}/*")):
            if link.resolve() == target and (folder == "by-path" or _has_serial_number(target)):
                return link
    return port


def _has_serial_number(port: Path) -> bool:
    """Without one, two adapters of a make have the same name in by-id."""
    from serial.tools.list_ports_linux import SysFS

    return bool(SysFS(str(port)).serial_number)


def latency_timer(port: Path) -> int | None:
    """Milliseconds for which an FTDI adapter may hold a reply back. Other adapters have none."""
    with contextlib.suppress(OSError, ValueError):
        return int((USB_SERIAL / port.resolve().name / "latency_timer").read_text())
    return None


class SerialLink:
    """Every failure is a DeviceError that says what to check. The next use opens the port anew."""

    def __init__(self, port: Path | None, baud: int) -> None:
        if port is None:
            raise DeviceError("no `port` is given")
        self.port = port
        self.baud = baud
        self._path = stable_path(port)
        self.openings = 0
        """How often it has been opened. A device may have lost power before each."""
        self.latency = 0.001
        """Seconds for which the adapter may delay what it receives."""
        self._serial: serial.Serial | None = None
        self._tried_at = -_RETRY
        self._problem = ""
        self._log = wire_log_of(port.name)
        self.connect()

    def connect(self) -> int:
        """Returns the file descriptor. While the device is away, this fails at once."""
        if self._serial is None:
            if clock.now() - self._tried_at < _RETRY:
                raise DeviceError(self._problem)
            self._tried_at = clock.now()
            try:
                self._serial = serial.Serial(str(self._path), self.baud, timeout=0, exclusive=True)
            except _FAILURES as error:
                raise self._fail(error) from None
            with contextlib.suppress(ValueError, OSError):  # only some adapters have this mode
                self._serial.set_low_latency_mode(True)
            self.latency = (latency_timer(self._path) or 1) / 1000
            self.openings += 1
            if self._log:
                name = os.fsencode(self.port).decode(errors="replace")
                self._log.opened("serial", port=name, baud=self.baud)
        return self._serial.fileno()

    def read(self, size: int = 4096, until: int = 0) -> bytes:
        """What has arrived. If nothing has, it sleeps until something does, or until `until`."""
        descriptor = self.connect()
        try:
            wait = max(until - clock.now(), 0) / clock.SECOND
            if not select.select([descriptor], [], [], wait)[0]:
                return b""
            data = os.read(descriptor, size)
            if not data:
                raise OSError(errno.ENODEV, "end of file")
            if self._log:
                self._log.add("received", data)
            return data
        except _FAILURES as error:
            raise self._fail(error) from None

    def write(self, data: bytes) -> None:
        descriptor = self.connect()
        try:
            if os.write(descriptor, data) < len(data):
                raise OSError(errno.EAGAIN, "it takes no more data")
        except _FAILURES as error:
            raise self._fail(error) from None
        if self._log:
            self._log.add("sent", data)

    def discard_input(self) -> None:
        descriptor = self.connect()
        try:
            if self._log and select.select([descriptor], [], [], 0)[0]:
                self._log.add("discarded", os.read(descriptor, 4096))
            termios.tcflush(descriptor, termios.TCIFLUSH)
        except _FAILURES as error:
            raise self._fail(error) from None

    def set_baud(self, baud: int) -> None:
        self.close()
        self.baud = baud
        self._tried_at = -_RETRY

    def seconds_for(self, size: int) -> float:
        """The time that `size` bytes take on the wire, at 8N1."""
        return size * 10 / self.baud

    def close(self) -> None:
        self._disconnect()
        if self._log:
            self._log.flush()

    def _disconnect(self) -> None:
        if self._serial:
            with contextlib.suppress(OSError, termios.error):
                self._serial.close()
        self._serial = None

    def _fail(self, error: Exception) -> DeviceError:
        self._problem = self._explain(error)
        self._disconnect()
        return DeviceError(self._problem)

    def _explain(self, error: Exception) -> str:
        number = error.args[0] if error.args else None
        if number == errno.EACCES:
            return (
                f"{self.port} may not be opened by this user. "
                "Run: sudo usermod -aG dialout $USER, and log in again"
            )
        if self._serial is None and number in (errno.EAGAIN, errno.EBUSY):
            return f"{self.port} is in use by another program. Close that"
        if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO):
            if self.openings:
                return f"{self.port} has been unplugged. Check its cable"
            return f"{self.port} is not there. Plug it in; `robot-io scan` lists the ports"
        return f"{self.port} does not work as a serial port at {self.baud} baud: {error}"

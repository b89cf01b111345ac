"""A device node's end of the line to its standby, which makes its devices safe if it is lost."""

import contextlib
import socket

from robot_io.safety.standby import BEAT, DRIVING, LEAVING, RESTING
from robot_io.timing.clock import NEVER

STANDBY_VARIABLE = "ROBOT_IO_STANDBY"
"""Tells a node the path of its standby's socket, if it has one."""
RELEASED = b"R"
WATCHING = b"W"
"""What the standby says: that it has let go of the connection, and its answer to each beat."""
_HANDOVER = 2.0  # seconds


class StandbyLine:
    """Make it before the driver is opened: the standby may be holding the connection."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._line: socket.socket | None = None
        self._sent = b""
        self._sent_at = 0
        self.answered_at = -NEVER
        with contextlib.suppress(OSError):
            line = self._connect()
            line.settimeout(_HANDOVER)
            try:
                line.recv(len(RELEASED))
            finally:
                line.setblocking(False)

    def beat(self, is_driving: bool, now: int) -> None:
        """Call it before each write, so that the standby knows of every command."""
        word = DRIVING if is_driving else RESTING
        if now - self._sent_at < BEAT and (word == self._sent or not is_driving):
            return
        self._sent = word
        self._sent_at = now
        try:
            line = self._line or self._connect()
            line.send(word)
            if WATCHING in line.recv(4096):
                self.answered_at = now
        except BlockingIOError:
            pass
        except OSError:
            self.close()

    def leave(self) -> None:
        """The node has stopped its devices itself."""
        if self._line:
            with contextlib.suppress(OSError):
                self._line.send(LEAVING)

    def close(self) -> None:
        if self._line:
            self._line.close()
        self._line = None
        self.answered_at = -NEVER

    def _connect(self) -> socket.socket:
        line = socket.socket(socket.AF_UNIX)
        try:
            line.setblocking(False)
            line.connect(self._path)
        except OSError:
            line.close()
            raise
        self._line = line
        return line

"""A device node's end of the line to its standby, which makes its devices safe if it is lost."""

import contextlib
import socket

from robot_io.safety.node_safety import PEER_TIMEOUT
from robot_io.timing.clock import NEVER, SECOND

STANDBY_VARIABLE = "ROBOT_IO_STANDBY"
"""Tells a node the path of its standby's socket, if it has one."""
RESTING, DRIVING, LEAVING = b"r", b"d", b"l"
"""What the node says."""
RELEASED, WATCHING = b"R", b"W"
"""What the standby says: that it has let go of the connection, and its answer to each beat."""
BEAT = SECOND // 40
_HANDOVER = 2.0  # seconds


class StandbyLine:
    """Make it before the driver is opened: the standby may be holding the connection."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._line: socket.socket | None = None
        self._said = b""
        self._said_at = 0
        self._heard_at = -NEVER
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
        if now - self._said_at < BEAT and (word == self._said or not is_driving):
            return
        self._said = word
        self._said_at = now
        try:
            line = self._line or self._connect()
            line.send(word)
            if WATCHING in line.recv(4096):
                self._heard_at = now
        except BlockingIOError:
            pass
        except OSError:
            self.close()

    def is_watched(self, now: int) -> bool:
        return now - self._heard_at <= PEER_TIMEOUT

    def leave(self) -> None:
        """The node has stopped its devices itself."""
        if self._line:
            with contextlib.suppress(OSError):
                self._line.send(LEAVING)

    def close(self) -> None:
        if self._line:
            self._line.close()
        self._line = None
        self._heard_at = -NEVER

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

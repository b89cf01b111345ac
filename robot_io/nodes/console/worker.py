"""Has bags read by another process, at low priority. Reading one takes a core for seconds, and a
stop from the page must not wait for that."""

import contextlib
import multiprocessing
import os
import subprocess
import threading
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from robot_io.errors import InputError
from robot_io.ipc.python import module_command

_FAILED = "It could not be read. `robot-io inspect` says why."


class Worker:
    """Calls the functions of `reader`, one at a time. The process ends when this one does."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._lock = threading.RLock()
        self._closed = False

    def start(self) -> Connection:
        """Ahead of the first call, this saves it the second that the imports take."""
        with self._lock:
            if self._closed:
                raise InputError("The console is closing.")
            if self._running is None or self._running[0].poll() is not None:
                ours, theirs = multiprocessing.Pipe()
                with theirs:
                    process = subprocess.Popen(
                        module_command("robot_io.nodes.console.reader"),
                        stdin=theirs.fileno(),
                        start_new_session=True,
                    )
                with contextlib.suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, process.pid, self._niceness)
                self._running = process, ours
            return self._running[1]

    def call(self, function: str, *arguments: Any) -> Any:
        """Raises InputError if the bag can't be read."""
        with self._lock:
            connection = self.start()
            try:
                connection.send_bytes(msgspec.msgpack.encode([function, arguments]))
                result, error = msgspec.msgpack.decode(connection.recv_bytes())
            except (OSError, EOFError):
                self._end()
                raise InputError(_FAILED) from None
        if error:
            raise InputError(error)
        return result

    def close(self) -> None:
        self._closed = True
        self._end()

    def _end(self) -> None:
        running = self._running
        if running:
            running[0].kill()
            running[0].wait()

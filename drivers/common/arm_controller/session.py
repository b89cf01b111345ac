"""The driver's end of the worker: it never waits, and starts another when one has ended."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from typing import Any

import msgspec

from robot_io.hal import Identity, clock
from robot_io_drivers.common.arm_controller.parts import Command, Reading

_WORKER = "robot_io_drivers.common.arm_controller.worker"
_FIRST_RETRY = clock.SECOND // 10
_SLOWEST_RETRY = 2 * clock.SECOND
_CLOSE_TIMEOUT = 1.2  # seconds; the worker gives itself less
_DECODER: Any = msgspec.msgpack.Decoder(Reading | list[tuple[str, Identity]] | str)


class Session:
    """Starts a worker, exchanges messages with it, and restarts it when it ends."""

    def __init__(self, module: str, settings: dict[str, Any]) -> None:
        """`module` has `connect(**settings)`, which returns its parts by name."""
        self._arguments = (module, json.dumps(settings))
        self.failure = ""
        """Why the last worker ended, until another gives a reading."""
        self.exits = 0
        self._exit_message = ""
        self.identities: dict[str, Identity] = {}
        self._retry = _FIRST_RETRY
        self._start()

    def receive(self, wait: float = 0.0) -> list[Reading]:
        if self._restart_at:
            if clock.now() < self._restart_at:
                clock.sleep(wait)
                return []
            self._start()
        readings = []
        while select.select([self._socket], [], [], wait)[0]:
            try:
                data = self._socket.recv(4096)
                wait = 0
            except ConnectionResetError:  # it ended with commands unread
                continue
            if not data:
                self._reap()
                break
            message = _DECODER.decode(data)
            if isinstance(message, Reading):
                readings.append(message)
                self.failure = self._exit_message
                self._retry = _FIRST_RETRY
            elif isinstance(message, list):
                self.identities = dict(message)
            else:
                self._exit_message = message
                self.failure = message
        return readings

    def send(self, command: Command) -> bool:
        try:
            return bool(self._socket.send(msgspec.msgpack.encode(command)))
        except OSError:
            return False

    def close(self) -> None:
        self._socket.close()
        try:
            self._process.wait(_CLOSE_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.setblocking(False)
        self._restart_at = 0
        self._exit_message = ""
        with theirs:
            self._process: subprocess.Popen = subprocess.Popen(
                [sys.executable, "-m", _WORKER, *self._arguments, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # the SDKs chatter
                stderr=subprocess.DEVNULL,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONSAFEPATH": "1"},
            )

    def _reap(self) -> None:
        status = self._process.poll()
        if status is None:
            return  # it will have ended by the next call
        self._socket.close()
        if self._exit_message:
            self.failure = self._exit_message
        elif status == -signal.SIGALRM:
            self.failure = "no answer"
        else:
            self.failure = (
                f"its SDK ended with status {status}, as it may when the connection breaks"
            )
        self.exits += 1
        self._restart_at = clock.now() + self._retry
        self._retry = min(2 * self._retry, _SLOWEST_RETRY)

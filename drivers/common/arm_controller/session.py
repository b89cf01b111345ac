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
from robot_io_drivers.common.arm_controller.parts import Order, Reading

_WORKER = "robot_io_drivers.common.arm_controller.worker"
_FIRST_RETRY = clock.SECOND // 10
_SLOWEST_RETRY = 2 * clock.SECOND
_CLOSING = 1.2  # seconds; the worker gives itself less
_DECODER: Any = msgspec.msgpack.Decoder(Reading | list[tuple[str, Identity]] | str)


class Session:
    def __init__(self, module: str, settings: dict[str, Any]) -> None:
        """`module` has `connect(**settings)`, which returns its parts by name."""
        self._arguments = (module, json.dumps(settings))
        self.failure = ""
        """Why the last worker ended, until another gives a reading."""
        self.endings = 0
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
        while select.select([self._line], [], [], wait)[0]:
            try:
                data = self._line.recv(4096)
                wait = 0
            except ConnectionResetError:  # it ended with orders unread
                continue
            if not data:
                self._bury()
                break
            if isinstance(message := _DECODER.decode(data), Reading):
                readings.append(message)
                self.failure = self._exit_message
                self._retry = _FIRST_RETRY
            elif isinstance(message, list):
                self.identities = dict(message)
            else:
                self.failure = self._exit_message = message
        return readings

    def send(self, order: Order) -> bool:
        try:
            return bool(self._line.send(msgspec.msgpack.encode(order)))
        except OSError:
            return False

    def close(self) -> None:
        self._line.close()
        try:
            self._process.wait(_CLOSING)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._line.setblocking(False)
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

    def _bury(self) -> None:
        if (status := self._process.poll()) is None:
            return  # in a moment
        self._line.close()
        crash = f"its SDK ended with status {status}, as it may when the connection breaks"
        self.failure = self._exit_message or ("no answer" if status == -signal.SIGALRM else crash)
        self.endings += 1
        self._restart_at = clock.now() + self._retry
        self._retry = min(2 * self._retry, _SLOWEST_RETRY)

"""Serves a page of the console where no station's node is there to do it."""

import threading
from collections.abc import Callable

from robot_io.ipc.sockets import Message
from robot_io.launch_args.console_address import ConsoleAddress
from robot_io.nodes.console.server import ConsoleServer
from robot_io.nodes.console.state import ConsoleState

PERIOD = 0.1  # seconds between two states


class Standalone:
    """It serves from when it is made until it is closed. `fields` is asked for each state."""

    def __init__(
        self, shared: ConsoleState, address: ConsoleAddress, fields: Callable[[], Message]
    ) -> None:
        self._shared = shared
        self._fields = fields
        self._server = ConsoleServer(address, shared)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._server.close()
        self._shared.close()

    def _run(self) -> None:
        while not self._closed.wait(PERIOD):
            self._shared.state = {"type": "state", "time": self._shared.now(), **self._fields()}
            self._server.announce()

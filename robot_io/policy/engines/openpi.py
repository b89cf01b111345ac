"""A policy on a server that speaks openpi's protocol: msgpack over a WebSocket."""

import contextlib
import re
import socket
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from websockets.exceptions import WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection

from robot_io.errors import suggest
from robot_io.policy.engines.arrays import MALFORMED, array_of
from robot_io.policy.engines.engine import Context
from robot_io.policy.engines.server import (
    CONNECT_TIMEOUT,
    FIRST_TIMEOUT,
    LARGEST_REPLY,
    Deadline,
    ServerEngine,
    ServerError,
)
from robot_io.policy.manifest import Server

RESET = "robot_io/reset"
"""A server that has this key in its greeting is sent it with the first request of each episode."""


class OpenPiEngine(ServerEngine):
    """Replies name no request, so a connection that has missed one is never used again."""

    protocol = "openpi"

    def __init__(self, server: Server, timeout: float) -> None:
        super().__init__(server, timeout)
        self._url = server.url
        self._connection: ClientConnection | None = None
        self._stack = contextlib.ExitStack()
        self._takes_resets = False

    def _ask(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], context: Context, end: Deadline
    ) -> list[np.ndarray]:
        # Sending to a server that has stopped reading blocks, and takes no time-out.
        watchdog = threading.Timer(end.left(FIRST_TIMEOUT), self._interrupt)
        watchdog.daemon = True
        watchdog.start()
        try:
            connection = self._connection
            if connection is None or connection.protocol.state is not State.OPEN:
                connection = self._connect(end)
            request = _nested(inputs)
            if context.is_first and self._takes_resets:
                request[RESET] = True
            connection.send(encode(request))
            reply = connection.recv(end.left(FIRST_TIMEOUT))
        except WebSocketException as error:
            end.left()  # if the time is up, that is why the connection ended
            raise ConnectionError(error) from None
        finally:
            watchdog.cancel()
        if isinstance(reply, str):  # a traceback
            raise ServerError(reply.strip().rpartition("\n")[2])
        result = msgspec.msgpack.decode(reply, type=dict)
        for name in outputs:
            if name not in result:
                raise ServerError(f'its reply has no "{name}". {suggest(name, map(str, result))}')
        return [decode_array(result[name]) for name in outputs]

    def _connect(self, end: Deadline) -> ClientConnection:
        from websockets.sync.client import connect

        self._disconnect()
        connection = self._stack.enter_context(
            connect(
                self._url,
                additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else {},
                compression=None,
                max_size=LARGEST_REPLY,
                open_timeout=end.left(CONNECT_TIMEOUT),
                close_timeout=0.2,
                ping_interval=None,  # a server that is inferring answers no ping
                proxy=None,
            )
        )
        self._connection = connection
        greeting: Any = connection.recv(end.left(CONNECT_TIMEOUT))
        self._takes_resets = False
        with contextlib.suppress(*MALFORMED):  # other servers may greet with anything
            self._takes_resets = RESET in msgspec.msgpack.decode(greeting, type=dict)
        return connection

    def _interrupt(self) -> None:
        connection = self._connection
        if connection and self._calling.locked():
            with contextlib.suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def _disconnect(self) -> None:
        self._connection = None
        self._stack.close()


def encode(message: Mapping[str, Any]) -> bytes:
    def plain(array: np.ndarray) -> dict[bytes, Any]:
        layout = {b"dtype": array.dtype.str, b"shape": array.shape}
        return {b"__ndarray__": True, b"data": array.tobytes(), **layout}

    return msgspec.msgpack.encode(message, enc_hook=plain)


def decode_array(value: Any) -> np.ndarray:
    """From openpi's form of an array, or from lists of numbers."""
    if not isinstance(value, dict):
        return np.array(value, float)
    return array_of(value[b"data"], value[b"dtype"], value[b"shape"])


def _nested(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """`images[top]` is the key `top` of the map `images`."""
    nested: dict[str, Any] = {}
    for name, value in inputs.items():
        if match := re.fullmatch(r"(.+)\[(.+)\]", name):
            nested.setdefault(match[1], {})[match[2]] = value
        else:
            nested[name] = value
    return nested

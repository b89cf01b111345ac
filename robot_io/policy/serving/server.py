"""Serves chunks over openpi's WebSocket protocol."""

import contextlib
import hmac
import re
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

import msgspec
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from robot_io.errors import InputError
from robot_io.policy.engines.arrays import MALFORMED
from robot_io.policy.engines.engine import TASK, InferenceError, one_line
from robot_io.policy.engines.openpi import RESET, decode_array, encode
from robot_io.policy.engines.server import is_loopback

LARGEST_REQUEST = 256 << 20
_FEATURE = re.compile(r"observation\.[\w.-]{1,200}")


class PolicyServer:
    """It takes its port at once, so that one which is in use is found before a model is loaded."""

    def __init__(self, host: str, port: int, key: str, tls: ssl.SSLContext | None = None) -> None:
        if not (key or is_loopback(host)):
            raise InputError(f"--host: {host} is not loopback, so the server needs a key.")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            problem = f"can't listen on {host}, port {port}: {error.strerror}"
            raise InputError(f"{problem}. Change --host or --port.") from None
        name = f"[{host}]" if ":" in host else host
        self.url = f"{'wss' if tls else 'ws'}://{name}:{self._socket.getsockname()[1]}"
        self._authorization = f"Api-Key {key}".encode() if key else b""
        self._tls = tls
        self._stop = self._socket.close

    def start(self, infer: Callable[[Mapping[str, Any]], np.ndarray]) -> None:
        """Answers on threads of its own from now on."""
        server = serve(
            lambda connection: _answer(connection, infer),
            sock=self._socket,
            ssl=self._tls,
            origins=[None],  # a web page that the user visits could reach loopback otherwise
            process_request=self._check_key,
            compression=None,
            max_size=LARGEST_REQUEST,
            max_queue=1,
            ping_interval=None,
        )
        self._stop = server.shutdown
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._stop()

    def _check_key(self, connection: ServerConnection, request: Request) -> Response | None:
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._authorization and not hmac.compare_digest(given, self._authorization):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "This server needs its key.\n")
        return None


def _answer(connection: ServerConnection, infer: Callable[[Mapping[str, Any]], np.ndarray]) -> None:
    """As openpi's own server does, it reports a failure as text and then hangs up."""
    with contextlib.suppress(ConnectionClosed):
        connection.send(encode({RESET: True}))
        for message in connection:
            try:
                connection.send(encode({"action": infer(_decode(message))}))
            except InferenceError as error:
                connection.send(one_line(error))
                return


def _decode(message: Any) -> dict[str, Any]:
    request: dict[str, Any] = {}
    try:
        for name, value in msgspec.msgpack.decode(message, type=dict[str, Any]).items():
            if name == RESET:
                request["reset"] = bool(value)
            elif name == TASK:
                request[name] = str(value)
            elif _FEATURE.fullmatch(name):
                request[name] = decode_array(value)
            else:
                raise ValueError(f'"{name[:80]}" is neither `task` nor `observation.NAME`')
    except MALFORMED as error:
        raise InferenceError(f"the request is malformed: {error}.") from None
    return request

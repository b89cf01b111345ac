"""A policy on a server that speaks openpi's protocol: msgpack over a WebSocket."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.policy.engines.engine import Engine, InferenceError, one_line
from robot_io.policy.manifest import Server

FIRST_TIMEOUT = 120.0
"""Seconds for the first reply, before which a server may compile its model."""
CONNECT_TIMEOUT = 5.0
LARGEST_REPLY = 16 << 20
ALLOWED_SERVERS = "ROBOT_IO_POLICY_SERVERS"


class OpenPiEngine(Engine):
    """Replies name no request, so a connection that has missed one is never used again."""

    def __init__(self, server: Server, timeout: float) -> None:
        self._url = server.url
        self._timeout = timeout
        try:
            parts = urlsplit(server.url)
            sound = parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise InputError("write an address such as ws://localhost:8000.")
        self.where = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if not _is_here(parts.hostname or "") and self.where.lower() not in _allowed_servers():
            raise InputError(
                f"this would send what the policy observes to {self.where}, which is another "
                f"computer. If you trust it, allow it with: export {ALLOWED_SERVERS}={self.where}"
            )
        self._headers = {}
        if server.api_key_env:
            if not (key := os.environ.get(server.api_key_env, "").strip()):
                raise InputError(f"the environment variable {server.api_key_env} is not set.")
            self._headers["Authorization"] = f"Api-Key {key}"
        self._connection: Any = None
        self._stack = contextlib.ExitStack()

    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        return self._ask(inputs, outputs, self._timeout)

    def warm_up(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        return self._ask(inputs, outputs, FIRST_TIMEOUT)

    def close(self) -> None:
        self._connection = None
        self._stack.close()

    def _ask(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], timeout: float
    ) -> list[np.ndarray]:
        from websockets.exceptions import WebSocketException
        from websockets.protocol import State

        try:
            connection = self._connection
            if connection is None or connection.protocol.state is not State.OPEN:
                connection = self._connect(min(timeout, CONNECT_TIMEOUT))
            connection.send(encode(_nested(inputs)))
            reply = connection.recv(timeout)
        except (OSError, WebSocketException) as error:
            self.close()
            late = isinstance(error, TimeoutError)
            problem = "did not answer in time" if late else f"can't be reached: {one_line(error)}"
            raise InferenceError(f"the server at {self.where} {problem}.") from None
        if isinstance(reply, str):  # a traceback
            self.close()
            last = reply.strip().rpartition("\n")[2][:300]
            raise InferenceError(f"the server at {self.where} failed: {one_line(last)}")
        return decode(reply, outputs)

    def _connect(self, timeout: float) -> Any:
        from websockets.sync.client import connect

        self.close()
        self._connection = connection = self._stack.enter_context(
            connect(
                self._url,
                additional_headers=self._headers,
                compression=None,
                max_size=LARGEST_REPLY,
                open_timeout=timeout,
                close_timeout=0.2,
                ping_interval=None,  # a server that is inferring answers no ping
                proxy=None,
            )
        )
        connection.recv(timeout)  # it speaks first, of itself
        return connection


def _is_here(host: str) -> bool:
    """A server prints 0.0.0.0 as its address, and Linux connects that to loopback."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _allowed_servers() -> set[str]:
    """The user's own word, which a manifest from someone else can't give."""
    listed = os.environ.get(ALLOWED_SERVERS, "").lower().replace(",", " ").split()
    return {url.rstrip("/") for url in listed}


def encode(observation: Mapping[str, Any]) -> bytes:
    def plain(array: np.ndarray) -> dict[bytes, Any]:
        layout = {b"dtype": array.dtype.str, b"shape": array.shape}
        return {b"__ndarray__": True, b"data": array.tobytes(), **layout}

    return msgspec.msgpack.encode(observation, enc_hook=plain)


def decode(reply: bytes, names: Sequence[str]) -> list[np.ndarray]:
    try:
        result = msgspec.msgpack.decode(reply, type=dict)
        for name in (name for name in names if name not in result):
            hint = suggest(name, map(str, result))
            raise InferenceError(f'the server\'s reply has no "{name}". {hint}')
        return [_array(result[name]) for name in names]
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
        raise InferenceError(f"the server's reply is not openpi's: {one_line(error)}.") from None


def _array(value: Any) -> np.ndarray:
    if not isinstance(value, dict):
        return np.array(value, float)
    if not re.fullmatch(r"[<>|=]?[fiub][1248]", value[b"dtype"]):
        raise ValueError("an array is not of numbers")
    return np.frombuffer(value[b"data"], value[b"dtype"]).reshape(value[b"shape"])


def _nested(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """`images[top]` is the key `top` of the map `images`."""
    nested: dict[str, Any] = {}
    for name, value in inputs.items():
        if match := re.fullmatch(r"(.+)\[(.+)\]", name):
            nested.setdefault(match[1], {})[match[2]] = value
        else:
            nested[name] = value
    return nested

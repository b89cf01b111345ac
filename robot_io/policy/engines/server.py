"""What the clients of all policy servers share: who may be reached, time-outs and errors."""

import ipaddress
import os
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar
from urllib.parse import SplitResult, urlsplit

import numpy as np

from robot_io.errors import InputError
from robot_io.policy.engines.arrays import MALFORMED
from robot_io.policy.engines.engine import Context, Engine, InferenceError, one_line
from robot_io.policy.manifest import Server
from robot_io.timing import clock

FIRST_TIMEOUT = 120.0
"""Seconds for the first reply, before which a server may compile its model."""
CONNECT_TIMEOUT = 5.0
LARGEST_REPLY = 16 << 20
ALLOWED_SERVERS = "ROBOT_IO_POLICY_SERVERS"
SCHEMES = ("ws", "wss", "lerobot", "gr00t")
_POLL_PERIOD = 0.05  # seconds, for which a wait may miss a `close`
_Result = TypeVar("_Result")


class ServerError(Exception):
    """The server reported this failure."""


class Deadline:
    """The time that one call has left. Another thread can end it early."""

    def __init__(self, seconds: float) -> None:
        self._end = clock.now() + clock.nanoseconds(seconds)

    def cancel(self) -> None:
        self._end = 0

    def left(self, most: float = _POLL_PERIOD) -> float:
        """Seconds to wait for, up to `most`. Raises TimeoutError if there are none."""
        left = (self._end - clock.now()) / clock.SECOND
        if left <= 0:
            raise TimeoutError
        return min(left, most)


class ServerEngine(Engine):
    """A policy on a server. Any failure ends the connection, and the next call makes a new one."""

    protocol: ClassVar[str]
    """Its name, for messages."""
    default_port: ClassVar[int | None] = None

    def __init__(self, server: Server, timeout: float) -> None:
        self.address = parse_address(server.url)
        self.where = f"{self.address.scheme}://{self.address.netloc.rpartition('@')[2]}"
        if not is_local(self.address.hostname or "") and self.where.lower() not in _allowed():
            raise InputError(
                f"this would send what the policy observes to {self.where}, which is another "
                f"computer. If you trust it, allow it with: export {ALLOWED_SERVERS}={self.where}"
            )
        self._key = read_key(server.api_key_env) if server.api_key_env else ""
        self._timeout = timeout
        self._deadline = Deadline(0)
        self._calling = threading.Lock()

    @property
    def host_and_port(self) -> str:
        host = self.address.hostname or ""
        return f"{f'[{host}]' if ':' in host else host}:{self.address.port or self.default_port}"

    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        context = self.context
        return self._call(lambda end: self._ask(inputs, outputs, context, end), self._timeout)

    def warm_up(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        return self._call(lambda end: self._ask(inputs, outputs, Context(), end), FIRST_TIMEOUT)

    def close(self) -> None:
        self._deadline.cancel()
        self._interrupt()
        with self._calling:
            self._disconnect()

    @abstractmethod
    def _ask(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], context: Context, end: Deadline
    ) -> list[np.ndarray]:
        """Connects if need be. Raises OSError, ServerError or one of `MALFORMED`."""

    @abstractmethod
    def _disconnect(self) -> None:
        """It may be called when there is no connection."""

    def _interrupt(self) -> None:
        """Wakes a call that does not look at its deadline. Any thread may call it."""

    def _call(self, work: Callable[[Deadline], _Result], timeout: float) -> _Result:
        with self._calling:
            self._deadline = Deadline(timeout)
            try:
                return work(self._deadline)
            except TimeoutError:
                problem = "did not answer in time."
            except OSError as error:
                problem = f"can't be reached: {one_line(error)[:300]}."
            except ServerError as error:
                problem = f"failed: {one_line(error)[:300]}"
            except MALFORMED as error:
                problem = f"sent a reply that is not {self.protocol}'s: {one_line(error)[:300]}."
            self._disconnect()
        raise InferenceError(f"the server at {self.where} {problem}")


def open_server(server: Server, timeout: float) -> ServerEngine:
    """Each client is imported only when it is used, since it may need an extra."""
    scheme = parse_address(server.url).scheme
    if scheme == "lerobot":
        from robot_io.policy.engines.lerobot import LeRobotEngine

        return LeRobotEngine(server, timeout)
    if server.real_time_chunking:
        raise InputError("real_time_chunking is for a lerobot:// server. Remove it.")
    if scheme == "gr00t":
        from robot_io.policy.engines.gr00t import Gr00tEngine

        return Gr00tEngine(server, timeout)
    from robot_io.policy.engines.openpi import OpenPiEngine

    return OpenPiEngine(server, timeout)


def parse_address(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in SCHEMES and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise InputError(
        "write an address such as ws://localhost:8000, lerobot://localhost:7447/DEPLOYMENT or "
        "gr00t://localhost:5555."
    )


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"the environment variable {variable} is not set.")
    return key


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(host: str) -> bool:
    """A server prints 0.0.0.0 as its address, and Linux connects that to loopback."""
    return is_loopback(host) or host in ("0.0.0.0", "::")


def _allowed() -> set[str]:
    """The user's own list, which a manifest from someone else can't add to."""
    listed = os.environ.get(ALLOWED_SERVERS, "").lower().replace(",", " ").split()
    return {"/".join(url.split("/")[:3]) for url in listed}

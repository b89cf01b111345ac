"""Requests and replies over Unix sockets: JSON, one request a connection."""

import contextlib
import json
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from robot_io.ipc.run_folder import RunFolder
from robot_io.timing.clock import NEVER, SECOND

Message = dict[str, Any]
"""A request has an `action`. A reply has an `error` if it is a refusal."""

LONGEST_LEAD = SECOND
"""How far the time of an operator's act may be ahead of a node's own."""
_LARGEST = 64 << 20
_LONGEST_REASON = 500
_RECEIVE_TIMEOUT = 10.0
_DEFAULT_LIFETIME = 2 * SECOND
_STOP_REASONS = {"estop": "An e-stop was requested.", "disable": "Disabled."}


def only_stops(request: Message) -> bool:
    """Such a request is obeyed however late it comes: it can brake, and do nothing else."""
    trajectory = request.get("trajectory")
    if request.get("action") == "command" and isinstance(trajectory, dict):
        return trajectory.get("points") == []
    return request.get("action") in ("estop", "disable", "stop")


def storable_reason(reason: str) -> str:
    """No text may keep a stop from working."""
    return reason[:_LONGEST_REASON].encode(errors="replace").decode()


def with_defaults(request: Message, now: int) -> Message:
    """Adds the times that a request lacks. Of a stop only the action counts: the rest is mended."""
    times = {"asked": now, "expires": now + _DEFAULT_LIFETIME}
    action = request.get("action")
    if action not in ("estop", "disable", "stop"):
        return times | request
    stop: Message = {"action": action}
    for key, default in (times | {"at": now}).items():
        given = request.get(key)
        latest = NEVER if key == "expires" else now + LONGEST_LEAD
        stop[key] = given if type(given) is int and 0 < given <= latest else default
    reason = request.get("reason")
    if not (reason and isinstance(reason, str)):
        reason = _STOP_REASONS.get(action, "")
    return stop | {"reason": storable_reason(reason)}


def ask(
    run: RunFolder, nodes: Sequence[str], request: Message, timeout: float
) -> dict[str, Message | None]:
    """Sends to every node before waiting for any. None stands for no answer in time."""
    asked = time.monotonic()
    deadline = asked + timeout
    times = {"asked": round(asked * 1e9), "expires": round(deadline * 1e9)}
    data = json.dumps(request | times).encode()
    replies: dict[str, Message | None] = dict.fromkeys(nodes)
    with contextlib.ExitStack() as stack:
        waiting = {}
        for node in nodes:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            with contextlib.suppress(OSError):
                connection.setblocking(False)  # a stopped node's full backlog delays no other
                connection.connect(run.socket(node))
                connection.settimeout(timeout)
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)
                waiting[node] = connection
        for node, connection in waiting.items():
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            with contextlib.suppress(OSError, ValueError):
                replies[node] = _receive(connection)
    return replies


def _receive(connection: socket.socket) -> Message:
    """Until the JSON is whole, so that a sender need not close its side. Raises ValueError."""
    data = bytearray()
    while chunk := connection.recv(1 << 18):
        data += chunk
        if len(data) > _LARGEST:
            raise ValueError(f"it is larger than the limit of {_LARGEST >> 20} MiB")
        if chunk.rstrip().endswith(b"}"):
            with contextlib.suppress(ValueError):
                return _decode(data)
    return _decode(data)


def _decode(data: bytearray) -> Message:
    try:
        message = json.loads(data)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(message, dict):
        raise ValueError('expected an object, such as {"action": "status"}')
    return message


class Server(socketserver.ThreadingUnixStreamServer):
    """Answers each request on a thread of its own."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path: str, answer: Callable[[Message], Message]) -> None:
        Path(path).unlink(missing_ok=True)  # a killed predecessor's
        super().__init__(path, socketserver.BaseRequestHandler)
        self._answer = answer
        threading.Thread(target=self.serve_forever, args=(None,), daemon=True).start()

    def finish_request(self, request: Any, client_address: object) -> None:
        request.settimeout(_RECEIVE_TIMEOUT)
        with contextlib.suppress(OSError):  # the asker gave up
            request.sendall(json.dumps(self._reply_to(request)).encode())

    def _reply_to(self, connection: socket.socket) -> Message:
        try:
            return self._answer(with_defaults(_receive(connection), time.monotonic_ns()))
        except (ValueError, LookupError, TypeError) as error:
            return {"error": f"The request is malformed: {error}."}

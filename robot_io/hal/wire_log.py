"""Records what crosses serial and CAN wires, while ROBOT_IO_WIRE_LOG names a folder.

docs/bringup.md has the format.
"""

import os
import re
import threading
from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from robot_io.timing import clock

if TYPE_CHECKING:
    import can

VARIABLE = "ROBOT_IO_WIRE_LOG"
FORMAT = 1
CAN_FLAGS = ("is_extended_id", "is_remote_frame", "is_error_frame")
_MAX_BYTES = 64 << 20
_FLUSH_PERIOD = 0.1
_ENCODER = msgspec.json.Encoder()
Direction = Literal["sent", "received", "discarded"]


class WireLog:
    """One wire's file. A thread writes it, so that no control loop waits on the disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: deque[dict[str, Any]] = deque()
        self._lock = threading.Lock()
        self._size = 0
        self._has_ended = False
        self._flusher: threading.Thread | None = None

    def opened(self, wire: Literal["serial", "can"], **details: object) -> None:
        self._add({"opened": wire, "format": FORMAT, **details})

    def add(self, direction: Direction, data: bytes, **details: object) -> None:
        self._add({direction: data.hex(), **details})

    def flush(self) -> None:
        """A full disk ends the log, and never the driver."""
        with self._lock:
            entries = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if self._has_ended or not entries:
                return
            text = _ENCODER.encode_lines(entries)
            self._size += len(text)
            if self._size > _MAX_BYTES:
                self._has_ended = True
                text += _ENCODER.encode_lines([{"time": clock.now(), "cut": _MAX_BYTES}])
            try:
                with self._path.open("ab") as file:
                    file.write(text)
            except OSError:
                self._has_ended = True

    def _add(self, entry: dict[str, Any]) -> None:
        if self._has_ended:
            return
        self._waiting.append({"time": clock.now(), **entry})
        if not (self._flusher and self._flusher.is_alive()):
            self._flusher = threading.Thread(target=self._keep_flushing, daemon=True)
            self._flusher.start()

    def _keep_flushing(self) -> None:
        while self._waiting:
            self.flush()
            clock.sleep(_FLUSH_PERIOD)


def wire_log_of(wire: str) -> WireLog | None:
    """For a port's or an interface's name. None unless wires are being recorded."""
    folder = os.environ.get(VARIABLE)
    if not folder:
        return None
    name = re.sub(r"[^\w.-]", "_", wire)[-200:]
    return _log_at(Path(folder) / f"{name}.jsonl")


@cache
def _log_at(path: Path) -> WireLog:
    return WireLog(path)


def tap_can(channel: str, buses: Sequence["can.BusABC"]) -> None:
    """Records what any of them sends, and what the first receives. An SDK may use them itself."""
    log = wire_log_of(channel)
    if log is not None:
        log.opened("can", channel=channel)
        for bus in buses:
            _tap(bus, log, logs_received=bus is buses[0])


def _tap(bus: Any, log: WireLog, logs_received: bool) -> None:
    send = bus.send
    receive = bus.recv
    shut_down = bus.shutdown

    def record(direction: Direction, message: "can.Message") -> None:
        flags = {flag: True for flag in CAN_FLAGS if getattr(message, flag)}
        log.add(direction, bytes(message.data), id=message.arbitration_id, **flags)

    def tapped_send(message: "can.Message", timeout: float | None = None) -> None:
        send(message, timeout)
        record("sent", message)

    def tapped_receive(timeout: float | None = None) -> "can.Message | None":
        message = receive(timeout)
        if message is not None and logs_received:
            record("received", message)
        return message

    def tapped_shutdown() -> None:
        shut_down()
        log.flush()

    bus.send = tapped_send
    bus.recv = tapped_receive
    bus.shutdown = tapped_shutdown

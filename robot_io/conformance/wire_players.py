"""Plays the device's side of a recorded serial or CAN wire. Private."""

import contextlib
import os
import secrets
import select
import threading
import tty
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from pathlib import Path
from typing import Literal

import msgspec

from robot_io.errors import InputError
from robot_io.hal.wire_log import CAN_FLAGS, FORMAT
from robot_io.timing import clock

_POLL = 0.002
_REPLY_TIME = clock.SECOND // 20
"""A log has the time at which bytes were read, which is later than they came. So what was read
this soon after a request is played at once."""


class Entry(msgspec.Struct, frozen=True):
    """One line of a wire log. Bytes are in hexadecimal."""

    time: int
    opened: Literal["serial", "can"] | None = None
    format: int = FORMAT
    sent: str | None = None
    received: str | None = None
    id: int = 0
    is_extended_id: bool = False
    is_remote_frame: bool = False
    is_error_frame: bool = False


def read_log(path: Path) -> list[Entry]:
    """A last line that a crash has cut short is left out."""
    try:
        lines = path.read_bytes().split(b"\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    entries = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entry = msgspec.json.decode(line, type=Entry)
                bytes.fromhex(entry.sent or entry.received or "")
                entries.append(entry)
        except (msgspec.DecodeError, ValueError) as error:
            if number < len(lines):
                raise InputError(
                    f"{path}:{number}: this is no line of a wire log: {error}."
                ) from None
    if not (entries and entries[0].opened):
        raise InputError(f"{path} is no wire log: its first line must have `opened`.")
    if entries[0].format != FORMAT:
        raise InputError(f"{path} has format {entries[0].format}. Upgrade robot_io to read it.")
    return entries


class Player(ABC):
    """Plays a log on a thread of its own, once a driver has opened `address`."""

    address: dict[str, str]
    """The driver's options that lead to it."""

    def __init__(self) -> None:
        self.finished = False
        self.sent: list[bytes | tuple[int, bytes]] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()

    @abstractmethod
    def _play(self) -> None: ...

    def close(self) -> None:
        self._closing.set()
        self._thread.join()


class SerialPlayer(Player):
    """Answers each request with what followed the same bytes in the log, in the log's order.

    A driver's timing decides the order of its requests, so that may differ from the log's.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self._unasked: list[tuple[int, bytes]] = []
        self._answers: dict[bytes, deque[list[tuple[int, bytes]]]] = defaultdict(deque)
        answer = self._unasked
        asked_at = entries[0].time
        for entry in entries:
            if entry.sent:
                answer = []
                asked_at = entry.time
                self._answers[bytes.fromhex(entry.sent)].append(answer)
            elif entry.received:
                answer.append((entry.time - asked_at, bytes.fromhex(entry.received)))
        self._queries = {request for request, all_ in self._answers.items() if any(all_)}
        self._lengths = sorted({len(request) for request in self._answers}, reverse=True)
        self._due: deque[tuple[int, bytes]] = deque()
        self._end, far_end = os.openpty()
        tty.setraw(far_end)
        os.set_blocking(self._end, False)
        self.address = {"port": os.ttyname(far_end)}
        os.close(far_end)
        super().__init__()

    def close(self) -> None:
        super().close()
        os.close(self._end)

    def _play(self) -> None:
        poll = select.poll()
        poll.register(self._end, select.POLLIN)
        while any(events & select.POLLHUP for _, events in poll.poll(0)):
            if self._closing.wait(_POLL):
                return
        began = clock.now() + _REPLY_TIME  # opening a port empties it
        self._due.extend((began + delay, data) for delay, data in self._unasked)
        while not self._closing.is_set():
            try:
                if select.select([self._end], [], [], _POLL)[0]:
                    self._handle_requests(os.read(self._end, 4096))
                while self._due and self._due[0][0] <= clock.now():
                    with contextlib.suppress(BlockingIOError):  # nobody is reading
                        os.write(self._end, self._due.popleft()[1])
            except OSError:  # the driver has closed it, and may open it again
                self._closing.wait(_POLL)
            if not self._due and not any(self._answers[query] for query in self._queries):
                self.finished = True

    def _handle_requests(self, data: bytes) -> None:
        self.sent.append(data)
        while data:
            known = (data[:size] for size in self._lengths if data[:size] in self._answers)
            request = next(known, data[:1])
            data = data[len(request) :]
            if self._answers.get(request):
                now = clock.now()
                for delay, part in self._answers[request].popleft():
                    self._due.append((now + delay if delay > _REPLY_TIME else now, part))
            elif request in self._queries:
                self.finished = True


class CanPlayer(Player):
    """Sends the device's frames at the log's pace, on python-can's virtual bus."""

    def __init__(self, entries: list[Entry]) -> None:
        import can

        self._entries = [e for e in entries if e.sent is not None or e.received is not None]
        self.address = {"channel": f"log{secrets.token_hex(6)}"}
        self._bus = can.Bus(self.address["channel"], "virtual", ignore_config=True)
        super().__init__()

    def close(self) -> None:
        super().close()
        self._bus.shutdown()

    def _play(self) -> None:
        import can

        while not (self._has_begun() or self._closing.is_set()):
            self._receive()
        began = clock.now()
        for entry in self._entries:
            if entry.received is None:
                continue
            while clock.now() - began < entry.time - self._entries[0].time:
                self._receive()
                if self._closing.is_set():
                    return
            flags = {flag: getattr(entry, flag) for flag in CAN_FLAGS}
            data = bytes.fromhex(entry.received)
            self._bus.send(can.Message(arbitration_id=entry.id, data=data, **flags))
        self.finished = True
        while not self._closing.is_set():
            self._receive()

    def _has_begun(self) -> bool:
        """The side that sent first in the log must send first again."""
        from can.interfaces import virtual

        if self._entries and self._entries[0].sent is not None:
            return bool(self.sent)
        return len(virtual.channels[self.address["channel"]]) > 1

    def _receive(self) -> None:
        message = self._bus.recv(_POLL)
        if message is not None:
            self.sent.append((message.arbitration_id, bytes(message.data)))

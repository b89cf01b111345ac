"""One bus of servos, spoken to through its maker's SDK."""

import statistics
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from robot_io.hal import DeviceError, clock
from robot_io_drivers.common.servo.register import TURN, Register
from robot_io_drivers.serial_link import SerialLink

_TRIES = 3
_PADDINGS = 8
_SUPPLY_READINGS = 5
Replies = dict[int, tuple[int, bytes]]
"""For each servo, its error byte and its data."""


class Motion(NamedTuple):
    """What is read from a servo on every tick. `alert` is set if it has an error to report."""

    position: int
    speed: float
    """Ticks a second."""
    torque: float | None
    alert: bool


@dataclass
class Snapshot:
    """A servo's whole control table, and what it means."""

    table: bytes
    model: str
    mode: str
    shift: int
    """The position that it reports, minus its encoder's own."""
    reach: tuple[int, int] | None
    """The lowest and highest goal that it accepts, if it can't pass from one turn to the next."""
    powered: bool
    position: int
    goal: int
    temperature: int
    supply: float
    firmware: str
    fault: str
    warning: str = ""
    """An error that the servo notes, but is not set to stop for."""
    is_overloaded: bool = False
    """Overload is its only fault, and it still holds, with less force."""
    has_encoder_error: bool = False
    """Its fault includes its encoder, so its position means nothing."""
    seam: int = 0
    """With a `reach`, it counts from here, within one turn, when its torque goes on."""
    counts_on: bool = False
    """Once its torque is on, it keeps counting past the seam."""
    is_reversed: bool | None = None
    """It counts the other way. None for a make that leaves that to the calibration."""
    is_as_booted: bool = False
    """It has none of the settings that are written before its torque goes on."""

    def counted(self, position: int) -> int:
        """Converts a reported position to the goal that would keep the servo there."""
        if not self.reach or (self.powered and self.counts_on):
            return position
        return self.seam + (position - self.seam) % TURN


def _is_plausible(snapshot: Snapshot, last: Snapshot) -> bool:
    return snapshot.temperature <= last.temperature + 1 and snapshot.fault in ("", last.fault)


class SdkPort:
    """Replaces both SDKs' PortHandler, which spins while it waits and uses the wall clock."""

    def __init__(self, link: SerialLink) -> None:
        self._link = link
        self.is_using = False
        self.slack = 0.015
        """Seconds allowed for the servos' return delays, and for a busy host."""
        self._buffer = b""
        self._deadline = 0
        self._is_past_deadline = False
        self._has_timed_out = False

    def clearPort(self) -> None:
        self._buffer = b""
        self._link.discard_input()

    def writePort(self, packet: Sequence[int]) -> int:
        self._link.write(bytes(packet))
        return len(packet)

    def readPort(self, length: int) -> bytes:
        if length <= 0:
            return b""
        if not self._buffer and not self._is_past_deadline:
            self._is_past_deadline = (
                clock.now() >= self._deadline
            )  # it still reads once after the deadline
            self._buffer = self._link.read(until=self._deadline)
        data = self._buffer[:length]
        self._buffer = self._buffer[length:]
        self._has_timed_out = self._is_past_deadline and not data
        return data

    def put_back(self, data: bytes) -> None:
        self._buffer = data + self._buffer
        self._has_timed_out = False

    def setPacketTimeout(self, size: int) -> None:
        seconds = self._link.seconds_for(size + 32) + self._link.latency + self.slack
        self._deadline = clock.now() + clock.nanoseconds(seconds)
        self._is_past_deadline = False
        self._has_timed_out = False

    def isPacketTimeout(self) -> bool:
        return self._has_timed_out


class ServoBus(ABC):
    """Reads and writes servos' registers. A subclass adds its maker's protocol."""

    BAUDS: ClassVar[Sequence[int]]
    """The baud rates, in the order of their codes."""
    ID: ClassVar[Register]
    BAUD: ClassVar[Register]
    TORQUE: ClassVar[Register]
    TABLE_SIZE: ClassVar[int]
    MOTION: ClassVar[tuple[int, int]]
    """The address and size of what is read on every tick."""
    OVERHEAD: ClassVar[int]
    """The bytes of a reply besides its data."""

    def __init__(self, port: Path | None, baud: int) -> None:
        self.link = SerialLink(port, baud)
        self.port = SdkPort(self.link)
        try:
            self._handler = self._packet_handler()
        except DeviceError:
            self.link.close()
            raise
        self.lost: Counter[str] = Counter()
        self.snapshots: dict[int, Snapshot] = {}
        self._supplies: dict[int, deque[float]] = defaultdict(
            lambda: deque(maxlen=_SUPPLY_READINGS)
        )
        self._padding = 0
        self._failed_at = 0

    @abstractmethod
    def _packet_handler(self) -> Any: ...

    @abstractmethod
    def _call(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the SDK's packet handler."""

    @abstractmethod
    def _ask_all(self, ids: Sequence[int], address: int, size: int) -> None: ...

    @abstractmethod
    def _next_reply(self) -> tuple[int, int, bytes] | None:
        """The ID, the error byte and the data; or None, for a damaged or missing one."""

    @abstractmethod
    def _parse_snapshot(self, servo: int, table: bytes) -> Snapshot: ...

    @abstractmethod
    def _motion(self, servo: int, error: int, data: bytes) -> Motion: ...

    @abstractmethod
    def _refusal(self, error: int) -> str:
        """Why a write was refused, if it was."""

    def read_snapshot(self, servo: int) -> Snapshot | None:
        """Reads a servo's whole table. None if it does not answer.

        A jump in temperature, or a new fault, counts only if two more readings have it too. Real
        servos send false ones, with valid checksums.
        """
        snapshot = self._read_table(servo)
        last = self.snapshots.get(servo)
        for _ in range(2):
            if snapshot is None or (last and _is_plausible(snapshot, last)):
                break
            again = self._read_table(servo) or self._read_table(servo)
            if again:
                again.temperature = min(again.temperature, snapshot.temperature)
                if not snapshot.fault:
                    again.fault = ""
                    again.has_encoder_error = False
            snapshot = again
        if snapshot:
            self.snapshots[servo] = snapshot
        return snapshot

    def supply(self, servo: int) -> float:
        """In volts: the median of its last few readings."""
        return statistics.median_high(self._supplies[servo])

    def firmware_problem(self, servo: int) -> str:
        """A warning, if the servo's firmware is known not to suit this bus."""
        return ""

    def firmware_advice(self) -> str:
        """Advice, if the firmware may be why replies are lost."""
        return ""

    def _read_table(self, servo: int) -> Snapshot | None:
        data, result, _ = self._call("readTxRx", servo, 0, self.TABLE_SIZE)
        if result or len(data) != self.TABLE_SIZE:
            self.lost["failed_reads"] += 1
            return None
        snapshot = self._parse_snapshot(servo, bytes(data))
        self._supplies[servo].append(snapshot.supply)
        return snapshot

    def motions(self, ids: Sequence[int]) -> dict[int, Motion]:
        """Reads the servos' motion. A servo that did not answer is left out.

        A reply does not say which request it answers. So each request after a failure asks for
        another length, and a late reply can't pass for a new one.
        """
        address, size = self.MOTION
        replies = self._read_motions(ids, address, size + self._padding)
        if len(replies) < len(ids):
            self._padding = (self._padding + 1) % _PADDINGS
            self._failed_at = clock.now()
        elif self._padding and clock.now() - self._failed_at > clock.SECOND:
            self._padding = 0
        return {servo: self._motion(servo, *reply) for servo, reply in replies.items()}

    def _read_motions(self, ids: Sequence[int], address: int, size: int) -> Replies:
        return self.read_all(ids, address, size)

    def read_all(self, ids: Sequence[int], address: int, size: int) -> Replies:
        """The replies of the servos that answered. A reply out of turn voids them all."""
        self._ask_all(ids, address, size)
        self.port.setPacketTimeout((size + self.OVERHEAD) * len(ids))
        return self._collect(ids, size)

    def _collect(self, ids: Sequence[int], size: int) -> Replies:
        replies = {}
        awaited = list(ids)
        trusted = True
        while awaited and not self.port.isPacketTimeout():
            reply = self._next_reply()
            if reply is None:
                continue
            servo, error, data = reply
            if len(data) != size:
                continue
            if servo in awaited:
                replies[servo] = (error, data)
                awaited = awaited[awaited.index(servo) + 1 :]
            else:
                trusted = False
        if len(replies) < len(ids) or not trusted:
            self.lost["failed_reads"] += 1
        return replies if trusted else {}

    def write_all(self, register: Register, values: Mapping[int, int]) -> None:
        """Writes to several servos in one packet, to which none replies."""
        if not values:
            return
        data = []
        for servo, value in values.items():
            data += [servo, *register.encode(value)]
        self._call("syncWriteTxOnly", register.address, register.size, data, len(data))

    def write_verified(self, register: Register, values: Mapping[int, int]) -> list[int]:
        """Writes, and reads back. Returns the servos that did not take their value."""
        pending = dict(values)
        for _ in range(_TRIES):
            if not pending:
                break
            self.write_all(register, pending)
            replies = self.read_all(list(pending), register.address, register.size)
            for servo, (_, data) in replies.items():
                if register.decode(data, register.address) == pending[servo]:
                    del pending[servo]
        return list(pending)

    def write_or_raise(self, register: Register, values: Mapping[int, int], what: str) -> None:
        """As `write_verified`, but a servo that does not take it is an error."""
        failed = self.write_verified(register, values)
        if failed:
            raise DeviceError(f"servo {failed[0]} on {self.link.port} did not take its {what}")

    def write(self, servo: int, register: Register, value: int) -> None:
        data = list(register.encode(value))
        for _ in range(_TRIES):
            result, error = self._call("writeTxRx", servo, register.address, register.size, data)
            if result != 0:
                continue
            refusal = self._refusal(error)
            if refusal:
                raise DeviceError(f"servo {servo} refused {value} at {register.address}: {refusal}")
            return
        raise DeviceError(f"servo {servo} on {self.link.port} does not answer")

    def answers(self, servo: int) -> bool:
        return self._call("ping", servo)[1] == 0

    def store(self, servo: int, values: Mapping[Register, int]) -> None:
        """Writes EEPROM, as `readdress` does. Only the set-up commands call them."""
        self._unlock(servo, True)
        for register, value in values.items():
            self.write(servo, register, value)
        self._unlock(servo, False)

    def readdress(self, servo: int, new_id: int, baud: int) -> None:
        """Sets a servo's ID and baud rate, which the bus then uses. A reply may have either ID."""
        self._unlock(servo, True)
        for register, value in ((self.ID, new_id), (self.BAUD, self.BAUDS.index(baud))):
            self._call("writeTxRx", servo, register.address, 1, [value])
            servo = new_id
            clock.sleep(0.05)
        self.link.set_baud(baud)
        if not any(self.answers(new_id) for _ in range(_TRIES)):
            raise DeviceError(f"the servo does not answer as ID {new_id} at {baud} baud")
        self._unlock(new_id, False)

    def _unlock(self, servo: int, unlocked: bool) -> None:  # noqa: B027 - optional
        """For servos whose EEPROM has a lock."""

    def close(self) -> None:
        self.link.close()

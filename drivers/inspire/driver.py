"""Inspire's RH56 hands, over their own serial protocol."""

from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    JointState,
    Mode,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    clock,
)
from robot_io_drivers.common.lone_device import require_one
from robot_io_drivers.common.polled_line import PolledLine
from robot_io_drivers.inspire import protocol
from robot_io_drivers.inspire.fingers import Finger, Fingers
from robot_io_drivers.inspire.grasps import Grasps
from robot_io_drivers.inspire.protocol import SHORTS
from robot_io_drivers.serial_link import SerialLink

_Fraction = Annotated[float, Field(ge=0.001, le=1)]
_FASTEST = 100
_HEALTH_PERIOD = clock.SECOND // 20
_PLAUSIBLE = range(-100, protocol.OPEN + 101)


class InspireDriver(Driver):
    """One hand. It reads the angles on every tick, and the errors and temperatures in turn."""

    kinds = ("hand",)
    addresses = ("port",)
    emulator = "robot_io_drivers.inspire.emulator:InspireEmulator"

    class Options(BaseModel):
        """The `hardware` keys of an Inspire hand."""

        port: Path | None = None
        """The serial port."""
        baud: Annotated[int, Field(ge=9600, le=921600)] = 115200
        """As set in the hand."""
        id: Annotated[int, Field(ge=1, le=254)] = 1
        """On the bus."""
        fingers: dict[Finger, str] = Field(default_factory=dict)
        """Each finger's joint. Default: by the [joints' names](docs/grippers.md#inspire)."""
        speed: _Fraction = 0.5
        """The share of its fastest."""
        force: _Fraction = 0.5
        """A finger stops at this share of 1000 g."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity", "pd")

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        require_one(devices, _FASTEST)
        Fingers(devices[0], options[devices[0].name].fingers)
        return Review()

    def open(self) -> None:
        device = self.connection.devices[0]
        options = self.connection.options[device.name]
        self._options = options
        self._fingers = Fingers(device, options.fingers)
        link = SerialLink(options.port, options.baud)
        probe = self._request(protocol.ANGLE, 12)
        self._line = PolledLine(link, probe, f"the hand with ID {options.id}")
        self._absences = self._line.absences
        self._health_due = 0
        self._health: dict[int, bytes] = {}
        """Errors and temperatures, with the one that was read longest ago first."""
        self._written: dict[int, bytes] = {}
        self._temperatures: deque[list[int]] = deque(maxlen=2)
        """The last two readings. One is reported for several ticks, so a glitch could pass for a
        hot motor; the lower of the two is used."""
        self._grasps = Grasps()

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        angles = self._angles()
        stamp = self._line.asked_at
        self._forget_after_absence()
        due = [a for a in (protocol.ERRORS, protocol.TEMPERATURE) if a not in self._health]
        if not due and now >= self._health_due:
            due = [next(iter(self._health))]
        for address in due:
            self._health.pop(address, None)
            self._health[address] = self._read(address, 6)
            self._health_due = now + _HEALTH_PERIOD
            if address == protocol.TEMPERATURE:
                self._temperatures.append(list(self._health[address]))
        goals = SHORTS.unpack(self._written.get(protocol.GOAL, b"\xff" * SHORTS.size))
        errors = self._grasps.faults(self._health[protocol.ERRORS], angles, goals, now)
        return [
            JointState(
                stamp=stamp,
                name=device.joints,
                position=self._fingers.positions(angles),
                target=None if protocol.UNCHANGED in goals else self._fingers.positions(goals),
                temperature=self._fingers.by_joint(np.min(self._temperatures, axis=0)),
                fault=self._describe_fault(errors),
            )
        ]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if setpoint.position is None:
            raise DeviceError("an Inspire hand takes positions only; its grip is `force`")
        goals = self._fingers.angles(setpoint.position)
        if setpoint.kp is not None:  # with no stiffness, a position means nothing
            goals = np.where(self._fingers.by_channel(setpoint.kp) > 0, goals, protocol.UNCHANGED)
        self._forget_after_absence()
        if self._grasps.would_release(goals):
            self._release_grasps()
        self._set(protocol.SPEED, [round(1000 * self._options.speed)] * 6)
        self._set(protocol.FORCE_LIMIT, [round(1000 * self._options.force)] * 6)
        self._set(protocol.GOAL, goals)

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """Its fingers lock, so it can't be damped or limp: it then stops where it is."""
        if how != "hold":
            self._stop_in_place()

    def clear_fault(self, device: Device) -> None:
        if any(self._read(protocol.ERRORS, 6)):
            self._clear_errors()
        self._health.clear()

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self._line.lost))

    def close(self) -> None:
        self._line.close()

    def _release_grasps(self) -> None:
        """The hand clears every finger's error at once, and a fault must await a reset."""
        errors = np.frombuffer(self._read(protocol.ERRORS, 6), np.uint8)
        if not errors[~self._grasps.holding].any():
            self._clear_errors()
        self._health.pop(protocol.ERRORS, None)

    def _clear_errors(self) -> None:
        self._stop_in_place()  # or a stalled finger would push on
        self._line.ask(protocol.write(self._options.id, protocol.CLEAR_ERRORS, b"\x01"))
        self._grasps.holding[:] = False

    def _angles(self) -> tuple[int, ...]:
        angles = SHORTS.unpack(self._read(protocol.ANGLE, SHORTS.size))
        if not all(angle in _PLAUSIBLE for angle in angles):
            self._line.lost["bad_packets"] += 1
            raise DeviceError(f"the hand gives the angles {angles}, not 0 to 1000. Is it an RH56?")
        return angles

    def _stop_in_place(self) -> None:
        self._written.pop(protocol.GOAL, None)
        self._set(protocol.GOAL, np.clip(self._angles(), 0, protocol.OPEN))

    def _set(self, address: int, values: Any) -> None:
        data = SHORTS.pack(*values)
        if data != self._written.get(address):
            self._line.ask(protocol.write(self._options.id, address, data))
            self._written[address] = data

    def _request(self, address: int, size: int) -> protocol.Request:
        return protocol.read(self._options.id, address, size)

    def _read(self, address: int, size: int) -> bytes:
        return protocol.data_of(self._line.ask(self._request(address, size)))

    def _forget_after_absence(self) -> None:
        if self._absences != self._line.absences:
            self._absences = self._line.absences
            self._health = {}
            self._written = {}

    def _describe_fault(self, errors: bytes) -> str:
        problems = []
        for joint, bits in zip(self._fingers.joints, errors, strict=True):
            for bit, problem in enumerate(protocol.ERROR_BITS):
                if bits >> bit & 1:
                    problems.append(f"{joint} is {problem}")
        if not problems:
            return ""
        return f"{', '.join(problems)}. Free it, and run `robot-io reset`"

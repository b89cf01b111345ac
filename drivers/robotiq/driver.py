"""Robotiq's 2F-85, 2F-140 and Hand-E, over Modbus RTU."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    End,
    JointState,
    Mode,
    ModelJoint,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    clock,
)
from robot_io_drivers.common import modbus
from robot_io_drivers.common.lone_device import require_one
from robot_io_drivers.common.polled_line import PolledLine
from robot_io_drivers.robotiq import protocol
from robot_io_drivers.robotiq.protocol import Status, Stroke
from robot_io_drivers.serial_link import SerialLink

_Count = Annotated[int, Field(ge=0, le=255)]
_Fraction = Annotated[float, Field(ge=0, le=1)]
_SPACING = 0.005  # seconds between requests: the gripper's own cycle
_RESET_TIMEOUT = clock.SECOND // 5
_ASK_FOR_RESET = "Clear its fingers, and run `robot-io reset`: they will open and close fully"


class RobotiqDriver(Driver):
    """One gripper. Activation sweeps the fingers, so only an operator's reset starts it."""

    kinds = ("gripper",)
    addresses = ("port",)
    emulator = "robot_io_drivers.robotiq.emulator:RobotiqEmulator"

    class Options(BaseModel):
        """The `hardware` keys of a Robotiq gripper."""

        port: Path | None = None
        """The serial port."""
        baud: Annotated[int, Field(ge=1200, le=115200)] = 115200
        """As set in the gripper."""
        id: Annotated[int, Field(ge=1, le=247)] = 9
        """Its Modbus address."""
        closed_at: Literal["lower", "upper"] | None = None
        """The end of the joint's range at which the fingers meet. Default: the device's own
        `closed_at`, or the model's shape, or else `upper` for a hinge and `lower` for a slide."""
        counts: tuple[_Count, _Count] = (3, 230)
        """What the gripper reads when open, and when closed. The default is a 2F's. The joint is
        linear between them."""
        speed: _Fraction = 1.0
        """From its slowest to its fastest. Keep `limits.velocity` below this speed, or the fingers
        lag and run on after a stop."""
        force: _Fraction = 0.2
        """From its weakest to its strongest."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity", "pd")

    @classmethod
    def closed_end(cls, joint: ModelJoint, options: Any) -> End | None:
        """Robotiq's own models of the 2F are open at zero, and those of the Hand-E closed."""
        return options.closed_at or joint.closed_at or ("lower" if joint.slides else "upper")

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        require_one(devices, 1 / (2 * _SPACING))
        device = devices[0]
        own = options[devices[0].name]
        if len(device.joints) != 1:
            raise DeviceError("it has one motor; list one joint, and let the others mimic it")
        if not math.isfinite(device.model_joints[0].upper - device.model_joints[0].lower):
            raise DeviceError(f"{device.joints[0]} needs a range in the model, from open to closed")
        if own.counts[0] >= own.counts[1]:
            raise DeviceError("`counts` is [open, closed], and closed is the greater")
        joint = device.model_joints[0]
        end = joint.closed_at
        note = f"it is taken to be closed at {device.joints[0]}'s {end} end; see `closed_at`."
        return Review(notes=[] if own.closed_at or joint.closed_at_stated else [note])

    def open(self) -> None:
        device = self.connection.devices[0]
        options = self.connection.options[device.name]
        self._options = options
        self._stroke = Stroke(device, options)
        self._poll = modbus.read(options.id, protocol.STATUS, 3)
        link = SerialLink(options.port, options.baud)
        self._line = PolledLine(link, self._poll, f"the gripper with ID {options.id}", _SPACING)
        self._status: Status | None = None
        self._absences_at_status = -1
        self._sent: bytes | None = None

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        status = self._ask_status()
        fault = _describe_fault(status)
        if not fault:
            self._stroke.widen(status.position)
        target = None
        if status.is_going and not fault:
            target = np.array([self._stroke.position(status.goal)])
        return [
            JointState(
                stamp=self._line.asked_at,
                name=device.joints,
                position=np.array([self._stroke.position(status.position)]),
                target=target,
                fault=fault,
            )
        ]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if setpoint.position is None:
            raise DeviceError("a Robotiq gripper takes positions only; its grip is `force`")
        fault = _describe_fault(self._known_status())
        if fault:  # a command could activate it
            raise DeviceError(fault)
        self._command(protocol.ACTIVATE | protocol.GO_TO, self._stroke.count(setpoint.position[0]))

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """Its fingers lock, so it can't be damped or limp. To hold, it keeps a grasp."""
        status = self._ask_status()
        must_halt = how != "hold" or status.motion == protocol.MOVING
        if must_halt and status.is_going and not _describe_fault(status):
            self._command(protocol.ACTIVATE, status.position)

    def clear_fault(self, device: Device) -> None:
        status = self._ask_status()
        if status.stage and status.fault < protocol.FIRST_MAJOR_FAULT:
            return  # it needs no reset, and may be holding something
        self._command(0, 0)
        deadline = clock.now() + _RESET_TIMEOUT
        while self._ask_status().stage:  # it acts on the bit's rising edge
            if clock.now() > deadline:
                raise DeviceError("the gripper does not reset. Switch its power off and on")
        self._command(protocol.ACTIVATE, 0)
        self._status = status._replace(stage=protocol.ACTIVATING, fault=0)

    def interrupt(self, device: Device) -> None:
        if self._known_status().stage == protocol.ACTIVATING:
            self._command(0, 0)

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self._line.lost), warning=self._stroke.warning)

    def close(self) -> None:
        with contextlib.suppress(DeviceError):  # or it would sweep on, with no e-stop to end it
            self.interrupt(self.connection.devices[0])
        self._line.close()

    def _ask_status(self) -> Status:
        status = Status.parse(self._line.ask(self._poll)[3:-2])
        if self._absences_at_status != self._line.absences or not status.is_going:
            self._sent = None
        self._status = status
        self._absences_at_status = self._line.absences
        return status

    def _known_status(self) -> Status:
        is_current = self._absences_at_status == self._line.absences
        return self._status if self._status and is_current else self._ask_status()

    def _command(self, flags: int, goal: int) -> None:
        speed = round(255 * self._options.speed)
        force = round(255 * self._options.force)
        registers = bytes([flags, 0, 0, goal, speed, force])
        if registers != self._sent:
            self._line.ask(modbus.write(self._options.id, protocol.COMMAND, registers))
            self._sent = registers


def _describe_fault(status: Status) -> str:
    if status.fault in protocol.MAJOR_FAULTS:
        return f"{protocol.MAJOR_FAULTS[status.fault]}. {_ASK_FOR_RESET}"
    if status.fault == protocol.TOO_HOT:
        return "it is too hot. Let it cool"
    if status.stage == protocol.ACTIVATING:
        return "it is activating. Wait until its fingers are still"
    if status.stage != protocol.READY:
        return f"it is not activated. {_ASK_FOR_RESET}"
    return ""

"""An arm, and what is fitted to it, behind a controller on the network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from robot_io.hal import (
    Device,
    DeviceClock,
    DeviceError,
    Driver,
    Identity,
    JointState,
    Mode,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    Wrench,
    clock,
    require,
)
from robot_io_drivers.common.arm_controller.catch_up import CUT_SHORT, CatchUp
from robot_io_drivers.common.arm_controller.parts import ARM, GRIPPER, Command, Reading
from robot_io_drivers.common.arm_controller.session import Session

Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=253)]
_SILENCE = clock.SECOND // 4
_OPEN_TIMEOUT = 20 * clock.SECOND  # a worker that can't connect ends much sooner
_RESET_WAIT = clock.SECOND // 10
_HELD = 0.02  # radians; a controller's target further than this from the arm is an old one
_NEAR = 0.1  # radians; a first setpoint further than this from the arm would be a jump


@dataclass
class _PartState:
    """What the driver knows of an arm or gripper. It outlasts the workers."""

    reading: Reading = field(default_factory=lambda: Reading(ticks=0, position=[]))
    stamp: int = 0
    fault: str = ""
    reset: int = 0
    """The number of a reset that has been asked for and is not yet done, or zero."""
    driven: bool = False
    next_due: int = clock.NEVER
    """While an arm is in motion, the time after which its next setpoint is too late."""
    catch_up: CatchUp | None = None


class ControllerDriver(Driver):
    """The base of drivers whose SDK runs in a worker process.

    These arms can't be damped, so `damp` holds too. `limp` applies their brakes.
    """

    addresses = ("host",)
    session: ClassVar[str]
    """The module that talks to the SDK, in the worker."""
    sdk: ClassVar[tuple[str, str]]
    """The SDK's module, and its package."""
    joint_counts: ClassVar[tuple[int, ...]]
    fastest: ClassVar[float]
    advice: ClassVar[str]
    """What to check when it can't be reached."""
    braking_advice: ClassVar[str]
    """What to do instead, if it does not go limp."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity")

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        kinds = [device.kind for device in devices]
        if ARM not in kinds or len(set(kinds)) < len(kinds):
            raise DeviceError("it serves one arm, and at most one device of each other kind")
        for device in devices:
            if device.rate > cls.fastest:
                raise DeviceError(f"lower {device.name}'s `rate` to {cls.fastest:g} or less")
            if device.kind == ARM and len(device.joints) not in cls.joint_counts:
                counts = " or ".join(map(str, cls.joint_counts))
                raise DeviceError(f"list {counts} joints for {device.name}, from the base outward")
            if device.kind == GRIPPER and not (
                len(device.joints) == 1 and math.isfinite(_stroke(device)[1])
            ):
                raise DeviceError(f"{device.name} needs one joint, with a range from shut to open")
        return Review()

    def settings(self, devices: Mapping[str, Device]) -> dict[str, Any]:
        """The session's settings, besides `host` and `rate`. `devices` are by kind."""
        raise NotImplementedError

    def open(self) -> None:
        require(*self.sdk, "this driver")
        devices: dict[str, Device] = {d.kind: d for d in self.connection.devices}
        hosts = (options.host for options in self.connection.options.values())
        self._host = next(filter(None, hosts), None)
        if self._host is None:
            raise DeviceError("give the controller's address as `host`")
        self._parts = {kind: _PartState() for kind, device in devices.items() if device.actuated}
        self._clock = DeviceClock(1.0)
        self._last_stamps = dict.fromkeys(devices, 0)
        rate = max(device.rate for device in devices.values())
        settings = {"host": self._host, "rate": rate, **self.settings(devices)}
        self._session = Session(self.session, settings)
        deadline = clock.now() + _OPEN_TIMEOUT
        while not all(part.stamp for part in self._parts.values()):
            self._receive(0.05)
            if self._session.failure or clock.now() > deadline:
                self._session.close()
                raise DeviceError(self._absence_message("no answer"))

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        part = self._require_present(device)
        reading = part.reading
        stamp = part.stamp
        if stamp <= self._last_stamps[device.kind]:
            return []
        self._last_stamps[device.kind] = stamp
        if not device.actuated:
            force, torque = np.split(np.array(reading.wrench), 2)
            return [Wrench(stamp=stamp, force=force, torque=torque)]
        state = JointState(
            stamp=stamp,
            name=device.joints,
            position=np.array(reading.position),
            fault=part.fault,
        )
        for name in ("velocity", "effort", "target", "temperature"):
            values = getattr(reading, name)
            if values is not None:
                setattr(state, name, np.array(values))
        if device.kind == GRIPPER:
            closed, travel = _stroke(device)
            state.position = closed + travel * state.position
            state.target = None if state.target is None else closed + travel * state.target
        elif state.target is not None:
            state.target = _held_position(reading)
        return [state]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        position = setpoint.position
        velocity = setpoint.velocity
        if position is None or velocity is None or setpoint.mode == "pd":
            raise DeviceError(f"it takes positions and velocities, not {setpoint.mode} commands")
        part = self._require_present(device)
        if part.driven and now > part.next_due:
            part.fault = part.fault or "its setpoints broke off in a motion. Free the computer"
            self.stop(device, "hold", now)
        if part.fault:
            raise DeviceError(part.fault)
        if device.kind == GRIPPER:
            closed, travel = _stroke(device)
            position = ((position - closed) / travel).clip(0, 1)
            velocity = velocity / travel
        elif not part.driven and np.abs(position - part.reading.position).max() > _NEAR:
            raise DeviceError("its first setpoint is far from where it is, so it would jump")
        elif part.reading.engagement:
            part.catch_up = part.catch_up or CatchUp(device, _held_position(part.reading))
            position = part.catch_up.toward(position, velocity)
        part.driven = True
        part.next_due = now + _SILENCE if device.kind == ARM and velocity.any() else clock.NEVER
        self._send(
            Command(
                device.kind,
                "move",
                part.reading.engagement,
                position.tolist(),
                velocity.tolist(),
            )
        )

    def stop(self, device: Device, how: Stop, now: int) -> None:
        if how == "limp" and not self.goes_limp:
            raise DeviceError(self.braking_advice)
        self._parts[device.kind].driven = False
        self._session.send(
            Command(device.kind, "stop")
        )  # if it's lost, having no commands stops it
        if how == "limp":
            self._require_present(device)
            self._send(Command(device.kind, "limp"))

    def clear_fault(self, device: Device) -> None:
        if not (device.actuated and self._parts[device.kind].fault):
            return
        part = self._require_present(device)
        part.reset = clock.now()
        part.driven = False
        self._send(Command(device.kind, "reset", part.reset))
        while part.reset and clock.now() < part.reset + _RESET_WAIT:  # most are done by then
            self._receive(0.005)
        for sample in self.read(device, clock.now()):  # an enable may come before the next tick
            self.connection.emit(device.name, sample)

    def interrupt(self, device: Device) -> None:
        part = self._parts[device.kind]
        has_joined = part.catch_up and not part.catch_up.is_behind
        if device.kind == ARM and part.driven and not has_joined:
            part.fault = part.fault or CUT_SHORT
            self.stop(device, "hold", 0)

    def report(self, device: Device) -> Report:
        if device.kind != ARM:
            return Report()
        lost = {"connections": self._session.exits} if self._session.exits else {}
        return Report(lost=lost, warning=self._parts[ARM].reading.warning)

    def identify(self, device: Device) -> Sequence[Identity]:
        identity = self._session.identities.get(device.kind)
        return [identity] if identity and identity != Identity() else []

    def close(self) -> None:
        self._session.close()

    def _receive(self, wait: float = 0.0) -> None:
        for reading in self._session.receive(wait):
            part = self._parts[reading.part]
            if reading.engagement != part.reading.engagement:
                part.catch_up = None
            if part.reset and reading.reset == part.reset:
                part.fault = ""
                part.reset = 0
            part.reading = reading
            part.fault = reading.fault or part.fault
            part.stamp = reading.arrival
            if reading.part == ARM:
                part.stamp = self._clock.stamp(reading.ticks, reading.arrival)

    def _require_present(self, device: Device) -> _PartState:
        """The state of the device's part. Raises DeviceError if it, or the arm, is silent."""
        self._receive()
        part = self._parts.get(device.kind, self._parts[ARM])
        timeout = max(_SILENCE, clock.nanoseconds(3 / device.sample_rate))
        watched = [(ARM, self._parts[ARM], _SILENCE), (device.kind, part, timeout)]
        for name, watched_part, limit in watched:
            if self._session.failure or clock.now() - watched_part.reading.arrival > limit:
                if part.driven and device.kind == ARM:
                    part.fault = part.fault or "its connection was lost while it was driven"
                    self.stop(device, "hold", 0)
                raise DeviceError(self._absence_message(f"the {name} is frozen or cut off"))
        return part

    def _send(self, command: Command) -> None:
        if not self._session.send(command):
            raise DeviceError(self._absence_message("its SDK takes no commands"))

    def _absence_message(self, otherwise: str) -> str:
        return (
            f"the controller at {self._host}: {self._session.failure or otherwise}. {self.advice}"
        )


def _stroke(gripper: Device) -> tuple[float, float]:
    """Its joint's position when closed, and the travel from there to open."""
    closed, opened = gripper.model_joints[0].stroke
    return closed, opened - closed


def _held_position(arm: Reading) -> np.ndarray:
    """Where the arm is held. Its controller's target can be from before it was moved by hand."""
    is_held = arm.target and np.abs(np.subtract(arm.target, arm.position)).max() < _HELD
    return np.array(arm.target if is_held else arm.position)

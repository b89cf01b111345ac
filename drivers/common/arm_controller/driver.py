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
from robot_io_drivers.common.arm_controller.parts import ARM, GRIPPER, Order, Reading
from robot_io_drivers.common.arm_controller.session import Session

Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=253)]
_SILENCE = clock.SECOND // 4
_OPENING = 20 * clock.SECOND  # a worker that can't connect ends much sooner
_RESETTING = clock.SECOND // 10
_HELD, _NEAR = 0.02, 0.1  # radians


@dataclass
class _Known:
    """About one part. It outlasts the workers."""

    reading: Reading = field(default_factory=lambda: Reading(ticks=0, position=[]))
    stamp: int = 0
    fault: str = ""
    reset: int = 0
    """The one that has been asked for, and is not yet done."""
    driven: bool = False
    next_due: int = clock.NEVER
    """While an arm is in motion, when its next setpoint would be too late to go on from."""
    catch_up: CatchUp | None = None


class ControllerDriver(Driver):
    """These arms can't be damped, so that holds too. `limp` applies their brakes."""

    addresses = ("host",)
    session: ClassVar[str]
    """The module that talks to the SDK, in the worker."""
    sdk: ClassVar[tuple[str, str]]
    """Its module, and its package."""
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
        """The session's, besides `host` and `rate`. `devices` are by kind."""
        raise NotImplementedError

    def open(self) -> None:
        require(*self.sdk, "this driver")
        devices: dict[str, Device] = {d.kind: d for d in self.connection.devices}
        hosts = (options.host for options in self.connection.options.values())
        self._host = next(filter(None, hosts), None)
        if self._host is None:
            raise DeviceError("give the controller's address as `host`")
        self._parts = {kind: _Known() for kind, device in devices.items() if device.actuated}
        self._clock = DeviceClock(1.0)
        self._given = dict.fromkeys(devices, 0)
        rate = max(device.rate for device in devices.values())
        settings = {"host": self._host, "rate": rate, **self.settings(devices)}
        self._session = Session(self.session, settings)
        deadline = clock.now() + _OPENING
        while not all(known.stamp for known in self._parts.values()):
            self._listen(0.05)
            if self._session.failure or clock.now() > deadline:
                self._session.close()
                raise DeviceError(self._absence("no answer"))

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        known = self._present(device)
        reading = known.reading
        stamp = known.stamp
        if stamp <= self._given[device.kind]:
            return []
        self._given[device.kind] = stamp
        if not device.actuated:
            force, torque = np.split(np.array(reading.wrench), 2)
            return [Wrench(stamp=stamp, force=force, torque=torque)]
        state = JointState(
            stamp=stamp, name=device.joints, position=np.array(reading.position), fault=known.fault
        )
        for name in ("velocity", "effort", "target", "temperature"):
            if (values := getattr(reading, name)) is not None:
                setattr(state, name, np.array(values))
        if device.kind == GRIPPER:
            shut, travel = _stroke(device)
            state.position = shut + travel * state.position
            state.target = None if state.target is None else shut + travel * state.target
        elif state.target is not None:
            state.target = _held(reading)
        return [state]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        position = setpoint.position
        velocity = setpoint.velocity
        if position is None or velocity is None or setpoint.mode == "pd":
            raise DeviceError(f"it takes positions and velocities, not {setpoint.mode} commands")
        known = self._present(device)
        if known.driven and now > known.next_due:
            known.fault = known.fault or "its setpoints broke off in a motion. Free the computer"
            self.stop(device, "hold", now)
        if known.fault:
            raise DeviceError(known.fault)
        if device.kind == GRIPPER:
            shut, travel = _stroke(device)
            position = ((position - shut) / travel).clip(0, 1)
            velocity = velocity / travel
        elif not known.driven and np.abs(position - known.reading.position).max() > _NEAR:
            raise DeviceError("its first setpoint is far from where it is, so it would jump")
        elif known.reading.turn:
            known.catch_up = known.catch_up or CatchUp(device, _held(known.reading))
            position = known.catch_up.toward(position, velocity)
        known.driven = True
        known.next_due = now + _SILENCE if device.kind == ARM and velocity.any() else clock.NEVER
        self._send(
            Order(device.kind, "move", known.reading.turn, position.tolist(), velocity.tolist())
        )

    def stop(self, device: Device, how: Stop, now: int) -> None:
        if how == "limp" and not self.goes_limp:
            raise DeviceError(self.braking_advice)
        self._parts[device.kind].driven = False
        self._session.send(Order(device.kind, "stop"))  # if it's lost, having no orders stops it
        if how == "limp":
            self._present(device)
            self._send(Order(device.kind, "limp"))

    def clear_fault(self, device: Device) -> None:
        if not (device.actuated and self._parts[device.kind].fault):
            return
        known = self._present(device)
        known.reset = clock.now()
        known.driven = False
        self._send(Order(device.kind, "reset", known.reset))
        while known.reset and clock.now() < known.reset + _RESETTING:  # most are done by then
            self._listen(0.005)
        for sample in self.read(device, clock.now()):  # an enable may come before the next tick
            self.connection.emit(device.name, sample)

    def interrupt(self, device: Device) -> None:
        known = self._parts[device.kind]
        has_joined = known.catch_up and not known.catch_up.is_behind
        if device.kind == ARM and known.driven and not has_joined:
            known.fault = known.fault or CUT_SHORT
            self.stop(device, "hold", 0)

    def report(self, device: Device) -> Report:
        if device.kind != ARM:
            return Report()
        lost = {"connections": self._session.endings} if self._session.endings else {}
        return Report(lost=lost, warning=self._parts[ARM].reading.warning)

    def identify(self, device: Device) -> Sequence[Identity]:
        identity = self._session.identities.get(device.kind)
        return [identity] if identity and identity != Identity() else []

    def close(self) -> None:
        self._session.close()

    def _listen(self, wait: float = 0.0) -> None:
        for reading in self._session.receive(wait):
            known = self._parts[reading.part]
            if reading.turn != known.reading.turn:
                known.catch_up = None
            if known.reset and reading.reset == known.reset:
                known.fault = ""
                known.reset = 0
            known.reading, known.fault = reading, reading.fault or known.fault
            known.stamp = reading.arrival
            if reading.part == ARM:
                known.stamp = self._clock.stamp(reading.ticks, reading.arrival)

    def _present(self, device: Device) -> _Known:
        self._listen()
        known = self._parts.get(device.kind, self._parts[ARM])
        patience = max(_SILENCE, clock.nanoseconds(3 / device.sample_rate))
        heard = (ARM, self._parts[ARM], _SILENCE), (device.kind, known, patience)
        for name, part, silence in heard:
            if self._session.failure or clock.now() - part.reading.arrival > silence:
                if known.driven and device.kind == ARM:
                    known.fault = known.fault or "its connection was lost while it was driven"
                    self.stop(device, "hold", 0)
                raise DeviceError(self._absence(f"the {name} is frozen or cut off"))
        return known

    def _send(self, order: Order) -> None:
        if not self._session.send(order):
            raise DeviceError(self._absence("its SDK takes no orders"))

    def _absence(self, otherwise: str) -> str:
        return (
            f"the controller at {self._host}: {self._session.failure or otherwise}. {self.advice}"
        )


def _stroke(gripper: Device) -> tuple[float, float]:
    """Where its joint is shut, and how far it opens."""
    shut, wide = gripper.model_joints[0].stroke
    return shut, wide - shut


def _held(arm: Reading) -> np.ndarray:
    """A controller's target can be an old one, from before the arm was moved by hand."""
    is_held = arm.target and np.abs(np.subtract(arm.target, arm.position)).max() < _HELD
    return np.array(arm.target if is_held else arm.position)

"""All of a servo bus's emulator but its maker's protocol and control table."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from robot_io.emulation import Joints, SerialEmulator
from robot_io.timing import clock
from robot_io_drivers.servo.driver import ServoDriver
from robot_io_drivers.servo.joints import TICK, ServoJoint, ids_of
from robot_io_drivers.servo.truth import swapped_port, true_joints, truth_of

_LATE = 0.04  # seconds
_GEAR_DAMPING = 0.3  # of the gain that it has when powered


@dataclass
class Drive:
    """What a servo's own controller aims for, in its encoder's ticks and in N m."""

    position: float | None = None
    speed: float | None = None
    """With a position, the most that it goes at."""
    torque: float | None = None
    """With a position, the most that it exerts."""


@dataclass(eq=False)
class EmulatedServo:
    joint: ServoJoint
    index: int
    shaft: Joints | None
    """None for a leader's servos, and for shadows: they move nothing."""
    table: bytearray = field(default_factory=bytearray)
    encoder: float = 0.0
    pace: float = 0.0
    turns: int = 0
    """Whole turns that it has forgotten."""
    was_powered: bool = False
    """Until it has been, its joint stays at home, as if someone held it."""


class ServoEmulator(SerialEmulator):
    Driver: ClassVar[type[ServoDriver]]
    faults_known: ClassVar = {
        **SerialEmulator.faults_known,
        "silent_servo": "The servo with ID VALUE (default the last) does not answer.",
        "late_servo": "That servo answers 40 ms late.",
        "overheat": "That servo overheats, and shuts down.",
        "overload": "That servo reports an overload.",
        "power_cycle": "Every servo restarts: its torque goes off, and it forgets whole turns.",
    }

    @abstractmethod
    def _install(self, servo: EmulatedServo, number: int) -> None:
        """Fills its EEPROM, as for a robot that has been set up."""

    @abstractmethod
    def _boot(self, servo: EmulatedServo) -> None: ...

    @abstractmethod
    def _measure(self, servo: EmulatedServo, speed: float, torque: float) -> None: ...

    @abstractmethod
    def _drive_of(self, servo: EmulatedServo) -> Drive | None:
        """None while its torque is off."""

    @abstractmethod
    def _break_down(self, servo: EmulatedServo, fault: str) -> None: ...

    @abstractmethod
    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The ID, instruction and parameters of each packet that is now whole."""

    @abstractmethod
    def _obey(self, address: int, instruction: int, parameters: bytes) -> None: ...

    def open(self) -> dict[str, Any]:
        bus = self.Driver.Bus
        self._id, self._baud = bus.ID, bus.BAUD
        self.baud = self.Driver.bus_options(self.options).baud
        self.truth = truth_of(self.options)
        joints = true_joints(self.devices, self.options, self.Driver.Servo)
        is_leader = self.devices[0].kind == "leader"
        self._moved = None if is_leader else self.world.joints([j.name for j in joints])
        self._period = clock.nanoseconds(1 / max(device.rate for device in self.devices))
        self._due = 0
        self.servos: list[EmulatedServo] = []
        for index, joint in enumerate(joints):
            for number in ids_of(joint):
                moves = self._moved and number == joint.id
                shaft = self.world.joints([joint.name]) if moves else None
                self.servos.append(servo := EmulatedServo(joint, index, shaft))
                self._install(servo, number)
                bus.ID.store(servo.table, number)
                bus.BAUD.store(servo.table, bus.BAUDS.index(self.baud))
        self._targets = self._sense()
        self._restart()
        return super().open() | swapped_port(self.folder, self.devices)

    def tick(self, now: int) -> int:
        if self.faults.take("power_cycle"):
            self._restart()
        for fault in ("overheat", "overload"):
            if fault in self.faults:
                for servo in self._struck(fault):
                    self._break_down(servo, fault)
                self.faults.take(fault)
                self._due = now
        if now >= self._due:
            self.actuate()
        return self._due

    def receive(self, data: bytes) -> None:
        packets = list(self._packets(data))
        if packets:
            self._sense()
        for packet in packets:
            self._obey(*packet)

    def hears(self, baud: int) -> bool:
        """Each servo has a rate of its own."""
        self.baud = baud if baud in self.Driver.Bus.BAUDS else self.baud
        return baud == self.baud

    def listening(self, number: int | None = None) -> list[EmulatedServo]:
        code, silent = self.Driver.Bus.BAUDS.index(self.baud), self._struck("silent_servo")
        return [
            servo
            for servo in self.servos
            if number in (None, servo.table[self._id.address])
            and servo.table[self._baud.address] == code
            and servo not in silent
        ]

    def reply(self, replies: Sequence[tuple[EmulatedServo, bytes]], delay: float) -> None:
        late = self._struck("late_servo")
        prompt = next((at for at, (servo, _) in enumerate(replies) if servo in late), len(replies))
        for part, pause in ((replies[:prompt], 0), (replies[prompt:], _LATE)):
            if part:
                clock.sleep(pause)
                self.send(*(packet for _, packet in part), delay=delay)

    def actuate(self, only: Sequence[EmulatedServo] | None = None) -> None:
        """Under a speed limit a servo makes a profile, and feeds that profile's speed forward."""
        self._due = clock.now() + 2 * self._period
        for servo in self.servos if only is None else only:
            if servo.shaft:
                self._actuate(servo, self._drive_of(servo), servo.shaft)

    def _actuate(self, servo: EmulatedServo, drive: Drive | None, own: Joints) -> None:
        joint, index, kp, kd = servo.joint, servo.index, own.kp[0], own.kd[0]
        servo.was_powered |= drive is not None
        if drive is None or drive.position is None:
            self._targets[index] = own.position[0]
        effort = None
        if drive and drive.torque is not None:
            effort = drive.torque * len(ids_of(joint)) * TICK / joint.scale
        if drive is None:
            if servo.was_powered:
                own.drive(kp=0, kd=_GEAR_DAMPING * kd)
        elif drive.position is not None:
            goal, last = joint.position(drive.position + (joint.shift or 0)), self._targets[index]
            velocity, period = 0.0, self._period / clock.SECOND
            if drive.speed:
                stride = drive.speed * abs(joint.scale) * period
                goal = min(max(goal, last - stride), last + stride)
                mean = (goal - last) / period  # which is half a period old
                velocity = mean and mean + (mean - servo.pace) / 2
                servo.pace = mean
            self._targets[index] = goal
            most = math.inf if effort is None else abs(effort)
            own.drive(kp=kp, kd=kd, position=goal, velocity=velocity, most_effort=most)
        elif drive.speed is not None:
            own.drive(kp=0, kd=kd + kp, velocity=drive.speed * joint.scale)
        else:
            own.drive(kp=0, kd=0, effort=effort or 0.0)

    def _sense(self) -> np.ndarray:
        moved = self._moved
        position = moved.position if moved else self.world.by_hand(self.devices[0]).copy()
        velocity, effort = (moved.velocity, moved.effort) if moved else (0 * position,) * 2
        rows = list(zip(position.tolist(), velocity.tolist(), effort.tolist(), strict=True))
        for servo in self.servos:
            joint, (q, dq, force) = servo.joint, rows[servo.index]
            servo.encoder = joint.ticks(q) - (joint.shift or 0)
            self._measure(servo, dq / joint.scale, force * joint.scale / TICK / len(ids_of(joint)))
        return position

    def _restart(self) -> None:
        self._sense()
        for servo in self.servos:
            self._boot(servo)
        self._due = 0

    def _struck(self, fault: str) -> list[EmulatedServo]:
        if fault not in self.faults:
            return []
        number = self.faults.value(fault, self.servos[-1].table[self._id.address])
        return [servo for servo in self.servos if servo.table[self._id.address] == number]

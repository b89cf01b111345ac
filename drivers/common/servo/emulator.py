"""All of a servo bus's emulator but its maker's protocol and firmware."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from robot_io.emulation import SerialEmulator
from robot_io.hal import clock
from robot_io_drivers.common.servo.firmware import ROOM_TEMPERATURE, UPDATE_PERIOD, Firmware
from robot_io_drivers.common.servo.horn import Horn, drive_joint
from robot_io_drivers.common.servo.joints import ServoJoint, ids_of
from robot_io_drivers.common.servo.options import TrueServo, bus_options
from robot_io_drivers.common.servo.truth import swapped_port, true_joints, truth_of

_LATE = 0.04  # seconds
_CONTROL_TICK = clock.SECOND // 1000
_WHILE_MOVING = clock.nanoseconds(1.3 * UPDATE_PERIOD)  # a stream's next goal comes sooner
_AT_REST = clock.SECOND // 40
_TOO_HOT = 90.0
_EVENTS = ("overload", "turn", "warm")
Servo = TypeVar("Servo", bound=Firmware)


class ServoEmulator(SerialEmulator, Generic[Servo]):
    """Carries packets to each servo's firmware, and joins the servos' shafts to the world."""

    ServoOptions: ClassVar[type]
    faults_known: ClassVar = {
        **SerialEmulator.faults_known,
        "silent_servo": "The servo with ID VALUE (default the last) does not answer.",
        "late_servo": "That servo answers 40 ms late.",
        "overheat": "That servo is at 90 °C while this lasts, and shuts down.",
        "overload": "That servo's overload protection trips.",
        "turn": "That servo counts one more turn, as if it had been turned through its seam.",
        "warm": "Every servo is brought to VALUE °C (default 60).",
        "supply": "The supply gives VALUE volts (default 4.2).",
        "power_cycle": "Every servo restarts: its torque goes off, and it forgets whole turns.",
    }

    @abstractmethod
    def _build(self, joint: ServoJoint, number: int, true: TrueServo) -> Servo:
        """A servo on its kit's supply, with its EEPROM as `calibrate servos` leaves it."""

    @abstractmethod
    def _change_hands(self, servo: Servo, joint: ServoJoint) -> None:
        """Leaves its EEPROM as `truth.registers` says."""

    @abstractmethod
    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The ID, instruction and parameters of each packet that is now whole."""

    @abstractmethod
    def _obey(self, address: int, instruction: int, parameters: bytes) -> None: ...

    def open(self) -> dict[str, Any]:
        self.truth = truth_of(self.options)
        self.baud = bus_options(self.options).baud
        joints = true_joints(self.devices, self.options, self.ServoOptions)
        self._horns = [[self._fit(joint, number) for number in ids_of(joint)] for joint in joints]
        self.servos: list[Servo] = [horn.servo for horns in self._horns for horn in horns]
        self._rails = [servo.supply for servo in self.servos]
        self._overheated: list[Servo] = []
        self._moved = None
        if self.devices[0].kind != "leader":
            self._moved = self.world.joints([joint.name for joint in joints])
            friction, armature = np.array([sum(h.gears for h in horns) for horns in self._horns]).T
            self._moved.hold(self._moved.position)  # someone holds it until it is powered
            self._moved.set_gears(friction=friction, armature=armature)
        self._updated = self._due = clock.now()
        self._rows: list[tuple[float, ...]] = []
        self._restart()
        for joint, horns in zip(joints, self._horns, strict=True):
            for horn in horns:
                horn.servo.forgotten_turns -= self.truth.servos.get(joint.name, TrueServo()).turns
        self._update(clock.now())
        return super().open() | swapped_port(self)

    def tick(self, now: int) -> int:
        if self.faults.take("power_cycle"):
            self._restart()
        if now >= self._due or any(fault in self.faults for fault in _EVENTS):
            self._update(now)
        return self._due

    def receive(self, data: bytes) -> None:
        packets = list(self._packets(data))
        if packets:
            self.tick(clock.now())
            self._sense()
        for packet in packets:
            self._obey(*packet)

    def written(self) -> None:
        """What was written takes effect at the servos' next control tick."""
        self._due = min(self._due, clock.now() + _CONTROL_TICK)

    def settle(self) -> None:
        """Before a read, whose request and reply outlast that tick."""
        if self._due <= clock.now() + _CONTROL_TICK:
            self._update(clock.now())

    def hears(self, baud: int) -> bool:
        """Each servo has a rate of its own."""
        if baud != self.baud and any(servo.baud == baud for servo in self.servos):
            self.baud = baud
        return baud == self.baud

    def listening(self) -> dict[int, Servo]:
        silent = self.struck("silent_servo")
        return {s.id: s for s in self.servos if s.baud == self.baud and s not in silent}

    def reply(self, replies: Sequence[tuple[Servo, bytes]]) -> None:
        late = self.struck("late_servo")
        delay = max((servo.reply_delay for servo, _ in replies), default=0)
        prompt = next((at for at, (servo, _) in enumerate(replies) if servo in late), len(replies))
        for part, pause in ((replies[:prompt], 0), (replies[prompt:], _LATE)):
            if part:
                clock.sleep(pause)
                self.send(*(packet for _, packet in part), delay=delay)

    def struck(self, fault: str) -> list[Servo]:
        if fault not in self.faults:
            return []
        number = self.faults.value(fault, self.servos[-1].id)
        return [servo for servo in self.servos if servo.id == number]

    def _fit(self, joint: ServoJoint, number: int) -> Horn:
        true = self.truth.servos.get(joint.name, TrueServo())
        servo = self._build(joint, number, true)
        zero = servo.encoder_at(joint.ticks(0))
        steps = servo.encoder_at(joint.ticks(1)) - zero
        self._change_hands(servo, joint)
        return Horn(servo, zero if true.zero is None or number != joint.id else true.zero, steps)

    def _restart(self) -> None:
        self._sense()
        for servo in self.servos:
            servo.boot()
        self._due = 0

    def _sense(self) -> None:
        if self._moved:
            moved = self._moved
            columns = moved.position.tolist(), moved.velocity.tolist(), moved.effort.tolist()
        else:
            position = self.world.by_hand(self.devices[0]).tolist()
            columns = position, [0.0] * len(position), [0.0] * len(position)
        for horns, position, velocity, effort in zip(self._horns, *columns, strict=True):
            for horn in horns:
                horn.follow(position, velocity, effort / len(horns))

    def _update(self, now: int) -> None:
        seconds = (now - self._updated) / clock.SECOND
        self._updated = now
        self._sense()
        self._apply_faults()
        rows = [drive_joint(horns, seconds) for horns in self._horns]
        if self._moved and rows != self._rows:
            self._rows = rows
            kp, kd, position, velocity, effort, most, damping = np.array(rows).T
            self._moved.drive(
                kp=kp,
                kd=kd,
                position=position,
                velocity=velocity,
                effort=effort,
                most_effort=most,
                damping=damping,
            )
        is_at_rest = all(servo.profile.has_arrived for servo in self.servos)
        self._due = now + (_AT_REST if is_at_rest else _WHILE_MOVING)

    def _apply_faults(self) -> None:
        faults = self.faults
        supply = faults.value("supply", 4.2) if "supply" in faults else self.truth.supply
        main = max(self._rails)
        for servo, rail in zip(self.servos, self._rails, strict=True):
            given = main if supply is None else max(supply, 0.0)
            servo.supply = given if rail == main else min(rail, given)  # through a regulator
        if "warm" in faults:
            for servo in self.servos:
                servo.temperature = min(max(faults.value("warm", 60), 0), 150)
            faults.take("warm")
        for servo in self._overheated:
            servo.temperature = ROOM_TEMPERATURE
        self._overheated = self.struck("overheat")
        for servo in self._overheated:
            servo.temperature = _TOO_HOT
        if "overload" in faults:
            for servo in self.struck("overload"):
                servo.trip_overload()
            faults.take("overload")
        if "turn" in faults:
            for servo in self.struck("turn"):
                servo.forgotten_turns -= 1
            faults.take("turn")

"""What the servo emulators share, which is all but their makers' protocols and firmware."""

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
        """Makes a servo on its kit's supply, with its EEPROM as `calibrate servos` leaves it."""

    @abstractmethod
    def _apply_history(self, servo: Servo, joint: ServoJoint) -> None:
        """Changes its EEPROM to what `truth.registers` says."""

    @abstractmethod
    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The ID, instruction and parameters of each packet that is now whole."""

    @abstractmethod
    def _handle_packet(self, address: int, instruction: int, parameters: bytes) -> None: ...

    def open(self) -> dict[str, Any]:
        self.truth = truth_of(self.options)
        self.baud = bus_options(self.options).baud
        joints = true_joints(self.devices, self.options, self.ServoOptions)
        self._horns = [[self._fit(joint, number) for number in ids_of(joint)] for joint in joints]
        self.servos: list[Servo] = [horn.servo for horns in self._horns for horn in horns]
        self._rails = [servo.supply for servo in self.servos]
        self._overheated: list[Servo] = []
        self._joints = None
        if self.devices[0].kind != "leader":
            self._joints = self.world.joints([joint.name for joint in joints])
            friction, armature = np.array([sum(h.gears for h in horns) for horns in self._horns]).T
            self._joints.hold(self._joints.position)  # someone holds it until it is powered
            self._joints.set_gears(friction=friction, armature=armature)
        self._updated = clock.now()
        self._due = self._updated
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
            self._handle_packet(*packet)

    def written(self) -> None:
        """Call it after a write, which takes effect at the servos' next control tick."""
        self._due = min(self._due, clock.now() + _CONTROL_TICK)

    def settle(self) -> None:
        """Call it before a read, whose request and reply take longer than a control tick."""
        if self._due <= clock.now() + _CONTROL_TICK:
            self._update(clock.now())

    def accepts_baud(self, baud: int) -> bool:
        """Each servo has a baud rate of its own, so the bus takes any that one of them has."""
        if baud != self.baud and any(servo.baud == baud for servo in self.servos):
            self.baud = baud
        return baud == self.baud

    def responsive(self) -> dict[int, Servo]:
        silent = self.affected_by("silent_servo")
        return {s.id: s for s in self.servos if s.baud == self.baud and s not in silent}

    def reply(self, replies: Sequence[tuple[Servo, bytes]]) -> None:
        late = self.affected_by("late_servo")
        delay = max((servo.reply_delay for servo, _ in replies), default=0)
        prompt = next((at for at, (servo, _) in enumerate(replies) if servo in late), len(replies))
        packets = [packet for _, packet in replies]
        if packets[:prompt]:
            self.send(*packets[:prompt], delay=delay)
        if packets[prompt:]:
            clock.sleep(_LATE)
            self.send(*packets[prompt:], delay=delay)

    def affected_by(self, fault: str) -> list[Servo]:
        """The servo whose ID is this fault's value, if the fault is injected."""
        if fault not in self.faults:
            return []
        number = self.faults.value(fault, self.servos[-1].id)
        return [servo for servo in self.servos if servo.id == number]

    def _fit(self, joint: ServoJoint, number: int) -> Horn:
        true = self.truth.servos.get(joint.name, TrueServo())
        servo = self._build(joint, number, true)
        zero = servo.encoder_at(joint.ticks(0))
        steps = servo.encoder_at(joint.ticks(1)) - zero
        self._apply_history(servo, joint)
        if true.zero is not None and number == joint.id:
            zero = true.zero
        return Horn(servo, zero, steps)

    def _restart(self) -> None:
        self._sense()
        for servo in self.servos:
            servo.boot()
        self._due = 0

    def _sense(self) -> None:
        if self._joints:
            world_joints = self._joints
            columns = (
                world_joints.position.tolist(),
                world_joints.velocity.tolist(),
                world_joints.effort.tolist(),
            )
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
        if self._joints and rows != self._rows:
            self._rows = rows
            kp, kd, position, velocity, effort, max_effort, damping = np.array(rows).T
            self._joints.drive(
                kp=kp,
                kd=kd,
                position=position,
                velocity=velocity,
                effort=effort,
                most_effort=max_effort,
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
        self._overheated = self.affected_by("overheat")
        for servo in self._overheated:
            servo.temperature = _TOO_HOT
        if "overload" in faults:
            for servo in self.affected_by("overload"):
                servo.trip_overload()
            faults.take("overload")
        if "turn" in faults:
            for servo in self.affected_by("turn"):
                servo.forgotten_turns -= 1
            faults.take("turn")

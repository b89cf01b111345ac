"""A bus of X-series servos."""

import struct
from collections.abc import Iterator
from typing import Any

from robot_io.hal import clock
from robot_io_drivers.common.servo.calibration import Motor
from robot_io_drivers.common.servo.emulator import ServoEmulator
from robot_io_drivers.common.servo.joints import ServoJoint
from robot_io_drivers.common.servo.options import TrueServo
from robot_io_drivers.dynamixel import firmware, packets
from robot_io_drivers.dynamixel.driver import DynamixelServo
from robot_io_drivers.dynamixel.firmware import Item, Mode, Refusal, XSeries
from robot_io_drivers.dynamixel.motors import SHEETS

PING = 1
READ = 2
WRITE = 3
REBOOT = 8
SYNC_READ = 0x82
SYNC_WRITE = 0x83
FAST_SYNC_READ = 0x8A
_FAST_READ_SINCE = 45
_MODES = {
    "current": Mode.CURRENT,
    "velocity": Mode.VELOCITY,
    "position": Mode.POSITION,
    "multi_turn": Mode.EXTENDED_POSITION,
    "current_limited": Mode.CURRENT_BASED_POSITION,
}


class DynamixelEmulator(ServoEmulator[XSeries]):
    """Each servo is the `model` that the station names, on that model's rated supply."""

    ServoOptions = DynamixelServo

    def open(self) -> dict[str, Any]:
        self._parser = packets.Parser()
        self._received_at = clock.now()
        return super().open()

    def tick(self, now: int) -> int:
        for servo in self.servos:
            servo.silent_for = (now - self._received_at) / clock.SECOND
        return super().tick(now)

    def _build(self, joint: ServoJoint, number: int, true: TrueServo) -> XSeries:
        options = joint.options
        motor = joint.motor
        servo = XSeries(SHEETS[options.model], number, int(float(true.firmware or 52)))
        servo[Item.BAUD] = firmware.BAUDS.index(self.baud)
        is_reversed = joint.should_be_reversed
        if isinstance(motor, Motor):
            is_reversed = bool(motor.drive_mode & 1)
            servo[Item.HOMING_OFFSET] = motor.homing_offset
            servo[Item.MIN_POSITION] = max(motor.range_min, 0)
            servo[Item.MAX_POSITION] = min(max(motor.range_max, 0), 4095)
        if number != joint.id:  # a shadow faces its joint's servo
            is_reversed = not is_reversed
            servo[Item.HOMING_OFFSET] = -servo[Item.HOMING_OFFSET]
            servo[Item.SECONDARY_ID] = joint.id
        servo[Item.DRIVE_MODE] = firmware.REVERSE if is_reversed else 0
        usual = "multi_turn" if abs(servo[Item.HOMING_OFFSET]) > 1024 else "position"
        servo[Item.MODE] = _MODES[options.wanted_mode or usual]
        return servo

    def _apply_history(self, servo: XSeries, joint: ServoJoint) -> None:
        """LeRobot stores nothing in a Dynamixel that `calibrate servos` does not."""
        if self.truth.registers == "factory":
            new = XSeries(servo.sheet, servo.id, servo[Item.VERSION])
            new[Item.BAUD] = servo[Item.BAUD]
            new[Item.RETURN_DELAY] = 250
            servo.memory = new.memory

    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        return self._parser.feed(data)

    def _handle_packet(self, address: int, instruction: int, parameters: bytes) -> None:
        self._received_at = clock.now()
        start, size = struct.unpack("<HH", parameters[:4].ljust(4, b"\0"))
        servos = self.responsive()
        if address != packets.BROADCAST:
            servo = servos.get(address)
            if servo:
                self.reply([(servo, self._single(servos, address, instruction, parameters))])
        elif instruction == SYNC_WRITE:
            for at in range(4, len(parameters), size + 1):
                self._write(servos, parameters[at], start, parameters[at + 1 : at + 1 + size])
        elif instruction in (SYNC_READ, FAST_SYNC_READ):
            self.settle()
            self._sync_read(servos, parameters[4:], start, size, instruction == FAST_SYNC_READ)
        elif instruction == PING:
            self.reply([(s, self._single(servos, n, PING, b"")) for n, s in servos.items()])

    def _single(
        self, servos: dict[int, XSeries], number: int, instruction: int, parameters: bytes
    ) -> bytes:
        start, size = struct.unpack("<HH", parameters[:4].ljust(4, b"\0"))
        servo = servos[number]
        error = Refusal.NONE
        data = b""
        if instruction == PING:
            data = bytes(servo.memory[Item.MODEL.span] + servo.memory[Item.VERSION.span])
        elif instruction == READ:
            self.settle()
            data = servo.read(start, size)
            error = Refusal.NONE if len(data) == size else Refusal.ACCESS
        elif instruction == WRITE:
            error = self._write(servos, number, start, parameters[2:])
        elif instruction == REBOOT:
            servo.boot()
            self.written()
        else:
            error = Refusal.INSTRUCTION
        return packets.packet(number, packets.STATUS, bytes([servo.alert | error]) + data)

    def _write(self, servos: dict[int, XSeries], number: int, start: int, data: bytes) -> Refusal:
        if start >= Item.TORQUE.address:
            for shadow in servos.values():
                if shadow.memory[Item.SECONDARY_ID.address] == number:
                    self._write_to(shadow, start, data)
        return self._write_to(servos[number], start, data) if number in servos else Refusal.NONE

    def _write_to(self, servo: XSeries, start: int, data: bytes) -> Refusal:
        """A stream repeats the goal of an arm at rest, which gives its servos nothing to do."""
        is_repeat = servo.memory[start : start + len(data)] == data
        if not (is_repeat and servo.profile.has_arrived):
            self.written()
        return servo.write(start, data)

    def _sync_read(
        self, servos: dict[int, XSeries], ids: bytes, start: int, size: int, fast: bool
    ) -> None:
        """Each waits for the one before it, so none answers after one that is silent."""
        if fast:
            servos = {n: s for n, s in servos.items() if s[Item.VERSION] >= _FAST_READ_SINCE}
        count = next((at for at, number in enumerate(ids) if number not in servos), len(ids))
        asked = [servos[number] for number in ids[:count]]
        if not fast:
            bodies = ((s, bytes([s.alert]) + s.read(start, size)) for s in asked)
            self.reply([(s, packets.packet(s.id, packets.STATUS, body)) for s, body in bodies])
        elif asked:
            parts = [bytes([servo.alert, servo.id]) + servo.read(start, size) for servo in asked]
            slowest = next((s for s in self.affected_by("late_servo") if s in asked), asked[0])
            self.reply([(slowest, packets.fast_reply(parts, 1 + len(ids) * (size + 4)))])

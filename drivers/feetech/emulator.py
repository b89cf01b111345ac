"""A bus of STS3215 servos."""

from collections.abc import Iterator
from typing import Any

from robot_io.timing import clock
from robot_io_drivers.feetech import packets, table
from robot_io_drivers.feetech.driver import FeetechDriver
from robot_io_drivers.servo.emulator import Drive, EmulatedServo, ServoEmulator
from robot_io_drivers.servo.register import TURN, shortest

PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
_STALL_TORQUE = table.STALL_TORQUES["STS3215"]
_OVERHEAT, _OVERLOAD = 4, 32
_PAUSE = clock.SECOND // 200  # ends an unfinished packet


class FeetechEmulator(ServoEmulator):
    Driver = FeetechDriver

    def open(self) -> dict[str, Any]:
        self._parser, self._heard = packets.Parser(), 0
        self._saved: dict[EmulatedServo, bytes] = {}
        return super().open()

    def _install(self, servo: EmulatedServo, number: int) -> None:
        joint = servo.joint
        servo.table = data = bytearray(table.SIZE)
        low, high = joint.travel if joint.travel and joint.shift is not None else (0, TURN - 1)
        offset = max(shortest(-(joint.shift or 0)), -table.LARGEST_OFFSET)
        for register, value in {
            table.MODEL: 777,
            table.PHASE: 12,
            table.MAX_TORQUE: 1000,
            table.HOMING_OFFSET: offset,
            table.MIN_POSITION: max(int(low), 0),
            table.MAX_POSITION: min(int(high), TURN - 1),
        }.items():
            register.store(data, value)

    def _boot(self, servo: EmulatedServo) -> None:
        eeprom = self._saved.setdefault(servo, bytes(servo.table[: table.TORQUE.address]))
        servo.table = data = bytearray(eeprom.ljust(table.SIZE, b"\0"))
        for register, value in {
            table.TORQUE_LIMIT: 1000,
            table.LOCK: 1,
            table.VOLTAGE: round(10 * (self.truth.supply or 12)),
            table.TEMPERATURE: 35,
        }.items():
            register.store(data, value)  # its goal is zero, so torque alone makes it leap

    def _measure(self, servo: EmulatedServo, speed: float, torque: float) -> None:
        data = servo.table
        table.POSITION.store(data, self._reported(servo))
        table.SPEED.store(data, min(max(round(speed / table.speed_unit(data)), -32767), 32767))
        table.LOAD.store(data, min(max(round(1000 * torque / _STALL_TORQUE), -1000), 1000))

    def _drive_of(self, servo: EmulatedServo) -> Drive | None:
        data = servo.table
        if table.TORQUE.decode(data) != 1:
            return None
        low, high = table.MIN_POSITION.decode(data), table.MAX_POSITION.decode(data)
        goal = min(max(table.GOAL_POSITION.decode(data), low), high)
        share = (
            0.2 if table.STATUS.decode(data) & _OVERLOAD else table.TORQUE_LIMIT.decode(data) / 1000
        )
        return Drive(
            round(servo.encoder) + goal - self._reported(servo),  # never across the seam
            table.GOAL_SPEED.decode(data) * table.speed_unit(data),
            share * _STALL_TORQUE,
        )

    def _break_down(self, servo: EmulatedServo, fault: str) -> None:
        servo.table[table.STATUS.address] |= _OVERHEAT if fault == "overheat" else _OVERLOAD
        if fault == "overheat":
            table.TORQUE.store(servo.table, 0)
            table.TEMPERATURE.store(servo.table, 75)

    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        if clock.now() - self._heard > _PAUSE:
            self._parser.forget()
        self._heard = clock.now()
        return self._parser.feed(data)

    def _obey(self, address: int, instruction: int, parameters: bytes) -> None:
        start, size = parameters[:2].ljust(2, b"\0")
        replies = []
        if address != packets.BROADCAST:
            for servo in self.listening(address):
                if instruction == WRITE:
                    self._write(servo, start, parameters[1:])
                    self.actuate([servo])
                if instruction in (PING, READ, WRITE):
                    replies.append((servo, _status(servo, start, size * (instruction == READ))))
        elif instruction == SYNC_READ:
            asked = (servo for number in parameters[2:] for servo in self.listening(number))
            replies = [(servo, _status(servo, start, size)) for servo in asked]
        elif instruction == SYNC_WRITE:
            for at in range(2, len(parameters), size + 1):
                for servo in self.listening(parameters[at]):
                    self._write(servo, start, parameters[at + 1 : at + 1 + size])
                    if start in (table.TORQUE.address, table.GOAL_POSITION.address):
                        self.actuate([servo])
        delays = (2e-6 * table.RETURN_DELAY.decode(servo.table) for servo, _ in replies)
        self.reply(replies, max(delays, default=0))

    def _write(self, servo: EmulatedServo, start: int, data: bytes) -> None:
        if start < table.ID.address or start + len(data) > table.POSITION.address:
            return
        servo.table[start : start + len(data)] = data
        if start == table.GOAL_POSITION.address:
            servo.table[table.STATUS.address] &= ~_OVERLOAD
            if not table.STATUS.decode(servo.table):
                table.TORQUE.store(servo.table, 1)  # as users report of the real one
        if start < table.TORQUE.address and not table.LOCK.decode(servo.table):
            self._saved[servo] = bytes(servo.table[: table.TORQUE.address])

    @staticmethod
    def _reported(servo: EmulatedServo) -> int:
        return (round(servo.encoder) - table.HOMING_OFFSET.decode(servo.table)) % TURN


def _status(servo: EmulatedServo, start: int, size: int) -> bytes:
    data = servo.table
    answer = bytes(data[start : start + min(size, 240)])
    return packets.packet(table.ID.decode(data), table.STATUS.decode(data), answer)

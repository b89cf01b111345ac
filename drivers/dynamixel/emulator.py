"""A bus of X-series servos."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from robot_io.timing import clock
from robot_io_drivers.dynamixel import packets, table
from robot_io_drivers.dynamixel.driver import DynamixelDriver
from robot_io_drivers.servo.emulator import Drive, EmulatedServo, ServoEmulator
from robot_io_drivers.servo.register import TURN

PING, READ, WRITE, REBOOT, SYNC_READ, SYNC_WRITE, FAST_SYNC_READ = 1, 2, 3, 8, 0x82, 0x83, 0x8A
BAD_INSTRUCTION, BAD_RANGE, BAD_LENGTH, BAD_LIMIT, BAD_ACCESS = 2, 4, 5, 6, 7
_FIRMWARE, _GOALS, _READ_ONLY = 52, range(100, 120), 120
_SHUTDOWNS = {"overheat": 4, "overload": 32}


class DynamixelEmulator(ServoEmulator):
    Driver = DynamixelDriver

    def open(self) -> dict[str, Any]:
        self._parser, self._fed = packets.Parser(), clock.now()
        self._stopped_at: dict[EmulatedServo, int] = defaultdict(int)
        return super().open()

    def tick(self, now: int) -> int:
        for servo in self.servos:
            data = servo.table
            patience = table.WATCHDOG.decode(data) * table.WATCHDOG_UNIT
            if table.TORQUE.decode(data) and 0 < patience < (now - self._fed) / clock.SECOND:
                table.WATCHDOG.store(data, -1)
                self._stopped_at[servo] = self._reported(servo)
                table.GOAL_VELOCITY.store(data, 0)
                if _mode(servo) == "current":
                    table.GOAL_CURRENT.store(data, 0)
        return super().tick(now)

    def _install(self, servo: EmulatedServo, number: int) -> None:
        joint, options = servo.joint, servo.joint.options
        servo.table = data = bytearray(table.SIZE)
        shift = joint.shift or 0
        mode = options.wanted_mode or (
            "multi_turn" if abs(shift) > table.LARGEST_OFFSET else "position"
        )
        low, high = joint.travel if joint.travel and joint.shift is not None else (0, TURN - 1)
        for register, value in {
            table.MODEL: table.NUMBERS[options.model],
            table.FIRMWARE: _FIRMWARE,
            table.DRIVE_MODE: table.REVERSED * joint.was_reversed,
            table.MODE: table.MODE_CODES[mode],
            table.SECONDARY_ID: 255 if number == joint.id else joint.id,
            table.HOMING_OFFSET: shift,
            table.CURRENT_LIMIT: 1750,
            table.VELOCITY_LIMIT: 445,
            table.MIN_POSITION: max(int(low), 0),
            table.MAX_POSITION: min(int(high), TURN - 1),
        }.items():
            register.store(data, value)

    def _boot(self, servo: EmulatedServo) -> None:
        data = servo.table
        data[table.TORQUE.address :] = bytes(table.SIZE - table.TORQUE.address)
        table.VOLTAGE.store(data, round(10 * (self.truth.supply or 12)))
        table.TEMPERATURE.store(data, 35)
        table.GOAL_CURRENT.store(
            data, table.CURRENT_LIMIT.decode(data) * (_mode(servo) != "current")
        )
        self._fold(servo)
        table.GOAL_POSITION.store(data, self._reported(servo))

    def _measure(self, servo: EmulatedServo, speed: float, torque: float) -> None:
        data = servo.table
        current = torque / _model(servo).torque_unit if table.TORQUE.decode(data) else 0
        counts = min(max(round(current), -32768), 32767), round(speed / table.SPEED_UNIT)
        struct.pack_into("<hii", data, table.CURRENT.address, *counts, self._reported(servo))

    def _drive_of(self, servo: EmulatedServo) -> Drive | None:
        data, mode = servo.table, _mode(servo)
        if not table.TORQUE.decode(data):
            return None
        torque = table.GOAL_CURRENT.decode(data) * _model(servo).torque_unit
        if mode == "current":
            return Drive(torque=torque)
        if mode == "velocity":
            return Drive(speed=table.GOAL_VELOCITY.decode(data) * table.SPEED_UNIT)
        is_stopped = table.WATCHDOG.decode(data) < 0  # its goal may be taken up again afterwards
        goal = self._stopped_at[servo] if is_stopped else table.GOAL_POSITION.decode(data)
        return Drive(
            goal - table.effective_offset(data) + servo.turns * TURN,
            table.PROFILE_VELOCITY.decode(data) * table.SPEED_UNIT,
            torque if mode == "current_limited" else None,
        )

    def _break_down(self, servo: EmulatedServo, fault: str) -> None:
        servo.table[table.HARDWARE_ERROR.address] |= _SHUTDOWNS[fault]
        table.TORQUE.store(servo.table, 0)

    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        return self._parser.feed(data)

    def _obey(self, address: int, instruction: int, parameters: bytes) -> None:
        self._fed = clock.now()
        start, size = struct.unpack("<HH", parameters[:4].ljust(4, b"\0"))
        if address == packets.BROADCAST and instruction == SYNC_WRITE:
            rows = (parameters[at : at + size + 1] for at in range(4, len(parameters), size + 1))
            written = [s for row in rows for s in self._write_all(row[0], start, row[1:])]
            if start in (table.GOAL_POSITION.address, table.GOAL_VELOCITY.address):
                self.actuate(written)
            else:
                self.actuate([s for s in written if start == 64 or _mode(s) == "current"])
        elif address == packets.BROADCAST and instruction in (SYNC_READ, FAST_SYNC_READ):
            self._sync_read(parameters[4:], start, size, instruction == FAST_SYNC_READ)
        elif address != packets.BROADCAST or instruction == PING:
            chosen = self.listening(None if address == packets.BROADCAST else address)
            self._answer(
                [(s, self._single(s, instruction, parameters, start, size)) for s in chosen]
            )

    def _single(
        self, servo: EmulatedServo, instruction: int, parameters: bytes, start: int, size: int
    ) -> bytes:
        number, error, data = table.ID.decode(servo.table), 0, b""
        if instruction == PING:
            data = bytes(servo.table[:2] + servo.table[6:7])
        elif instruction == READ:
            data = bytes(servo.table[start : start + size])
            error = 0 if len(data) == size else BAD_ACCESS
        elif instruction == WRITE:
            error = self._write(servo, start, parameters[2:])
            shadows = [s for s in self.listening() if table.SECONDARY_ID.decode(s.table) == number]
            for shadow in shadows if start >= table.TORQUE.address else ():
                self._write(shadow, start, parameters[2:])
            self.actuate([servo])
        elif instruction == REBOOT:
            self._boot(servo)
        else:
            error = BAD_INSTRUCTION
        return _status(servo, number, data, error)

    def _sync_read(self, ids: bytes, start: int, size: int, fast: bool) -> None:
        """Each waits for the one before it, so none answers after one that is silent."""
        present = {table.ID.decode(servo.table): servo for servo in self.listening()}
        count = next((at for at, number in enumerate(ids) if number not in present), len(ids))
        rows = [(present[n], n, bytes(present[n].table[start : start + size])) for n in ids[:count]]
        if not fast:
            self._answer([(servo, _status(servo, number, data)) for servo, number, data in rows])
        elif rows:
            parts = [bytes([_alert(servo), number]) + data for servo, number, data in rows]
            slowest = next((s for s, _, _ in rows if s in self._struck("late_servo")), rows[0][0])
            self._answer([(slowest, packets.fast_reply(parts, 1 + len(ids) * (size + 4)))])

    def _answer(self, replies: list[tuple[EmulatedServo, bytes]]) -> None:
        delays = (2e-6 * table.RETURN_DELAY.decode(servo.table) for servo, _ in replies)
        self.reply(replies, max(delays, default=0))

    def _write_all(self, number: int, start: int, data: bytes) -> list[EmulatedServo]:
        in_ram = start >= table.TORQUE.address
        return [
            servo
            for servo in self.listening()
            if number in (servo.table[7], servo.table[12] if in_ram else None)
            and not self._write(servo, start, data)
        ]

    def _write(self, servo: EmulatedServo, start: int, data: bytes) -> int:
        """Returns the error."""
        old, new = servo.table, bytearray(servo.table)
        new[start : start + len(data)] = data
        powered, mode = table.TORQUE.decode(old), _mode(servo)
        if not data or start + len(data) > _READ_ONLY or start < table.ID.address:
            return BAD_ACCESS if data else BAD_LENGTH
        if powered and start < table.TORQUE.address:
            return BAD_ACCESS
        if start in _GOALS and table.WATCHDOG.decode(old) < 0:
            return BAD_RANGE
        needs_current = table.MODES.get(table.MODE.decode(new), "").startswith("current")
        if needs_current and not _model(servo).stall_current:
            return BAD_RANGE
        goal = table.GOAL_POSITION.decode(new)
        within = table.MIN_POSITION.decode(old) <= goal <= table.MAX_POSITION.decode(old)
        if start == table.GOAL_POSITION.address and mode == "position" and not within:
            return BAD_LIMIT
        if table.HARDWARE_ERROR.decode(old):
            table.TORQUE.store(new, 0)
        servo.table = new
        if _mode(servo) != mode:
            self._boot(servo)
        elif mode == "position" and table.TORQUE.decode(new) and not powered:
            self._fold(servo)
        return 0

    def _fold(self, servo: EmulatedServo) -> None:
        """It is the encoder's count that comes back into one turn; the offset is added after."""
        servo.turns = round(servo.encoder) // TURN

    @staticmethod
    def _reported(servo: EmulatedServo) -> int:
        return round(servo.encoder) + table.effective_offset(servo.table) - servo.turns * TURN


def _mode(servo: EmulatedServo) -> str:
    return table.MODES.get(table.MODE.decode(servo.table), "PWM")


def _model(servo: EmulatedServo) -> table.Model:
    return table.MODELS[table.MODEL.decode(servo.table)]


def _alert(servo: EmulatedServo) -> int:
    return table.ALERT if table.HARDWARE_ERROR.decode(servo.table) else 0


def _status(servo: EmulatedServo, number: int, data: bytes, error: int = 0) -> bytes:
    return packets.packet(number, packets.STATUS, bytes([_alert(servo) | error]) + data)

"""An STS3215 in position mode, after its memory table and the open reimplementation of 3.10.

The 7.4 V motor is as Rhoban's BAM measured it, and the 12 V one as its data sheet has it.
"""

import math
import random

from robot_io_drivers.common.servo.firmware import (
    STEPS,
    STEPS_PER_RADIAN,
    UPDATE_PERIOD,
    Drive,
    Firmware,
    Motor,
    Profile,
)

MOTOR_7V4 = Motor(1.2116 / 2.6762, 1.2116**2 / 2.6762, 0.0591, 0.0524, 0.0284, rated_volts=7.4)
MOTOR_12V = Motor(2.94 / 12, 0.565, 0.0591, 0.0524, 0.0284, rated_volts=12.0)
_STALL_AMPERES = {MOTOR_7V4: 2.77, MOTOR_12V: 2.7}

VERSION = 0
MODEL = 3
ID = 5
BAUD = 6
RETURN_DELAY = 7
LOWEST = 9
HIGHEST = 11
MAX_TEMPERATURE = 13
MAX_VOLTS = 14
MIN_VOLTS = 15
MAX_OUTPUT = 16
PHASE = 18
UNLOADING = 19
P_GAIN = 21
D_GAIN = 22
I_GAIN = 23
PUNCH = 24
MAX_CURRENT = 28
OFFSET = 31
MODE = 33
PROTECTED_OUTPUT = 34
OVERLOAD_TIME = 35
OVERLOAD_OUTPUT = 36
OVERCURRENT_TIME = 38
TORQUE = 40
ACCELERATION = 41
GOAL = 42
SPEED = 46
OUTPUT_LIMIT = 48
LOCK = 55
POSITION = 56
PRESENT_SPEED = 58
LOAD = 60
VOLTS = 62
TEMPERATURE = 63
STATUS = 65
CURRENT = 69
EXTENDED = 78
MAX_ACCELERATION = 85
ACCELERATION_FACTOR = 86
END = 87
BAUDS = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)
BAD_VOLTAGE = 1
OVERHEATED = 4
OVERCURRENT = 8
OVERLOADED = 32

_FACTORY_BYTES = {
    MAX_TEMPERATURE: 70,
    MIN_VOLTS: 40,
    PHASE: 12,
    UNLOADING: OVERHEATED | OVERCURRENT | OVERLOADED,
    P_GAIN: 32,
    D_GAIN: 32,
    PUNCH: 16,
    PROTECTED_OUTPUT: 20,
    OVERLOAD_TIME: 200,
    OVERLOAD_OUTPUT: 80,
    OVERCURRENT_TIME: 200,
    MAX_ACCELERATION: 50,
    ACCELERATION_FACTOR: 1,
}
_FACTORY_WORDS = {MODEL: 777, HIGHEST: STEPS - 1, MAX_OUTPUT: 1000, MAX_CURRENT: 310}
_FINE_SPEED = 4  # these two are bits of PHASE
_UNFOLDED = 16
_FULL_DUTY = 970  # thousandths
_TOP_SPEED = 3400.0
_STALLED_WITHIN = 50  # steps
# In a real SO-100's log, 25 of 4,356 temperatures are 4 to 24 °C high, and a few voltages 0.8 low.
_GLITCH_RATE = 25 / 4356
_GLITCHES = (4, 4, 4, 4, 5, 6, 6, 7, 8, 11, 22, 24)


class Sts3215(Firmware):
    """One servo. It steers by its own count of turns, though what it reports is folded into one."""

    profile: Profile

    def __init__(self, number: int, supply: float, version: tuple[int, int] = (3, 10)) -> None:
        super().__init__(MOTOR_12V if supply > 9 else MOTOR_7V4, supply)
        self.memory = bytearray(END)
        for address, value in _FACTORY_BYTES.items():
            self.memory[address] = value
        for address, value in _FACTORY_WORDS.items():
            self.set_word(address, value)
        self.memory[VERSION : VERSION + 2] = version
        self.memory[ID] = number
        self.memory[MAX_VOLTS] = 140 if self.motor is MOTOR_12V else 80
        self.saved = b""
        """The EEPROM. It is filled from `memory` at the first boot."""
        self._random = random.Random(number)

    @property
    def id(self) -> int:
        return self.memory[ID]

    @property
    def baud(self) -> int:
        return BAUDS[min(self.memory[BAUD], len(BAUDS) - 1)]

    @property
    def reply_delay(self) -> float:
        return 2e-6 * self.memory[RETURN_DELAY]

    @property
    def count(self) -> int:
        return round(self.encoder) - self._offset - STEPS * self.forgotten_turns

    def word(self, address: int, sign_bit: int = 16) -> int:
        value = self.memory[address] | self.memory[address + 1] << 8
        magnitude = value & (1 << sign_bit) - 1
        return -magnitude if value >> sign_bit & 1 else magnitude

    def set_word(self, address: int, value: int, sign_bit: int = 16) -> None:
        bits = min(abs(value), (1 << sign_bit) - 1)
        if value < 0:
            bits |= 1 << sign_bit
        self.memory[address : address + 2] = bits.to_bytes(2, "little")

    def encoder_at(self, reading: float) -> float:
        return reading + self.word(OFFSET, 11)

    def boot(self) -> None:
        self.saved = self.saved or bytes(self.memory)
        self.memory[:] = self.saved
        self.memory[TORQUE:EXTENDED] = bytes(EXTENDED - TORQUE)
        self.set_word(OUTPUT_LIMIT, self.word(MAX_OUTPUT))
        self._offset = self.word(OFFSET, 11)
        self._changed = range(0)
        self._output = 0.0
        self._integral = 0.0
        self._overcurrent_for = 0.0
        self._forced_for = 0.0
        self._strain: tuple[float, int] | None = None
        """Since its output passed the overload threshold: which way it pushed, and from where."""
        self._strained_for = 0.0
        self._start_counting()

    def read(self, start: int, size: int, glitch: bool = False) -> bytes:
        memory = self.memory
        end = start + size
        count = self.count
        self.set_word(POSITION, count if memory[PHASE] & _UNFOLDED else count % STEPS, 15)
        speed = round(self.rate / 50)  # it counts the steps of 20 ms
        self.set_word(PRESENT_SPEED, 50 * speed if memory[PHASE] & _FINE_SPEED else speed, 15)
        if end <= LOAD:
            return bytes(memory[start:end])
        self.set_word(LOAD, round(self._output), 10)
        self.set_word(CURRENT, round(self._current))
        memory[VOLTS] = min(round(10 * self.supply), 255)
        memory[TEMPERATURE] = round(self.temperature)
        seen = bytearray(memory)
        if glitch or self._random.random() < _GLITCH_RATE:
            seen[TEMPERATURE] += _GLITCHES[-1] if glitch else self._random.choice(_GLITCHES)
            seen[VOLTS] = max(seen[VOLTS] - 8, 0)
            if glitch or seen[VOLTS] < seen[MIN_VOLTS]:
                seen[STATUS] |= BAD_VOLTAGE
        return bytes(seen[start:end])

    def write(self, start: int, data: bytes) -> None:
        """Stores what is writable, and ignores the rest without an error."""
        memory = self.memory
        mode = self.memory[MODE]
        written = range(start, min(start + len(data), END))
        for address in written:
            if ID <= address < POSITION or address >= EXTENDED:
                memory[address] = data[address - start]
        if not memory[LOCK]:
            kept = bytearray(self.saved)
            for address in written:
                if not TORQUE <= address < EXTENDED:
                    kept[address] = memory[address]
            self.saved = bytes(kept)
        self._changed = written  # so a write that no tick has taken up yet is forgotten
        if OFFSET in written or OFFSET + 1 in written:
            turns = self.count // STEPS
            self._offset = self.word(OFFSET, 11)
            self.forgotten_turns += self.count // STEPS - turns
        if memory[MODE] != mode:
            memory[TORQUE] = 0
            memory[ACCELERATION] = 0
            self.set_word(SPEED, 0)
            self._start_counting()

    def control(self, seconds: float) -> Drive | None:
        memory = self.memory
        self.profile = self.profile.after(seconds, self._speed, self._acceleration)
        self._forced_for -= seconds
        if self._changed:
            self._apply_changes()
        self._check_health(seconds)
        is_on = memory[TORQUE] == 1 and memory[MODE] == 0
        if not is_on or memory[STATUS] & memory[UNLOADING] & (BAD_VOLTAGE | OVERHEATED):
            self.profile = Profile(self.count, self.count)
            self._output = 0.0
            self._integral = 0.0
            self._strain = None
            memory[STATUS] &= ~OVERLOADED
            return self._drive(0) if is_on else None
        limit = min(self.word(OUTPUT_LIMIT), _FULL_DUTY)
        error = self.profile.position - self.count
        self._integral += error * memory[I_GAIN] * 2 * seconds
        self._integral = min(max(self._integral, -limit), limit)
        wanted = error * memory[P_GAIN] / 4 + self._integral
        punch = memory[PUNCH] if error else 0
        self._output = math.copysign(min(abs(wanted) + punch, limit), wanted)
        self._watch_for_stall(seconds)
        if memory[STATUS] & memory[UNLOADING] & OVERLOADED:
            limit = min(limit, 10 * memory[PROTECTED_OUTPUT])
        return self._drive(limit)

    def trip_overload(self) -> None:
        self.memory[STATUS] |= OVERLOADED
        self._strain = (math.nan, self.count)  # no fall in its output ends this one
        self._forced_for = 0.1

    @property
    def _current(self) -> float:
        """In its units of 6.5 mA."""
        motor = self.motor
        share = abs(self.torque) / (motor.torque_per_volt * motor.rated_volts)
        return share * _STALL_AMPERES[motor] / 0.0065

    def _drive(self, limit: float) -> Drive:
        thousandth = self.stall_torque / 1000
        ahead = self.profile.after(UPDATE_PERIOD / 2, self._speed, self._acceleration)
        return Drive(
            max_torque=limit * thousandth,
            goal=ahead.position + self._offset + STEPS * self.forgotten_turns,
            kp=self.memory[P_GAIN] / 4 * STEPS_PER_RADIAN * thousandth,
            push=self._integral * thousandth,
            back_emf=self.motor.back_emf,
        )

    def _start_counting(self) -> None:
        self.forgotten_turns += self.count // STEPS
        self.profile = Profile(self.count, self.count)
        self._apply_speed()
        self._apply_acceleration()

    def _apply_changes(self) -> None:
        changed = self._changed
        self._changed = range(0)
        if GOAL in changed or GOAL + 1 in changed:
            goal = self.word(GOAL, 15)
            lowest = self.word(LOWEST)
            highest = self.word(HIGHEST)
            if lowest != highest:
                goal = min(max(goal, lowest), highest)
            if self.memory[TORQUE] != 1:
                self.profile = Profile(self.count, self.count)
            self.profile = self.profile._replace(goal=goal)
            if self.memory[MODE] == 0:
                self.memory[TORQUE] = 1
            if self._strain and math.isnan(self._strain[0]) and self._forced_for < 0:
                self._end_strain()
        if SPEED in changed or SPEED + 1 in changed:
            self._apply_speed()
        if ACCELERATION in changed:
            self._apply_acceleration()

    def _apply_speed(self) -> None:
        speed = abs(self.word(SPEED, 15)) * (1 if self.memory[PHASE] & _FINE_SPEED else 50)
        self._speed = min(max(speed, 50), _TOP_SPEED) if speed else _TOP_SPEED

    def _apply_acceleration(self) -> None:
        memory = self.memory
        highest = self.memory[MAX_ACCELERATION]
        if highest:
            memory[ACCELERATION] = min(memory[ACCELERATION], highest)
        hundreds = memory[ACCELERATION] or highest * memory[ACCELERATION_FACTOR]
        self._acceleration = 100.0 * hundreds or math.inf

    def _check_health(self, seconds: float) -> None:
        memory = self.memory
        status = memory[STATUS] & ~BAD_VOLTAGE
        if not memory[MIN_VOLTS] <= round(10 * self.supply) <= memory[MAX_VOLTS]:
            status |= BAD_VOLTAGE
        if self.temperature > memory[MAX_TEMPERATURE] + 0.5:
            status |= OVERHEATED
        elif self.temperature + 5 < memory[MAX_TEMPERATURE]:
            status &= ~OVERHEATED
        if 0 < self.word(MAX_CURRENT) <= self._current:
            self._overcurrent_for += seconds
        else:
            self._overcurrent_for = 0.0
            if memory[TORQUE] == 1:
                status &= ~OVERCURRENT
        if 0 < memory[OVERCURRENT_TIME] < 100 * self._overcurrent_for:
            status |= OVERCURRENT
            if memory[UNLOADING] & OVERCURRENT:
                memory[TORQUE] = 0
        memory[STATUS] = status

    def _watch_for_stall(self, seconds: float) -> None:
        memory = self.memory
        if self._strain is None:
            if abs(self._output) > 10 * memory[OVERLOAD_OUTPUT]:
                self._strain = (math.copysign(1, self._output), self.count)
                self._strained_for = 0.0
            return
        direction, start = self._strain
        self._strained_for += seconds
        if direction * self._output < 10 * memory[PROTECTED_OUTPUT]:
            self._end_strain()
        elif memory[STATUS] & OVERLOADED:
            return
        elif abs(self.count - start) > _STALLED_WITHIN:
            self._strain = None
        elif 100 * self._strained_for > memory[OVERLOAD_TIME]:
            memory[STATUS] |= OVERLOADED

    def _end_strain(self) -> None:
        self._strain = None
        self.memory[STATUS] &= ~OVERLOADED

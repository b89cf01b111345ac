"""An X-series servo, after ROBOTIS's e-Manual."""

import math
from enum import Enum, IntEnum

from robot_io_drivers.common.servo.firmware import (
    STEPS,
    STEPS_PER_RADIAN,
    UPDATE_PERIOD,
    Drive,
    Firmware,
    Profile,
)
from robot_io_drivers.dynamixel.motors import Sheet


class Item(Enum):
    """An entry of the control table: its address, its size, and whether it is signed."""

    MODEL = (0, 2, False)
    VERSION = (6, 1, False)
    ID = (7, 1, False)
    BAUD = (8, 1, False)
    RETURN_DELAY = (9, 1, False)
    DRIVE_MODE = (10, 1, False)
    MODE = (11, 1, False)
    SECONDARY_ID = (12, 1, False)
    HOMING_OFFSET = (20, 4, True)
    TEMPERATURE_LIMIT = (31, 1, False)
    MAX_VOLTAGE = (32, 2, False)
    MIN_VOLTAGE = (34, 2, False)
    PWM_LIMIT = (36, 2, False)
    CURRENT_LIMIT = (38, 2, False)
    VELOCITY_LIMIT = (44, 4, False)
    MAX_POSITION = (48, 4, False)
    MIN_POSITION = (52, 4, False)
    SHUTDOWN = (63, 1, False)
    TORQUE = (64, 1, False)
    HARDWARE_ERROR = (70, 1, False)
    D_GAIN = (80, 2, False)
    I_GAIN = (82, 2, False)
    P_GAIN = (84, 2, False)
    WATCHDOG = (98, 1, True)
    GOAL_PWM = (100, 2, True)
    GOAL_CURRENT = (102, 2, True)
    GOAL_VELOCITY = (104, 4, True)
    PROFILE_ACCELERATION = (108, 4, False)
    PROFILE_VELOCITY = (112, 4, False)
    GOAL_POSITION = (116, 4, True)
    CURRENT = (126, 2, True)
    VELOCITY = (128, 4, True)
    POSITION = (132, 4, True)
    VOLTAGE = (144, 2, False)
    TEMPERATURE = (146, 1, False)

    def __init__(self, address: int, size: int, signed: bool) -> None:
        self.address = address
        self.span = slice(address, address + size)
        self.size = size
        self.signed = signed


class Mode(IntEnum):
    """The operating modes."""

    CURRENT = 0
    VELOCITY = 1
    POSITION = 3
    EXTENDED_POSITION = 4
    CURRENT_BASED_POSITION = 5


class Refusal(IntEnum):
    """The error field of a status packet."""

    NONE = 0
    INSTRUCTION = 2
    RANGE = 4
    LENGTH = 5
    LIMIT = 6
    ACCESS = 7


BAUDS = (9600, 57600, 115200, 1_000_000, 2_000_000, 3_000_000, 4_000_000, 4_500_000)
REVERSE = 1  # these two are bits of DRIVE_MODE
TIME_BASED = 4
BAD_VOLTAGE = 1
OVERHEATED = 4
OVERLOADED = 32
_END = 148
_RAM = 64
_READ_ONLY = 120
_GOALS = range(100, 120)
_AT = {item.address: item for item in Item}
_FULL_PWM = 885
_VELOCITY_UNIT = 0.229 * STEPS / 60
_ACCELERATION_UNIT = 214.577 * STEPS / 3600
# The e-Manual gives none of these: its control period, and what makes a load an overload.
_CONTROL_PERIOD = 0.001
_OVERLOAD_SHARE = 0.7
_OVERLOAD_TIME = 3.0
_VELOCITY_LOOP = 10.0  # times the back-EMF, in the place of its PI controller


class XSeries(Firmware):
    """One servo. In reverse, its whole count is mirrored, so a homing offset lowers its reports."""

    def __init__(self, sheet: Sheet, number: int, version: int = 52) -> None:
        super().__init__(sheet.motor, sheet.volts)
        self.sheet = sheet
        self.memory = bytearray(_END)
        lowest, highest = {5: (35, 70), 24: (110, 300)}.get(round(sheet.volts), (60, 160))
        largest_current = 0
        if sheet.senses_current:
            largest_current = round(min(1.2 * sheet.stall_amperes / sheet.amperes_per_count, 1750))
        if sheet.is_330:
            temperature_limit = 70
        elif "XL" in sheet.name:
            temperature_limit = 72
        else:
            temperature_limit = 80
        factory_settings = {
            Item.MODEL: sheet.number,
            Item.VERSION: version,
            Item.ID: number,
            Item.MODE: Mode.POSITION,
            Item.SECONDARY_ID: 255,
            Item.TEMPERATURE_LIMIT: temperature_limit,
            Item.MAX_VOLTAGE: highest,
            Item.MIN_VOLTAGE: lowest,
            Item.PWM_LIMIT: _FULL_PWM,
            Item.CURRENT_LIMIT: largest_current,
            Item.VELOCITY_LIMIT: round(sheet.rpm / 0.229),
            Item.MAX_POSITION: STEPS - 1,
            Item.SHUTDOWN: 53 if sheet.is_330 else 52,
        }
        for item, value in factory_settings.items():
            self[item] = value
        self._integral: float = 0.0
        self._has_new_goal: bool = False
        self.silent_for = 0.0
        """Seconds since the last packet on the bus."""

    def __getitem__(self, item: Item) -> int:
        return int.from_bytes(self.memory[item.span], "little", signed=item.signed)

    def __setitem__(self, item: Item, value: int) -> None:
        self.memory[item.span] = value.to_bytes(item.size, "little", signed=item.signed)

    @property
    def id(self) -> int:
        return self.memory[Item.ID.address]

    @property
    def baud(self) -> int:
        return BAUDS[self.memory[Item.BAUD.address]]

    @property
    def reply_delay(self) -> float:
        return 2e-6 * self.memory[Item.RETURN_DELAY.address]

    @property
    def alert(self) -> int:
        return 0x80 if self.memory[Item.HARDWARE_ERROR.address] else 0

    def encoder_at(self, reading: float) -> float:
        self._apply_settings()
        return (reading - self._bias) * self._direction

    def boot(self) -> None:
        self.memory[_RAM:] = bytes(_END - _RAM)
        self._strained_for = 0.0
        self._start_mode()

    def read(self, start: int, size: int) -> bytes:
        load = self._direction * self.torque / self._torque_per_count
        self[Item.CURRENT] = min(max(round(load), -32768), 32767)
        self[Item.VELOCITY] = round(self._direction * self.rate / _VELOCITY_UNIT)
        self[Item.POSITION] = self._count
        if start + size > Item.VOLTAGE.address:
            self[Item.VOLTAGE] = min(round(10 * self.supply), 1000)
            self[Item.TEMPERATURE] = round(self.temperature)
        return bytes(self.memory[start : start + size])

    def write(self, start: int, data: bytes) -> Refusal:
        was_on = self[Item.TORQUE]
        mode = self._mode
        refusal = self._check_write(start, data)
        if refusal != Refusal.NONE:
            return refusal
        self.memory[start : start + len(data)] = data
        if self[Item.HARDWARE_ERROR] & self[Item.SHUTDOWN]:
            self[Item.TORQUE] = 0
        if start < _RAM:
            self._apply_settings()
        if self._mode != mode:
            self._start_mode()
        elif self[Item.TORQUE] and not was_on:
            if mode == Mode.POSITION:
                self._fold()
            self._hold_position()
        if start <= Item.GOAL_POSITION.address < start + len(data):
            self._has_new_goal = True
        return Refusal.NONE

    def control(self, seconds: float) -> Drive | None:
        self._check_health(seconds)
        if not self[Item.TORQUE]:
            self.profile = Profile(0, 0)
            return None
        self.profile = self.profile.after(seconds, *self._profile_limits)
        if 0 < 0.02 * self[Item.WATCHDOG] < self.silent_for:
            self._trip_watchdog()
        if self._has_new_goal:
            self._apply_goal()
        stall = self.stall_torque * abs(self[Item.GOAL_PWM]) / _FULL_PWM
        back_emf = self.motor.back_emf
        direction = self._direction
        if self._mode == Mode.VELOCITY:
            speed = direction * self[Item.GOAL_VELOCITY] * _VELOCITY_UNIT
            push = (back_emf + self.motor.viscous) * speed / STEPS_PER_RADIAN
            kd = _VELOCITY_LOOP * back_emf
            return Drive(stall, speed=speed, kd=kd, push=push, back_emf=back_emf)
        if self._mode == Mode.CURRENT:  # until its back-EMF leaves it too little voltage
            torque = direction * self[Item.GOAL_CURRENT] * self._torque_per_count
            return Drive(abs(torque), kd=back_emf, push=math.copysign(stall, torque))
        return self._control_position(stall, seconds)

    def trip_overload(self) -> None:
        self.memory[Item.HARDWARE_ERROR.address] |= OVERLOADED

    @property
    def _count(self) -> int:
        return self._direction * (round(self.encoder) - STEPS * self.forgotten_turns) + self._bias

    @property
    def _torque_per_count(self) -> float:
        sheet = self.sheet
        if not sheet.senses_current:
            return sheet.stall_torque / 1000
        return sheet.amperes_per_count * sheet.stall_torque / sheet.stall_amperes

    def _control_position(self, stall: float, seconds: float) -> Drive:
        """The PID's output is a PWM, or in the current-based mode a current."""
        profile = self.profile
        back_emf = self.motor.back_emf
        if self._mode == Mode.CURRENT_BASED_POSITION:
            unit = self._torque_per_count
            max_torque = min(abs(self[Item.GOAL_CURRENT]) * unit, stall)
            kd = back_emf
            back_emf = 0.0  # at its limit, the current loop makes up for it
        else:
            # Real XL330s give half the PWM that the e-Manual's formula does.
            unit = self.stall_torque / _FULL_PWM / (2 if self.sheet.is_330 else 1)
            max_torque = stall
            kd = 0.0
        error = profile.position - self._count
        self._integral += unit * self[Item.I_GAIN] / 65536 * error * seconds / _CONTROL_PERIOD
        self._integral = min(max(self._integral, -max_torque), max_torque)
        derivative = unit * self[Item.D_GAIN] / 16 * _CONTROL_PERIOD * STEPS_PER_RADIAN
        speed = 0.0
        if derivative:  # it acts on the error, so the profile's own speed is no cause to brake
            step = profile.after(UPDATE_PERIOD, *self._profile_limits).position - profile.position
            speed = step / UPDATE_PERIOD * derivative / (kd + derivative)
        ahead = profile.after(UPDATE_PERIOD / 2, *self._profile_limits).position
        return Drive(
            max_torque=max_torque,
            goal=(ahead - self._bias) * self._direction + STEPS * self.forgotten_turns,
            speed=speed * self._direction,
            kp=unit * self[Item.P_GAIN] / 128 * STEPS_PER_RADIAN,
            kd=kd + derivative,
            push=self._integral * self._direction,
            back_emf=back_emf,
        )

    def _check_write(self, start: int, data: bytes) -> Refusal:
        end = start + len(data)
        if start < Item.ID.address or end > _READ_ONLY or (self[Item.TORQUE] and start < _RAM):
            return Refusal.ACCESS
        if not data:
            return Refusal.LENGTH
        if start in _GOALS and self[Item.WATCHDOG] < 0:
            return Refusal.RANGE
        for item in filter(None, map(_AT.get, range(start, end))):
            if item.span.stop > end:
                return Refusal.LENGTH
            field = data[item.address - start : item.span.stop - start]
            value = int.from_bytes(field, "little", signed=item.signed)
            refusal = self._check_value(item, value)
            if refusal != Refusal.NONE:
                return refusal
        return Refusal.NONE

    def _check_value(self, item: Item, value: int) -> Refusal:
        if item is Item.GOAL_POSITION and self._mode == Mode.POSITION:
            is_within = self[Item.MIN_POSITION] <= value <= self[Item.MAX_POSITION]
            return Refusal.NONE if is_within else Refusal.LIMIT
        if item in _BOUNDED_BY:
            return Refusal.LIMIT if abs(value) > self[_BOUNDED_BY[item]] else Refusal.NONE
        if item is Item.MODE:
            needs_current = value in (Mode.CURRENT, Mode.CURRENT_BASED_POSITION)
            is_known = value in list(Mode) and (self.sheet.senses_current or not needs_current)
            return Refusal.NONE if is_known else Refusal.RANGE
        if item is Item.HARDWARE_ERROR:
            return Refusal.ACCESS
        return Refusal.RANGE if abs(value) > _LARGEST.get(item, math.inf) else Refusal.NONE

    def _apply_settings(self) -> None:
        self._mode = self[Item.MODE]
        offset = self[Item.HOMING_OFFSET]
        if self._mode == Mode.POSITION and abs(offset) > 1024:
            offset = 0
        self._direction = -1 if self[Item.DRIVE_MODE] & REVERSE else 1
        self._bias = offset if self._direction > 0 else STEPS - 1 - offset

    def _start_mode(self) -> None:
        self._apply_settings()
        has_sensor = self.sheet.senses_current
        if self.sheet.is_330:
            self[Item.P_GAIN] = 400
        else:
            self[Item.P_GAIN] = 800 if has_sensor else 640
        self[Item.I_GAIN] = 0
        self[Item.D_GAIN] = 0 if has_sensor else 4000
        self[Item.PROFILE_VELOCITY] = 0
        self[Item.PROFILE_ACCELERATION] = 0
        self[Item.GOAL_PWM] = self[Item.PWM_LIMIT]
        self[Item.GOAL_CURRENT] = 0 if self._mode == Mode.CURRENT else self[Item.CURRENT_LIMIT]
        self._fold()
        self._hold_position()

    def _fold(self) -> None:
        """Brings the encoder's count back into one turn. The offset is applied after that."""
        self.forgotten_turns = round(self.encoder) // STEPS

    def _hold_position(self) -> None:
        self[Item.GOAL_POSITION] = self._count
        self.profile = Profile(self._count, self._count)
        self._profile_limits = (math.inf, math.inf)
        self._integral = 0.0
        self._has_new_goal = False

    def _trip_watchdog(self) -> None:
        self[Item.WATCHDOG] = -1
        self[Item.GOAL_VELOCITY] = 0
        if self._mode == Mode.CURRENT:
            self[Item.GOAL_CURRENT] = 0
        if self._mode == Mode.CURRENT_BASED_POSITION or not self.profile.has_arrived:
            self.profile = Profile(self._count, self._count)

    def _apply_goal(self) -> None:
        self._has_new_goal = False
        goal = self[Item.GOAL_POSITION]
        velocity = self[Item.PROFILE_VELOCITY]
        self.profile = self.profile._replace(goal=goal)
        if not velocity:
            self._profile_limits = (math.inf, math.inf)
        elif self[Item.DRIVE_MODE] & TIME_BASED:
            self._profile_limits = (1000 * abs(goal - self.profile.position) / velocity, math.inf)
        else:
            acceleration = self[Item.PROFILE_ACCELERATION] * _ACCELERATION_UNIT
            self._profile_limits = (velocity * _VELOCITY_UNIT, acceleration or math.inf)

    def _check_health(self, seconds: float) -> None:
        errors = self[Item.HARDWARE_ERROR]
        if not self[Item.MIN_VOLTAGE] <= round(10 * self.supply) <= self[Item.MAX_VOLTAGE]:
            errors |= BAD_VOLTAGE
        if self.temperature > self[Item.TEMPERATURE_LIMIT]:
            errors |= OVERHEATED
        is_strained = abs(self.torque) > _OVERLOAD_SHARE * self.stall_torque
        self._strained_for = self._strained_for + seconds if is_strained else 0.0
        if self._strained_for > _OVERLOAD_TIME:
            errors |= OVERLOADED
        if errors:
            self[Item.HARDWARE_ERROR] = errors
        if errors & self[Item.SHUTDOWN]:
            self[Item.TORQUE] = 0


_BOUNDED_BY = {
    Item.GOAL_PWM: Item.PWM_LIMIT,
    Item.GOAL_CURRENT: Item.CURRENT_LIMIT,
    Item.GOAL_VELOCITY: Item.VELOCITY_LIMIT,
}
_LARGEST = {
    Item.ID: 252,
    Item.BAUD: len(BAUDS) - 1,
    Item.HOMING_OFFSET: 1_044_479,
    Item.PWM_LIMIT: _FULL_PWM,
    Item.MAX_POSITION: STEPS - 1,
    Item.MIN_POSITION: STEPS - 1,
    Item.TORQUE: 1,
    Item.PROFILE_ACCELERATION: 32767,
    Item.PROFILE_VELOCITY: 32767,
    Item.GOAL_POSITION: 1_048_575,
    **dict.fromkeys((Item.P_GAIN, Item.I_GAIN, Item.D_GAIN), 16383),
}

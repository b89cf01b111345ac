"""The X series' control table and models. The figures are those of ROBOTIS's e-Manual."""

from typing import NamedTuple

from robot_io_drivers.common.servo.register import TURN, Register

MODEL = Register(0, 2)
FIRMWARE = Register(6)
ID = Register(7)
BAUD = Register(8)
RETURN_DELAY = Register(9)
DRIVE_MODE = Register(10)
MODE = Register(11)
SECONDARY_ID = Register(12)
HOMING_OFFSET = Register(20, 4, signed=True)
PWM_LIMIT = Register(36, 2)
SHUTDOWN = Register(63)
GOAL_PWM = Register(100, 2, signed=True)
CURRENT_LIMIT = Register(38, 2)
VELOCITY_LIMIT = Register(44, 4)
MAX_POSITION = Register(48, 4)
MIN_POSITION = Register(52, 4)
TORQUE = Register(64)
HARDWARE_ERROR = Register(70)
D_GAIN = Register(80, 2)
I_GAIN = Register(82, 2)
P_GAIN = Register(84, 2)
WATCHDOG = Register(98, signed=True)
GOAL_CURRENT = Register(102, 2, signed=True)
GOAL_VELOCITY = Register(104, 4, signed=True)
PROFILE_ACCELERATION = Register(108, 4)
PROFILE_VELOCITY = Register(112, 4)
GOAL_POSITION = Register(116, 4, signed=True)
CURRENT = Register(126, 2, signed=True)
VELOCITY = Register(128, 4, signed=True)
POSITION = Register(132, 4, signed=True)
VOLTAGE = Register(144, 2)
TEMPERATURE = Register(146)
SIZE = 147

BAUDS = (9600, 57600, 115200, 1_000_000, 2_000_000, 3_000_000, 4_000_000, 4_500_000)
MODES = {0: "current", 1: "velocity", 3: "position", 4: "multi_turn", 5: "current_limited"}
MODE_CODES = {name: code for code, name in MODES.items()}
ERRORS = {
    1: "input voltage",
    4: "overheating",
    8: "encoder",
    16: "electrical shock",
    32: "overload",
}
INPUT_VOLTAGE = 1
ENCODER_ERROR = 8
ALERT = 0x80
FULL_PWM = 885
REVERSED = 1
TIME_BASED_PROFILE = 4
SPEED_UNIT = 0.229 * TURN / 60
"""Ticks a second."""
WATCHDOG_UNIT = 0.02
WATCHDOG_FIRMWARE = 38
FAST_READ_FIRMWARE = 46
MAX_OFFSET = 1024
"""In position mode, a servo ignores a homing offset beyond this."""


class Model(NamedTuple):
    """One model's ratings."""

    name: str
    stall_torque: float
    free_speed: float
    """In revolutions a minute."""
    stall_current: float = 0.0
    """Zero for those that have no current sensor, and report their load instead."""
    ampere_unit: float = 0.00269
    volts: float = 12.0
    """The voltage at which those figures hold."""

    @property
    def supply_range(self) -> tuple[float, float]:
        """From 10% under its rating, where it is noticeably weak, to the most that it takes."""
        highest = {5.0: 6.0, 24.0: 26.0}.get(self.volts, 14.8 if self.stall_current > 1 else 12.6)
        return round(0.9 * self.volts + 0.1, 1), highest

    @property
    def pwm_per_tick(self) -> float:
        """For each unit of P. The e-Manual has 1/128 throughout; logs of XL330s show half of it."""
        return 1 / 256 if "330-" in self.name else 1 / 128

    @property
    def torque_unit(self) -> float:
        """N m for one count at address 126. From the stall figures, so an estimate."""
        if not self.stall_current:
            return self.stall_torque / 1000
        return self.ampere_unit * self.stall_torque / self.stall_current


MODELS = {
    1000: Model("XH430-W350", 3.4, 30, 1.3),
    1001: Model("XD430-T350", 3.4, 30, 1.3),
    1010: Model("XH430-W210", 2.5, 50, 1.3),
    1011: Model("XD430-T210", 2.5, 50, 1.3),
    1020: Model("XM430-W350", 4.1, 46, 2.3),
    1030: Model("XM430-W210", 3.0, 77, 2.3),
    1040: Model("XH430-V350", 3.3, 31, 0.7, 0.00134, volts=24),
    1050: Model("XH430-V210", 2.6, 52, 0.7, 0.00134, volts=24),
    1060: Model("XL430-W250", 1.5, 61),
    1070: Model("XC430-W150", 1.6, 106),
    1080: Model("XC430-W240", 1.9, 70),
    1090: Model("2XL430-W250", 1.5, 61),
    1100: Model("XH540-W270", 9.9, 39, 4.9),
    1101: Model("XD540-T270", 9.9, 39, 4.9),
    1110: Model("XH540-W150", 7.1, 70, 4.9),
    1111: Model("XD540-T150", 7.1, 70, 4.9),
    1120: Model("XM540-W270", 10.6, 30, 4.4),
    1130: Model("XM540-W150", 7.3, 53, 4.4),
    1140: Model("XH540-V270", 9.2, 34, 2.4, volts=24),
    1150: Model("XH540-V150", 6.4, 60, 2.4, volts=24),
    1160: Model("2XC430-W250", 1.8, 64),
    1170: Model("XW540-T260", 9.5, 40, 4.9),
    1180: Model("XW540-T140", 6.9, 72, 4.9),
    1190: Model("XL330-M077", 0.215, 383, 1.47, 0.001, volts=5),
    1200: Model("XL330-M288", 0.52, 103, 1.47, 0.001, volts=5),
    1210: Model("XC330-T181", 0.76, 104, 0.8, 0.001, volts=11.1),
    1220: Model("XC330-T288", 0.92, 65, 0.8, 0.001, volts=11.1),
    1230: Model("XC330-M181", 0.6, 129, 1.8, 0.001, volts=5),
    1240: Model("XC330-M288", 0.93, 81, 1.8, 0.001, volts=5),
    1270: Model("XW430-T333", 3.1, 31, 1.3),
}
NUMBERS = {model.name: number for number, model in MODELS.items()}


def effective_offset(table: bytes | bytearray) -> int:
    """What its homing offset adds to its reports. In reverse, a servo subtracts it."""
    offset = HOMING_OFFSET.decode(table) * (-1 if DRIVE_MODE.decode(table) & REVERSED else 1)
    ignored = MODES.get(MODE.decode(table)) == "position" and abs(offset) > MAX_OFFSET
    return 0 if ignored else offset

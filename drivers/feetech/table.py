"""The STS series' control table. Signed fields are a sign and a magnitude."""

from typing import NamedTuple

from robot_io_drivers.common.servo.register import Register

FIRMWARE_MAJOR = Register(0)
FIRMWARE_MINOR = Register(1)
MODEL = Register(3, 2)
ID = Register(5)
BAUD = Register(6)
RETURN_DELAY = Register(7)
MIN_POSITION = Register(9, 2)
MAX_POSITION = Register(11, 2)
PHASE = Register(18)
MAX_TORQUE = Register(16, 2)
GAINS = Register(21, 3)
"""P, D and I."""
PROTECTION_CURRENT = Register(28, 2)
PROTECTIVE_TORQUE = Register(34)
OVERLOAD_TORQUE = Register(36)
HOMING_OFFSET = Register(31, 2, sign_bit=11)
MODE = Register(33)
TORQUE = Register(40)
MOVE = Register(41, 7)
"""The acceleration, the goal, its time and the speed."""
GOAL_POSITION = Register(42, 2, sign_bit=15)
GOAL_SPEED = Register(46, 2, sign_bit=15)
TORQUE_LIMIT = Register(48, 2)
LOCK = Register(55)
POSITION = Register(56, 2, sign_bit=15)
SPEED = Register(58, 2, sign_bit=15)
LOAD = Register(60, 2, sign_bit=10)
VOLTAGE = Register(62)
TEMPERATURE = Register(63)
STATUS = Register(65)
MAX_ACCELERATION = Register(85)
SIZE = 86

BAUDS = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)
MODELS = {777: "STS3215", 2825: "STS3250"}
MODES = {0: "position", 1: "velocity", 2: "PWM", 3: "step"}
ERRORS = {1: "input voltage", 2: "encoder", 4: "overheating", 8: "overcurrent", 32: "overload"}
ENCODER_ERROR = 2
OVERLOAD = 32
FINE_SPEED = 4
MULTI_TURN_FEEDBACK = 16
"""Bits of PHASE."""
MAX_OFFSET = 2047
FULL_DUTY = 1000
MAX_DUTY = 970
ACCELERATION_UNIT = 100
"""Ticks a second squared."""
AMPERE_UNIT = 0.0065
DUTY_PER_RADIAN = 0.166
"""For each unit of P."""


class Winding(NamedTuple):
    """A motor, at the servo's shaft."""

    torque_per_volt: float
    back_emf: float
    damping: float
    ohms: float
    supply_range: tuple[float, float]


_LOW_VOLTAGE = Winding(0.453, 0.549, 0.608, 2.68, (4.6, 8.0))  # as Rhoban's BAM measured it
_WINDINGS = {  # by their data sheets
    "STS3215": Winding(0.245, 0.56, 0.62, 4.4, (10.0, 12.6)),
    "STS3250": Winding(0.408, 0.56, 0.62, 2.9, (10.0, 12.6)),
}


def winding(model: str, supply: float) -> Winding:
    """The 7.4 V and 12 V STS3215 have one model number, so the supply tells them apart."""
    return _LOW_VOLTAGE if model == "STS3215" and supply < 9 else _WINDINGS[model]


def speed_unit(table: bytes | bytearray) -> int:
    """Ticks a second."""
    return 1 if table[PHASE.address] & FINE_SPEED else 50

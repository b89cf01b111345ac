"""The X series' motors, for the emulator, from the e-Manual's specifications."""

import math
from typing import NamedTuple

from robot_io_drivers.common.servo.firmware import Motor

# The XL330-M288 as Rhoban's BAM measured it. The others' gears are taken to be in its proportions.
_XL330_M288 = Motor(0.3867 / 4.017, 0.3867**2 / 4.017, 0.00366, 0.01283, 0.00181, rated_volts=5.0)
_VISCOUS_SHARE = 0.09  # of all its damping
_FRICTION_SHARE = 0.025  # of its stall torque
# Armature over damping, in seconds, as in BAM's MX servos.
_CORED_TIME = 0.05
_CORELESS_TIME = 0.015


class Sheet(NamedTuple):
    """One model's data sheet, at its rated voltage."""

    name: str
    number: int
    volts: float
    stall_torque: float
    stall_amperes: float
    rpm: float

    @property
    def is_330(self) -> bool:
        return self.name[2:5] == "330"

    @property
    def senses_current(self) -> bool:
        return self.name.lstrip("2")[:5] not in ("XL430", "XC430")

    @property
    def amperes_per_count(self) -> float:
        if self.is_330:
            return 0.001
        return 0.00134 if self.name.startswith("XH430-V") else 0.00269

    @property
    def motor(self) -> Motor:
        if self.name == "XL330-M288":
            return _XL330_M288
        damping = self.stall_torque / (self.rpm * math.tau / 60)
        return Motor(
            torque_per_volt=self.stall_torque / self.volts,
            back_emf=damping * (1 - _VISCOUS_SHARE),
            viscous=damping * _VISCOUS_SHARE,
            friction=self.stall_torque * _FRICTION_SHARE,
            armature=damping * (_CORED_TIME if "XL" in self.name else _CORELESS_TIME),
            rated_volts=self.volts,
        )


SHEETS = {
    sheet.name: sheet
    for sheet in (
        Sheet("XL330-M077", 1190, 5, 0.215, 1.47, 383),
        Sheet("XL330-M288", 1200, 5, 0.52, 1.47, 103),
        Sheet("XC330-M181", 1230, 5, 0.6, 1.8, 129),
        Sheet("XC330-M288", 1240, 5, 0.93, 1.8, 81),
        Sheet("XC330-T181", 1210, 11.1, 0.76, 0.8, 104),
        Sheet("XC330-T288", 1220, 11.1, 0.92, 0.8, 65),
        Sheet("XL430-W250", 1060, 12, 1.5, 1.4, 61),
        Sheet("2XL430-W250", 1090, 12, 1.5, 1.4, 61),
        Sheet("XC430-W150", 1070, 12, 1.6, 1.4, 106),
        Sheet("XC430-W240", 1080, 12, 1.9, 1.4, 70),
        Sheet("2XC430-W250", 1160, 12, 1.8, 1.4, 64),
        Sheet("XM430-W210", 1030, 12, 3.0, 2.3, 77),
        Sheet("XM430-W350", 1020, 12, 4.1, 2.3, 46),
        Sheet("XH430-W210", 1010, 12, 2.5, 1.3, 50),
        Sheet("XH430-W350", 1000, 12, 3.4, 1.3, 30),
        Sheet("XH430-V210", 1050, 24, 2.6, 0.7, 52),
        Sheet("XH430-V350", 1040, 24, 3.3, 0.7, 31),
        Sheet("XD430-T210", 1011, 12, 2.5, 1.3, 50),
        Sheet("XD430-T350", 1001, 12, 3.4, 1.3, 30),
        Sheet("XW430-T333", 1270, 12, 3.1, 1.3, 31),
        Sheet("XM540-W150", 1130, 12, 7.3, 4.4, 53),
        Sheet("XM540-W270", 1120, 12, 10.6, 4.4, 30),
        Sheet("XH540-W150", 1110, 12, 7.1, 4.9, 70),
        Sheet("XH540-W270", 1100, 12, 9.9, 4.9, 39),
        Sheet("XH540-V150", 1150, 24, 6.4, 2.4, 60),
        Sheet("XH540-V270", 1140, 24, 9.2, 2.4, 34),
        Sheet("XD540-T150", 1111, 12, 7.1, 4.9, 70),
        Sheet("XD540-T270", 1101, 12, 9.9, 4.9, 39),
        Sheet("XW540-T140", 1180, 12, 6.9, 4.9, 72),
        Sheet("XW540-T260", 1170, 12, 9.5, 4.9, 40),
    )
}

"""A whole driver, for a force sensor that needs no hardware."""

import math

import numpy as np
from pydantic import BaseModel

from robot_io.hal import Device, Driver, Sample, Wrench


class SineSensor(Driver):
    kinds = ("force_torque",)

    class Options(BaseModel):
        newtons: float = 1.0

    def open(self) -> None:
        """Import the vendor's SDK and connect here. Raise DeviceError if that fails."""

    def read(self, device: Device, now: int) -> list[Sample]:
        push = self.connection.options[device.name].newtons * math.sin(now / 1e9)
        return [Wrench(stamp=now, force=np.array([push, 0, 0]), torque=np.zeros(3))]

    def close(self) -> None:
        pass

"""Joints that are wherever they were last sent, and sensors that give noise. Nothing is moved."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import (
    CameraInfo,
    Device,
    Driver,
    Image,
    Imu,
    JointState,
    Sample,
    Setpoint,
    Stop,
    Wrench,
)
from robot_io_drivers.synthetic.images import image_loop

_READINGS = 1009
"""A sensor's noise is drawn beforehand, and repeats after this many."""
_LEVEL = np.array([0.0, 0, 0, 1])
_GRAVITY = (0, 0, 9.81)
_UNCALIBRATED = np.zeros(4)


class SyntheticOptions(BaseModel):
    """The `hardware` keys of a synthetic device."""

    noise: Annotated[
        float, Field(ge=0, le=100, description="An image's noise: its standard deviation, of 255.")
    ] = 6


class SyntheticDriver(Driver):
    """Serves any number of devices, at almost no cost of its own."""

    kinds = ("arm", "gripper", "hand", "legs", "camera", "force_torque", "imu")
    Options = SyntheticOptions
    has_watchdog = True  # nothing outlives the process

    def open(self) -> None:
        devices = self.connection.devices
        self._positions = {d.name: np.array(d.home) for d in devices if d.actuated}
        self._at_rest = {name: np.zeros_like(home) for name, home in self._positions.items()}
        self._velocities = dict(self._at_rest)
        self._readings = {d.name: self._loop(d) for d in devices if not d.actuated}

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        if device.actuated:
            position = self._positions[device.name]
            velocity = self._velocities[device.name]
            return [JointState(stamp=now, name=device.joints, position=position, velocity=velocity)]
        reading = next(self._readings[device.name])
        if device.kind == "camera":
            width, height = device.size
            info = CameraInfo(stamp=now, width=width, height=height, intrinsics=_UNCALIBRATED)
            return [info, Image(stamp=now, image=reading)]
        first, second = reading
        if device.kind == "force_torque":
            return [Wrench(stamp=now, force=first, torque=second)]
        return [
            Imu(stamp=now, orientation=_LEVEL, linear_acceleration=first, angular_velocity=second)
        ]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if setpoint.position is not None and setpoint.velocity is not None:  # effort moves nothing
            self._positions[device.name] = setpoint.position.copy()
            self._velocities[device.name] = setpoint.velocity.copy()

    def stop(self, device: Device, how: Stop, now: int) -> None:
        self._velocities[device.name] = self._at_rest[device.name]

    def close(self) -> None:
        pass

    def _loop(self, device: Device) -> Iterator:
        seed = [self.connection.seed, *device.name.encode()]
        if device.kind == "camera":
            noise = self.connection.options[device.name].noise
            return itertools.cycle(image_loop(device.size, noise, seed))
        linear = _GRAVITY if device.kind == "imu" else (0, 0, 0)
        readings = np.random.default_rng(seed).normal(
            [linear, (0, 0, 0)], [[0.05], [0.002]], (_READINGS, 2, 3)
        )
        return itertools.cycle(map(tuple, readings))

"""Serves the simulated devices of a station whose other devices are emulated. Private."""

from collections.abc import Sequence

import numpy as np

from robot_io.emulation.world import World
from robot_io.hal import Connection, Device, Driver, JointState, Sample, Setpoint
from robot_io.hal.driver import Stop
from robot_io.sim.tuning import STOP_DAMPING


class TwinDriver(Driver):
    """Reads and drives simulated devices in the emulators' world."""

    def __init__(self, connection: Connection, world: World) -> None:
        super().__init__(connection)
        self._world = world

    def open(self) -> None:
        devices = self.connection.devices
        self._joints = {d.name: self._world.joints(d.joints) for d in devices if d.actuated}
        self._held: dict[str, np.ndarray | None] = {}
        for device in devices:
            if device.kind == "camera":
                self.read(device, 0)  # OpenGL takes a while to start

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        if device.kind == "camera":
            return self._world.render(device, self.connection.emit)
        sample = self._world.read(device)
        if isinstance(sample, JointState):
            sample.target = self._held.get(device.name)
        return [sample]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        joints = self._joints[device.name]
        kp = joints.kp if setpoint.kp is None else setpoint.kp
        kd = joints.kd if setpoint.kd is None else setpoint.kd
        free = setpoint.mode == "effort"
        given = {name: getattr(setpoint, name) for name in ("position", "velocity", "effort")}
        self._held[device.name] = setpoint.position
        joints.drive(
            kp=0 if free else kp,
            kd=0 if free else kd,
            **{name: values for name, values in given.items() if values is not None},
        )

    def stop(self, device: Device, how: Stop, now: int) -> None:
        joints = self._joints[device.name]
        held = self._held.pop(device.name, None)
        if how == "hold":
            if held is None:
                held = joints.position
            self._held[device.name] = held
            joints.drive(kp=joints.kp, kd=joints.kd, position=held)
        else:
            joints.drive(kp=0, kd=np.maximum(joints.kd, STOP_DAMPING) if how == "damp" else 0)

    def close(self) -> None:
        self._world.close()

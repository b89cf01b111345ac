"""Serves every simulated device from one MuJoCo world, with its `imperfections`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from robot_io.hal import Connection, Device, Sample
from robot_io.hal.imperfections import START, bits, draw
from robot_io.sim.drawn import DrawnDelays, DrawnDynamics
from robot_io.sim.dynamics import FRICTION_IMPEDANCE, ActuatorDynamics
from robot_io.sim.edits import Edits
from robot_io.sim.imperfect_sensor import ImperfectSensor
from robot_io_drivers.mujoco.nominal import NominalDriver

_SENSING = ("sensing_", "dropped", "noise.", "bias.", "drift.", "resolution.")


def _under(prefix: str, values: Mapping[str, float]) -> dict[str, float]:
    return {n.removeprefix(prefix): v for n, v in values.items() if n.startswith(prefix)}


class MujocoDriver(NominalDriver):
    """The simulator, with values that are drawn anew for each episode."""

    _dynamics: ActuatorDynamics

    def __init__(self, connection: Connection) -> None:
        imperfections = connection.imperfections
        starts = {name: v for name, v in imperfections.items() if name.startswith(START)}
        self._imperfections = {n: v for n, v in imperfections.items() if n not in starts}

        def model() -> mujoco.MjModel:
            made = connection.model()
            Edits(made, starts).apply(draw(starts, connection.seed))
            return made

        super().__init__(replace(connection, model=model))
        self._sensors = {}
        for device in connection.devices:
            prefixes = tuple(f"devices.{device.name}.{start}" for start in _SENSING)
            if any(name.startswith(prefixes) for name in imperfections):
                self._sensors[device.name] = ImperfectSensor()

    def open(self) -> None:
        super().open()
        if not self.connection.imperfections:
            return
        model = self.model
        self._drawn = DrawnDynamics(self._dynamics, model)
        self._dynamics = self._drawn
        self._drawn_delays = DrawnDelays(self.connection.devices)
        self._delays = self._drawn_delays
        models = [model, *([self._cameras._model] if self._cameras else [])]
        self._edits = [Edits(each, self._imperfections) for each in models]
        self._damping = model.dof_damping.copy()
        self._own_gains = {name: (s.kp, s.kd) for name, s in self._servos.items()}
        for name, variation in self._imperfections.items():
            if name.startswith("devices.") and name.split(".")[2] == "friction" and variation.high:
                model.dof_solimp[variation.edits[0].indices[0], :2] = FRICTION_IMPEDANCE
        self.redraw(0)

    def redraw(self, episode: int) -> None:
        """Takes on this episode's values, wherever the robot is."""
        if not self.connection.imperfections:
            return
        model = self.model
        seed = self.connection.seed
        dynamics = self._drawn
        values = draw(self._imperfections, seed, episode)
        model.dof_damping = self._damping
        for edits in self._edits:
            edits.apply(values)
        for device in self.connection.devices:
            own = _under(f"devices.{device.name}.", values)
            if sensor := self._sensors.get(device.name):
                sensor.set(own, np.random.default_rng(bits(seed, episode, device.name)))
            if device.actuated:
                random = np.random.default_rng(bits(seed, episode, f"{device.name}/writes"))
                delay = own.get("actuation_delay", 0)
                jitter = own.get("actuation_jitter", 0)
                self._drawn_delays.extra[device.name] = delay, jitter, random
                self._vary_joints(device, own)
        pushes = _under("pushes.", values)
        dynamics.began = self.data.time
        dynamics.pushes = []
        for name in sorted({name.rpartition(".")[0] for name in pushes}):
            body = int(name) if name.isdecimal() else model.body(name).id
            dynamics.pushes.append((body, _under(f"{name}.", pushes), bits(seed, episode, name)))
        self._fresh = False

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        samples = super().read(device, now)
        sensor = self._sensors.get(device.name)
        return sensor.pass_on(samples, now) if sensor else samples

    def _emit(self, device: str, sample: Sample) -> None:
        sensor = self._sensors.get(device)
        if sensor is None:
            super()._emit(device, sample)
        elif not self._delays.keep(device, sample):
            for arrived in sensor.pass_on([sample], sample.stamp):
                self.connection.emit(device, arrived)

    def _vary_joints(self, device: Device, values: Mapping[str, float]) -> None:
        model = self.model
        dynamics = self._drawn
        servos = self._servos[device.name]
        for name, default in (("kp_scale", 1), ("kd_scale", 1), ("backlash", 0)):
            drawn = [values.get(f"{name}.{joint}", default) for joint in device.joints]
            getattr(dynamics, name)[servos.actuators] = drawn
        together = [values.get(f"drive_scale.{joint}", 1) for joint in device.joints]
        dynamics.kp_scale[servos.actuators] *= together
        dynamics.kd_scale[servos.actuators] *= together
        kp, kd = self._own_gains[device.name]
        was_holding = servos.gains[0] is servos.kp and servos.held is not None
        servos.kp = kp * dynamics.kp_scale[servos.actuators]
        servos.kd = kd * dynamics.kd_scale[servos.actuators]
        servos.damping = model.dof_damping[servos.dofs]
        servos.kd_in_joint = servos.damping * (servos.kd_in_joint > 0)
        if was_holding:
            self._hold(servos)

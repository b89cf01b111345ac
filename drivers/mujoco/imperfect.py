"""The simulator of a station that has `imperfections`."""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from robot_io.hal import Connection, Device, Sample
from robot_io.hal.imperfections import START, Imperfections, bits, draw
from robot_io.sim.delays import Delays
from robot_io.sim.dynamics import FRICTION_IMPEDANCE, ActuatorDynamics
from robot_io.sim.edits import Edits
from robot_io.sim.imperfect_sensor import ImperfectSensor
from robot_io_drivers.mujoco.driver import MujocoDriver

_SENSING = ("sensing_", "dropped", "noise.", "bias.", "drift.", "resolution.")


def _under(prefix: str, values: Mapping[str, float]) -> dict[str, float]:
    return {n.removeprefix(prefix): v for n, v in values.items() if n.startswith(prefix)}


class _DrawnDelays(Delays):
    """Adds each episode's drawn delay and jitter to the writes."""

    def __init__(self, devices: Sequence[Device]) -> None:
        super().__init__(devices)
        self.extra: dict[str, tuple[float, float, np.random.Generator]] = {}
        self._last: dict[str, int] = {}

    def act(self, device: Device, now: int, write: Callable[[], None]) -> None:
        delay, jitter, random = self.extra[device.name]
        # A write does not overtake the one before it.
        due = now + round((delay + jitter * random.random()) * 1e9)
        due = max(due, self._last.get(device.name, 0))
        self._last[device.name] = due
        if due == now or (device.dynamics and device.dynamics.delay) or self._is_known(device):
            super().act(device, due, write)
        else:
            heapq.heappush(self.writes, (due, next(self._order), write))

    @staticmethod
    def _is_known(device: Device) -> bool:
        return device.simulate_latency and device.actuation_latency > 0


class _DrawnDynamics(ActuatorDynamics):
    """Gains, backlash and pushes, on top of the identified robot."""

    def __init__(self, nominal: ActuatorDynamics, model: mujoco.MjModel) -> None:
        self._nominal = nominal
        self._model = model
        self.kp_scale = np.ones(model.nu)
        self.kd_scale = np.ones(model.nu)
        self.backlash = np.zeros(model.nu)
        self.pushes: list[tuple[int, dict[str, float], int]] = []
        """Each has its body, its settings, and a seed."""
        self.began = 0.0

    def gains(
        self, actuators: np.ndarray, kp: np.ndarray, kd: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        kp, kd = self._nominal.gains(actuators, kp, kd)
        return kp * self.kp_scale[actuators], kd * self.kd_scale[actuators]

    def step(self, data: mujoco.MjData, steps: int, posed: bool = False) -> None:
        model = self._model
        loose = np.flatnonzero(self.backlash)
        if not (len(loose) or self.pushes):
            self._nominal.step(data, steps, posed)
            return
        qpos = model.jnt_qposadr[model.actuator_trnid[loose, 0]]
        control = data.ctrl[loose]
        kp = -model.actuator_biasprm[loose, 1]
        lost = kp * self.backlash[loose] / 2
        for _ in range(steps):
            # Within its play, a joint feels nothing of its servo's stiffness.
            data.ctrl[loose] = control - np.clip(control - kp * data.qpos[qpos], -lost, lost)
            for body, push, seed in self.pushes:
                count, since = divmod(data.time - self.began + 1e-9, push["every"])
                force = push["force"] if count > 0 and since < push["lasting"] else 0.0
                angle = math.tau * bits(seed, int(count), "angle") / 2**64 if force else 0
                data.xfrc_applied[body, :2] = force * math.cos(angle), force * math.sin(angle)
            self._nominal.step(data, 1)
        data.ctrl[loose] = control


class ImperfectDriver(MujocoDriver):
    """The simulator, with values that are drawn anew for each episode."""

    _dynamics: ActuatorDynamics

    def __init__(self, connection: Connection, imperfections: Imperfections) -> None:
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
        model = self.model
        self._drawn = _DrawnDynamics(self._dynamics, model)
        self._dynamics = self._drawn
        self._drawn_delays = _DrawnDelays(self.connection.devices)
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
        kp, kd = self._own_gains[device.name]
        was_holding = servos.gains[0] is servos.kp and servos.held is not None
        servos.kp = kp * dynamics.kp_scale[servos.actuators]
        servos.kd = kd * dynamics.kd_scale[servos.actuators]
        servos.damping = model.dof_damping[servos.dofs]
        servos.kd_in_joint = servos.damping * (servos.kd_in_joint > 0)
        if was_holding:
            self._hold(servos)

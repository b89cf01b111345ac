"""The delays, gains, backlash and pushes that are drawn anew for each episode."""

import heapq
import math
from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from robot_io.hal import Device
from robot_io.hal.imperfections import bits
from robot_io.sim.delays import Delays
from robot_io.sim.dynamics import ActuatorDynamics


class DrawnDelays(Delays):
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


class DrawnDynamics(ActuatorDynamics):
    """Gains, backlash and pushes, on top of the identified robot."""

    def __init__(self, nominal: ActuatorDynamics, model: mujoco.MjModel) -> None:
        self._nominal = nominal
        self._model = model
        self.gravity = nominal.gravity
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

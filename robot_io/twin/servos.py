"""Turns many worlds' commands into their actuators' inputs, as the simulator's driver does."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_io.twin.physics import Physics


class Setpoints(NamedTuple):
    """The latest commands, each as (worlds, depth, joints), with the newest last.

    A servo exerts kp (position - q) + kd (velocity - dq) + effort. Gains of NaN are the station's,
    and only with those is a robot's weight compensated.
    """

    position: np.ndarray
    velocity: np.ndarray | None = None
    effort: np.ndarray | None = None
    kp: np.ndarray | None = None
    kd: np.ndarray | None = None


class Drive(NamedTuple):
    """The command in force at each joint, as (worlds, joints). It exerts control - kp q - kd dq."""

    control: np.ndarray
    kp: np.ndarray
    kd: np.ndarray
    brings_gains: np.ndarray

    def where(self, condition: np.ndarray, other: "Drive") -> "Drive":
        return Drive(*(np.where(condition, a, b) for a, b in zip(self, other, strict=True)))


class Servos:
    """Each world's gains, delays and backlash, as (worlds, joints). Times are in nanoseconds."""

    def __init__(self, physics: Physics, values: Mapping[str, np.ndarray], count: int) -> None:
        self._physics = physics

        def drawn(key: str, default: float) -> np.ndarray:
            columns = np.full((count, len(physics.joints)), default)
            for index, joint in enumerate(physics.joints):
                name = f"devices.{physics.device_of[index].name}.{key}"
                columns[:, index] = values.get(f"{name}.{joint}", values.get(name, default))
            return columns

        self._kp_scale = drawn("kp_scale", 1.0) * drawn("drive_scale", 1.0)
        self._kd_scale = drawn("kd_scale", 1.0) * drawn("drive_scale", 1.0)
        self.own_kd = physics.kd * physics.kd_scale * self._kd_scale
        self.backlash = drawn("backlash", 0.0)
        extra = drawn("actuation_delay", 0.0) + drawn("actuation_jitter", 0.0) / 2
        self.delay = physics.delay + np.round(extra * 1e9).astype(np.int64)
        # One that falls due just on a tick does so before that tick's read, and so ends a step.
        self.lag = np.maximum(np.ceil(self.delay * physics.rate / 1e9 - 1e-9) - 1, 0).astype(int)
        """How many steps ago the command was sent that falls due within a step."""
        self.older_lag = self.lag + (self.delay > 0)
        """The same for the one that is in force until then."""

    def due(self, tick: np.ndarray) -> np.ndarray:
        """When a command takes effect, in the step that begins with this tick of each world."""
        time_of = self._physics.time_of
        due = time_of(tick[:, None] - self.lag) + self.delay
        return np.clip(due, time_of(tick)[:, None], time_of(tick + 1)[:, None])

    def drive(self, setpoints: Setpoints, lag: np.ndarray) -> Drive:
        """Of the commands that were sent `lag` steps ago."""
        physics = self._physics
        depth = setpoints.position.shape[1]
        if lag.max(initial=0) >= depth:
            raise ValueError(f"these delays need the last {lag.max() + 1} commands, not {depth}")
        cells = np.arange(len(lag))[:, None], depth - 1 - lag, np.arange(lag.shape[1])

        def sent(array: np.ndarray | None, default: float) -> np.ndarray:
            if array is None:
                return np.full(lag.shape, default)
            return array[cells]

        kp = sent(setpoints.kp, np.nan)
        brings_gains = ~np.isnan(kp)
        kp = np.where(brings_gains, kp, physics.kp) * physics.kp_scale * self._kp_scale
        kd = np.where(brings_gains, sent(setpoints.kd, 0.0), physics.kd)
        kd = kd * physics.kd_scale * self._kd_scale
        control = kp * sent(setpoints.position, 0.0) + kd * sent(setpoints.velocity, 0.0)
        return Drive(control + sent(setpoints.effort, 0.0), kp, kd, brings_gains)

"""Bounds the effort that a setpoint can cause."""

from typing import Any

import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.hal.device import JointLimits
from robot_io.hal.driver import Setpoint
from robot_io.hal.samples import JointState


def within(values: Vector, limits: tuple[float, ...]) -> Vector:
    """Clips to ±limits. If nothing is past them, it returns the very array that it was given."""
    if kernel.size_excess(values, limits) <= 0:
        return values
    return kernel.clip_size(values, limits)


class EffortLimit:
    """Applies a device's effort limits to efforts and to PD setpoints."""

    def __init__(self, limits: JointLimits) -> None:
        self._lower = np.array(limits.lower)
        self._upper = np.array(limits.upper)
        self._effort = np.array(limits.effort)
        self._speed = np.array(limits.velocity)
        self._acceleration = np.array(limits.acceleration)
        self._limits = limits.effort

    def clip(self, effort: Vector) -> Vector:
        return within(effort, self._limits)

    def steer(self, effort: Vector, state: JointState) -> Vector:
        """No push in a direction in which the joint is too fast, or can't stop in range."""
        speed = _velocity(state)
        rest = state.position + speed * np.abs(speed) / (2 * self._acceleration)
        no_more = (rest >= self._upper) | (speed >= self._speed)
        no_less = (rest <= self._lower) | (speed <= -self._speed)
        return np.where(np.where(effort > 0, no_more, no_less), 0.0, self.clip(effort))

    def bound_pd(self, setpoint: Setpoint, state: JointState) -> None:
        """Where the PD law would pass the limit, scales its gains and feed-forward down to it.

        That is what a saturating motor does, and the setpoint's position stays as it was.
        """
        pd: Any = setpoint  # a PD setpoint has all of its arrays
        efforts = kernel.pd_efforts(
            pd.kp, pd.position, state.position, pd.kd, pd.velocity, _velocity(state), pd.effort
        )
        if kernel.size_excess(efforts, self._limits) > 0:
            scale = np.minimum(self._effort / np.maximum(np.abs(efforts), 1e-12), 1.0)
            pd.kp = pd.kp * scale
            pd.kd = pd.kd * scale
            pd.effort = pd.effort * scale


def _velocity(state: JointState) -> Vector:
    return np.zeros_like(state.position) if state.velocity is None else state.velocity

"""Bounds the effort that a setpoint can cause."""

import operator
from typing import Any

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import JointLimits
from robot_io.hal.driver import Setpoint
from robot_io.hal.samples import JointState


def within(values: Vector, limits: tuple[float, ...]) -> Vector:
    """Clips to ±limits. Mostly nothing need be done, which lists tell sooner than NumPy."""
    if all(map(operator.le, map(abs, values.tolist()), limits)):
        return values
    return np.clip(values, np.negative(limits), limits)


class EffortLimit:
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
        parts: list[Any] = [setpoint.kp, setpoint.position, state.position, setpoint.effort]
        parts += [setpoint.kd, setpoint.velocity, _velocity(state)]
        totals = list(map(_pd_effort, *[part.tolist() for part in parts]))
        if any(map(operator.gt, totals, self._limits)):
            scale = np.minimum(self._effort / np.maximum(totals, 1e-12), 1.0)
            for name in ("kp", "kd", "effort"):
                setattr(setpoint, name, getattr(setpoint, name) * scale)


def _pd_effort(
    kp: float, goal: float, q: float, effort: float, kd: float, pace: float, dq: float
) -> float:
    return abs(kp * (goal - q) + effort + kd * (pace - dq))


def _velocity(state: JointState) -> Vector:
    return np.zeros_like(state.position) if state.velocity is None else state.velocity

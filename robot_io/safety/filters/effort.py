"""Bounds the effort that a setpoint can cause."""

import numpy as np

from robot_io.hal.device import JointLimits
from robot_io.hal.driver import Setpoint
from robot_io.hal.samples import JointState, Vector


class EffortLimit:
    def __init__(self, limits: JointLimits) -> None:
        self._lower, self._upper = np.array(limits.lower), np.array(limits.upper)
        self._effort, self._speed = np.array(limits.effort), np.array(limits.velocity)
        self._acceleration = np.array(limits.acceleration)

    def clip(self, effort: Vector) -> Vector:
        return np.minimum(np.maximum(effort, -self._effort), self._effort)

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
        kp, kd, effort = (
            np.asarray(setpoint.kp),
            np.asarray(setpoint.kd),
            np.asarray(setpoint.effort),
        )
        total = kp * (np.asarray(setpoint.position) - state.position) + effort
        total = np.abs(total + kd * (np.asarray(setpoint.velocity) - _velocity(state)))
        if (total > self._effort).any():
            scale = np.minimum(self._effort / np.maximum(total, 1e-12), 1.0)
            setpoint.kp, setpoint.kd, setpoint.effort = kp * scale, kd * scale, effort * scale


def _velocity(state: JointState) -> Vector:
    return np.zeros_like(state.position) if state.velocity is None else state.velocity

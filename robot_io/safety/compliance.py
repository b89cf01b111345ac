"""A spell of effort or PD control, in which the world and not a filter decides where joints go."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.filters.motion_limits import Motion
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND

OVERSPEED = 1.25  # of the velocity limit
SLOW = 0.05  # of the same; below it, a measured velocity may be noise
CREEP, SAME_LOAD, SLIP = 0.01, 0.1, 0.02  # radians


class Compliance:
    def __init__(
        self, device: Device, rules: Rules, motion: Motion, state: JointState, now: int
    ) -> None:
        """`motion` is what was last sent before it."""
        self._limits = device.limits
        self._scale = np.array(rules.per_radian)
        self._top = np.array(device.limits.velocity)
        self._began = state.position
        self._sag = (motion.position - state.position) * (motion.resting and device.kind == "arm")
        self._checked = state.position, now
        self._grasp: Vector | None = None

    def holding_position(self, state: JointState) -> list[float]:
        """Where it is. Near where it began, the offset that carried its weight then is added."""
        is_near = (np.abs(state.position - self._began) < SAME_LOAD * self._scale).all()
        return (state.position + self._sag * is_near).tolist()

    def is_grasping(self, state: JointState) -> bool:
        """Whether something keeps a gripper where it was when this was first asked."""
        if self._grasp is None:
            self._grasp = state.position
        return bool((np.abs(state.position - self._grasp) < SLIP * self._scale).all())

    def limit_at_risk(self, state: JointState, steering: BarrierQP | None, now: int) -> str:
        """The limit that the measured motion is about to break, if any."""
        self._grasp = None
        position = state.position
        limits = self._limits
        velocity = self._velocity(state, now)
        if (np.abs(velocity) > OVERSPEED * self._top).any():
            return "velocity"
        rest = position + velocity * np.abs(velocity) / (2 * np.array(limits.acceleration))
        if ((rest > limits.upper) & (velocity > 0) | (rest < limits.lower) & (velocity < 0)).any():
            return "range"
        if steering is None or not velocity.any():
            return ""
        actual = Motion.at_rest(position.tolist())._replace(velocity=velocity.tolist())
        return steering.limit_at_risk(actual)

    def _velocity(self, state: JointState, now: int) -> Vector:
        """As measured if that is fast. Else from each small step, so that a creep counts too."""
        slow = SLOW * self._top
        (position, then) = self._checked
        velocity = np.zeros(len(slow)) if state.velocity is None else state.velocity
        if (np.abs(velocity) <= slow).all():
            step = state.position - position
            if (np.abs(step) < CREEP * self._scale).all():
                return 0 * slow
            velocity = step * SECOND / max(now - then, 1)
        self._checked = state.position, now
        # A joint that hardly takes part is left out: it may be resting against its limit.
        share = np.abs(velocity) / slow
        return np.where(share >= min(share.max() / 4, 1), velocity, 0.0)

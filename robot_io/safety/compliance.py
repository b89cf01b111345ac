"""A period of effort or PD control, in which the world and not a filter decides where joints go."""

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
CREEP = 0.01  # radians; a smaller step may be noise
SAME_LOAD = 0.1  # radians
SLIP = 0.02  # radians


class Compliance:
    """Watches the measured motion, and says where to hold once the period ends."""

    def __init__(
        self, device: Device, rules: Rules, motion: Motion, state: JointState, now: int
    ) -> None:
        """`motion` is what was last sent before it."""
        self._limits = device.limits
        self._scale = np.array(rules.per_radian)
        self._top_speed = np.array(device.limits.velocity)
        self._began = state.position
        self._sag = np.zeros(len(state.position))
        if motion.resting and device.kind == "arm":
            self._sag = motion.position - state.position
        self._checked = state.position, now
        self._grasp: Vector | None = None

    def holding_position(self, state: JointState) -> list[float]:
        """Where it is. Near where it began, the offset that carried its weight then is added."""
        is_near = (np.abs(state.position - self._began) < SAME_LOAD * self._scale).all()
        if is_near:
            return (state.position + self._sag).tolist()
        return state.position.tolist()

    def is_grasping(self, state: JointState) -> bool:
        """Whether something keeps a gripper where it was when this was first asked."""
        if self._grasp is None:
            self._grasp = state.position
        return bool((np.abs(state.position - self._grasp) < SLIP * self._scale).all())

    def limit_at_risk(self, state: JointState, barrier_qp: BarrierQP | None, now: int) -> str:
        """The limit that the measured motion is about to break, if any."""
        self._grasp = None
        position = state.position
        limits = self._limits
        velocity = self._velocity(state, now)
        if (np.abs(velocity) > OVERSPEED * self._top_speed).any():
            return "velocity"
        rest = position + velocity * np.abs(velocity) / (2 * np.array(limits.acceleration))
        if ((rest > limits.upper) & (velocity > 0) | (rest < limits.lower) & (velocity < 0)).any():
            return "range"
        if barrier_qp is None or not velocity.any():
            return ""
        actual = Motion.at_rest(position.tolist())._replace(velocity=velocity.tolist())
        return barrier_qp.limit_at_risk(actual)

    def _velocity(self, state: JointState, now: int) -> Vector:
        """As measured if that is fast. Else from each small step, so that a creep counts too."""
        slow = SLOW * self._top_speed
        position, then = self._checked
        velocity = np.zeros(len(slow)) if state.velocity is None else state.velocity
        if (np.abs(velocity) <= slow).all():
            step = state.position - position
            if (np.abs(step) < CREEP * self._scale).all():
                return np.zeros(len(slow))
            velocity = step * SECOND / max(now - then, 1)
        self._checked = state.position, now
        # A joint that hardly takes part is left out: it may be resting against its limit.
        share = np.abs(velocity) / slow
        return np.where(share >= min(share.max() / 4, 1), velocity, 0.0)

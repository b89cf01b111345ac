"""The control-barrier QP: changes a motion as little as keeps the tool and the links safe."""

from collections.abc import Callable, Sequence

import daqp
import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.safety.filters.barrier import Barrier
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.safety.filters.tool_speed import tool_speed_scale
from robot_io.safety.filters.touch import SPEED, TOP_SPEED
from robot_io.safety.kinematics import Kinematics

_SHORTEST_HORIZON = 0.1  # seconds
_FASTEST_RETREAT = 0.02  # m/s, out of a margin that a curved path has drifted into
_ROUNDING = 1e-9  # m/s


class BarrierQP:
    """A gap may close at no more than gap / horizon, where the horizon is the time to stop.

    That condition is linear in the joint velocity, and so only approximate. Every motion is
    therefore also tried to its end: if braking from it would not stay clear, the device brakes now.
    Gaps are measured where a setpoint leaves the device, which is short of it by any sag.
    """

    def __init__(
        self,
        kinematics: Kinematics,
        limiter: MotionLimits,
        barriers: Sequence[Barrier],
        tool_speed: float,
    ) -> None:
        self.kinematics = kinematics
        self._limiter = limiter
        self._barriers = barriers
        self._tool_speed = tool_speed
        limits = limiter.limits
        self._top = np.array(limits.velocity)
        self._acceleration = np.array(limits.acceleration)
        self._ramps = self._acceleration / limits.jerk
        self._lag = float(self._ramps.max()) + 2 * limiter.period
        self._reach = self._acceleration * (self._ramps.max() / 2 + limiter.period / 2)
        """How far from the coasting velocity the QP may choose."""
        self._zero = np.zeros(len(self._top))
        self._identity = np.eye(len(self._top))
        self._sag_at: Callable[[Vector], Vector] | None = None
        self._sag = self._zero
        self._wanted: Vector | None = None

    def expect(self, sag: Callable[[Vector], Vector] | None, presses: bool) -> None:
        """Takes soft servos' sag at a position, and whether the command controls force."""
        self._sag_at = sag
        self.kinematics.is_soft = sag is not None
        self.kinematics.presses = presses

    def steer(
        self,
        motion: Motion,
        proposal: Motion,
        wanted: Vector,
        at_speed: Callable[[Sequence[float]], Motion],
    ) -> tuple[Motion, str]:
        """The proposal if it is safe, or else the safe motion nearest to the `wanted` velocity.

        With it comes the name of the filter that objected, if one did.
        """
        self._sag = self._sag_at(self._sagged(motion.position)) if self._sag_at else self._zero
        self._wanted = wanted
        objector = self._objector(motion, proposal, leeway=1.0)
        if not objector:
            return proposal, ""
        safe = self._nearest_safe(motion, wanted * self._speed_scale(wanted))
        if safe is not None:
            steered = at_speed((safe * self._speed_scale(safe)).tolist())
            if not self._blocks_braking(steered):
                return steered, objector
        return self._limiter.brake(motion), objector

    def limit_at_risk(self, measured: Motion) -> str:
        """The filter whose limit is about to be broken by a motion that no filter chose."""
        self._sag = self._zero
        return self._objector(measured, measured, leeway=TOP_SPEED / SPEED)

    def obstacle(self, name: str) -> str:
        """What was in the way when the filter of that name last steered, if it is a barrier."""
        for barrier in self._barriers:
            if barrier.name == name and self._wanted is not None:
                gaps = barrier.gaps(self._zero, self._top, self._horizon)
                if gaps.spare.size:
                    return barrier.describe(gaps.first_closed(self._wanted))
        return ""

    def _objector(self, motion: Motion, proposal: Motion, leeway: float) -> str:
        """Surveys the barriers, and names the filter that the proposal breaks, if any.

        `leeway` multiplies the barriers' speed limits.
        """
        velocity = self._coasting(proposal)
        horizon, travel = kernel.look_ahead(
            motion.velocity, velocity, self._acceleration, self._lag, _SHORTEST_HORIZON
        )
        self._horizon = horizon
        self.kinematics.place(self._sagged(motion.position))
        objector = ""
        for barrier in self._barriers:
            barrier.survey(travel)
            spare, rates = barrier.gaps(velocity, self._zero, horizon)
            if kernel.closing_excess(spare, rates, velocity, horizon) > _ROUNDING:
                objector = barrier.name
        if objector:
            return objector
        if self._speed_scale(velocity, leeway) < 1:
            return "tool_speed"
        return self._blocks_braking(proposal)

    def _speed_scale(self, velocity: Vector, leeway: float = 1.0) -> float:
        scale = tool_speed_scale(self.kinematics, velocity, self._tool_speed)
        for barrier in self._barriers:
            scale = min(scale, barrier.speed_scale(velocity / leeway))
        return scale

    def _coasting(self, motion: Motion) -> Vector:
        """The velocity once the present acceleration has been ramped down."""
        return kernel.coasting(
            motion.velocity, motion.acceleration, self._acceleration, self._ramps
        )

    def _sagged(self, setpoint: list[float]) -> Vector:
        return kernel.subtract(setpoint, self._sag)

    def _blocks_braking(self, motion: Motion) -> str:
        """The barrier that braking from this motion would pass, if any."""
        if not self._barriers:
            return ""
        for setpoint in self._limiter.braking_path(motion):
            position = self._sagged(setpoint)
            for barrier in self._barriers:
                if not barrier.allows(position):
                    return barrier.name
        return ""

    def _nearest_safe(self, motion: Motion, wanted: Vector) -> Vector | None:
        """Minimises |v - wanted|² among the velocities within reach that close no gap too fast.

        One out of reach would be approached joint by joint, and so in another direction. It backs
        out of a margin if it can, and otherwise at least goes no further in.
        """
        centre = kernel.clip_size(self._coasting(motion), self._top)
        gaps = [barrier.gaps(centre, self._reach, self._horizon) for barrier in self._barriers]
        for retreat in (_FASTEST_RETREAT, 0.0):
            rates, upper, lower = kernel.velocity_constraints(
                gaps, self._horizon, retreat, centre, self._reach, self._top
            )
            senses = np.zeros(len(upper), np.intc)
            answer, _, status, _ = daqp.solve(self._identity, -wanted, rates, upper, lower, senses)
            if status > 0:
                return np.array(answer)
        return None

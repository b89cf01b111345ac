"""The control-barrier QP: changes a motion as little as keeps the tool and the links safe."""

from collections.abc import Callable, Sequence

import daqp
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.safety.filters.tool_speed import tool_speed_scale
from robot_io.safety.filters.touch import SPEED, TOP_SPEED
from robot_io.safety.kinematics import Kinematics

_SHORTEST_HORIZON = 0.1  # seconds
_FASTEST_RETREAT = 0.02  # m/s, out of a margin that a curved path has drifted into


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
        self._sag_at: Callable[[Vector], Vector] | None = None
        self._sag = np.zeros(len(self._top))
        self._gaps: list[Gaps] = []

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
        """The proposal if it is safe. Else the motion nearest to the `wanted` velocity, and why."""
        self._sag = self._sag_at(motion.position - self._sag) if self._sag_at else 0 * self._sag
        self._wanted = wanted
        horizon = self._look(motion, proposal)
        blame = self._objection(motion, proposal, horizon, 1.0)
        if not blame:
            return proposal, ""

        gaps = self._gaps
        rates = np.vstack([np.zeros((0, len(wanted))), *(gap.rates for gap in gaps)])
        slowest = np.concatenate([[], *(-gap.spare / horizon for gap in gaps)])
        wanted = wanted * self._speed_scale(wanted)
        for retreat in (_FASTEST_RETREAT, 0.0):
            safe = self._nearest(motion, wanted, rates, np.minimum(slowest, retreat))
            if safe is not None:
                safe *= self._speed_scale(safe)
                steered = at_speed(safe.tolist())
                if not self._blocks_braking(motion, steered):
                    return steered, blame
                break
        return self._limiter.brake(motion), blame

    def limit_at_risk(self, measured: Motion) -> str:
        """The filter whose limit is about to be broken by a motion that no filter chose."""
        self._sag = 0 * self._sag
        horizon = self._look(measured, measured)
        return self._objection(measured, measured, horizon, TOP_SPEED / SPEED)

    def obstacle(self, name: str) -> str:
        """What was in the way when the filter of that name last steered, if it is a barrier."""
        for barrier, gaps in zip(self._barriers, self._gaps, strict=False):
            if barrier.name == name:
                return barrier.describe(gaps.first_closed(self._wanted))
        return ""

    def _look(self, motion: Motion, proposal: Motion) -> float:
        """Measures the gaps where the setpoint will leave the device. Returns the horizon."""
        speed = np.maximum(np.abs(self._coasting(proposal)), np.abs(motion.velocity))
        horizon = max(float((speed / self._acceleration).max()) + 2 * self._lag, _SHORTEST_HORIZON)
        self.kinematics.place((motion.position - self._sag).tolist())
        self._jacobian = self.kinematics.tool_jacobian()
        travel = (speed + self._acceleration * self._lag) * horizon
        self._gaps = [barrier.gaps(travel) for barrier in self._barriers]
        return horizon

    def _objection(self, motion: Motion, proposal: Motion, horizon: float, leeway: float) -> str:
        velocity = self._coasting(proposal)
        blame = ""
        for barrier, gap in zip(self._barriers, self._gaps, strict=True):
            if (gap.rates @ velocity < -np.maximum(gap.spare, 0) / horizon - 1e-9).any():
                blame = barrier.name
        if not blame and self._speed_scale(velocity, leeway) < 1:
            return "tool_speed"
        return blame or self._blocks_braking(motion, proposal)

    def _speed_scale(self, velocity: Vector, leeway: float = 1.0) -> float:
        """`leeway` multiplies the barriers' speed limits."""
        scales = [barrier.speed_scale(velocity / leeway) for barrier in self._barriers]
        return min([tool_speed_scale(self._jacobian, velocity, self._tool_speed), *scales])

    def _coasting(self, motion: Motion) -> Vector:
        """The velocity once the present acceleration has been ramped down."""
        acceleration = np.array(motion.acceleration)
        share = np.abs(acceleration) / self._acceleration
        return motion.velocity + acceleration * share * self._ramps / 2

    def _blocks_braking(self, motion: Motion, proposal: Motion) -> str:
        for position in self._limiter.braking_path(proposal) if self._barriers else ():
            travel = np.abs(np.subtract(position, motion.position))
            for barrier in self._barriers:
                if not barrier.allows((position - self._sag).tolist(), travel):
                    return barrier.name
        return ""

    def _nearest(
        self, motion: Motion, wanted: Vector, rates: np.ndarray, slowest: Vector
    ) -> Vector | None:
        """Minimises |v - wanted|² with rates v ≥ slowest, among the velocities within reach.

        One out of reach would be approached joint by joint, and so in another direction.
        """
        coasting = np.clip(self._coasting(motion), -self._top, self._top)
        matters = np.abs(rates) @ self._top > np.maximum(-slowest, 0) + 1e-6
        upper = [np.minimum(coasting + self._reach, self._top), np.full(matters.sum(), 1e30)]
        lower = [np.maximum(coasting - self._reach, -self._top), slowest[matters]]
        bounds = np.concatenate(upper), np.concatenate(lower)
        senses = np.zeros(len(bounds[0]), np.intc)
        answer, _, status, _ = daqp.solve(
            np.eye(len(wanted)), -wanted, rates[matters], *bounds, senses
        )
        return np.array(answer) if status > 0 else None

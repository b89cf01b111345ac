"""The control-barrier QP: changes a motion as little as keeps the tool and the links safe."""

from collections.abc import Callable, Sequence

import daqp
import numpy as np

from robot_io.hal.samples import Vector
from robot_io.safety.filters.barrier import Barrier
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.safety.filters.tool_speed import tool_speed_scale
from robot_io.safety.kinematics import Kinematics

_SHORTEST_HORIZON = 0.1  # seconds


class Steering:
    """A gap may close at no more than gap / horizon, where the horizon is the time to stop.

    That condition is linear in the joint velocity, and so only approximate. Every motion is
    therefore also tried to its end: if braking from it would not stop clear, the device brakes now.
    """

    def __init__(
        self,
        kinematics: Kinematics,
        limiter: MotionLimits,
        barriers: Sequence[Barrier],
        tool_speed: float,
    ) -> None:
        self.kinematics, self._limiter = kinematics, limiter
        self._barriers, self._tool_speed = barriers, tool_speed
        limits = limiter.limits
        self._top, self._acceleration = np.array(limits.velocity), np.array(limits.acceleration)
        self._ramp = float(np.max(self._acceleration / limits.jerk)) + 2 * limiter.period

    def steer(
        self,
        motion: Motion,
        proposal: Motion,
        wanted: Vector,
        at_speed: Callable[[Sequence[float]], Motion],
    ) -> tuple[Motion, str]:
        """The proposal if it is safe. Else the motion nearest to the `wanted` velocity, and why."""
        velocity = np.array(proposal.velocity)
        speed = np.maximum(np.abs(velocity), np.abs(motion.velocity))
        horizon = max(float(np.max(speed / self._acceleration)) + 2 * self._ramp, _SHORTEST_HORIZON)
        self.kinematics.place(motion.position)
        jacobian = self.kinematics.tool_jacobian()
        travel = np.maximum(speed + self._acceleration * self._ramp, np.abs(wanted)) * horizon
        gaps = [barrier.gaps(travel) for barrier in self._barriers]
        slowest = [-np.maximum(gap.spare, 0) / horizon for gap in gaps]

        # The speed that the present acceleration will still add counts too.
        coasting = velocity + np.array(proposal.acceleration) * self._ramp / 2
        blame = "tool_speed" if tool_speed_scale(jacobian, coasting, self._tool_speed) < 1 else ""
        for barrier, gap, bound in zip(self._barriers, gaps, slowest, strict=True):
            if np.any(gap.rates @ velocity < bound - 1e-9):
                blame = barrier.name
        blame = blame or self._blocks_rest(motion, proposal)
        if not blame:
            return proposal, ""

        rates = np.vstack([np.zeros((0, len(wanted))), *(gap.rates for gap in gaps)])
        safe = self._nearest(wanted, rates, np.concatenate([[], *slowest]))
        if safe is not None:
            steered = at_speed((safe * tool_speed_scale(jacobian, safe, self._tool_speed)).tolist())
            too_fast = (
                tool_speed_scale(jacobian, np.array(steered.velocity), self._tool_speed) < 0.98
            )
            if not too_fast and not self._blocks_rest(motion, steered):
                return steered, blame
        return self._limiter.brake(motion), blame

    def _blocks_rest(self, motion: Motion, proposal: Motion) -> str:
        if not self._barriers:
            return ""
        rest = self._limiter.resting_place(proposal)
        travel = np.abs(np.subtract(rest, motion.position))
        self.kinematics.place(rest)
        return next((b.name for b in self._barriers if not b.allows_rest(travel)), "")

    def _nearest(self, wanted: Vector, rates: np.ndarray, slowest: Vector) -> Vector | None:
        """Minimises |v - wanted|² with rates v ≥ slowest; None if the solver finds no answer."""
        matters = np.abs(rates) @ self._top > 1e-6 - slowest
        upper = np.concatenate([self._top, np.full(matters.sum(), 1e30)])
        lower = np.concatenate([-self._top, slowest[matters]])
        senses = np.zeros(len(upper), np.intc)
        answer, _, status, _ = daqp.solve(
            np.eye(len(wanted)), -wanted, rates[matters], upper, lower, senses
        )
        return np.asarray(answer) if status > 0 else None

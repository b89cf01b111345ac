"""Follows one joint's servo from reading to reading, through its encoder's seam."""

from robot_io.hal import DeviceError
from robot_io_drivers.common.servo.bus import Motion, Snapshot
from robot_io_drivers.common.servo.joints import TICK, ServoJoint, ids_of
from robot_io_drivers.common.servo.register import shortest

_NEAR = round(0.5 / TICK)
_ROUNDING = 2
_WOBBLE = 8


class JointTracker:
    """Keeps a joint's continuous position in ticks, and turns positions into its servo's goals."""

    def __init__(self, joint: ServoJoint, snapshot: Snapshot) -> None:
        self.joint = joint
        self.snapshot = snapshot
        self.ticks = 0
        """The joint's own ticks, which run on past the seam."""
        self._reported = 0
        self.goal: int | None = None
        """What the servo is holding, in the same ticks."""
        self._pinned_lead: int | None = None
        self._placed = False
        self.ids = ids_of(joint)
        self._modelled = sorted(map(joint.ticks, (joint.model.lower, joint.model.upper)))
        self.place(snapshot)

    def place(self, snapshot: Snapshot) -> None:
        """Finds the joint again after a gap, in which it may have lost power or been moved far."""
        joint = self.joint
        ticks = snapshot.position
        ticks += joint.shift_missing(snapshot.shift, snapshot.is_reversed)
        step = shortest(ticks - self.ticks)
        if self._placed and abs(step) < _NEAR:
            self.ticks += step
        else:
            self.ticks = joint.choose_turn(ticks)
        self.snapshot = snapshot
        self._reported = snapshot.position
        self._placed = True
        holds = snapshot.powered and snapshot.mode not in ("velocity", "current")
        self.goal = self.ticks + shortest(snapshot.goal - snapshot.position) if holds else None

    def follow(self, motion: Motion) -> None:
        self.ticks += shortest(motion.position - self._reported)
        self._reported = motion.position

    def pin(self, count: int) -> None:
        """For a servo that steers by a count of turns which its reports leave out.

        Until its torque goes off, its goals are in the turn of `count`, which is its present one.
        """
        self._pinned_lead = self.ticks + shortest(count - self._reported) - count

    @property
    def position(self) -> float:
        return self.joint.position(self.ticks)

    @property
    def is_far_out_of_range(self) -> bool:
        """It is so far outside the model's range that the calibration can't be this arm's."""
        low, high = self._modelled
        return not low - _NEAR < self.ticks < high + _NEAR

    @property
    def overhang(self) -> int:
        """Ticks by which it may be past the goals that it takes, and so would leap if powered."""
        if not self.snapshot.reach:
            return 0
        low, high = self.snapshot.reach
        places = [self.snapshot.counted(self._reported + step) for step in (-_WOBBLE, 0, _WOBBLE)]
        if places[2] - places[0] != 2 * _WOBBLE and self.snapshot.seam:  # it could fall either side
            return max(low - min(places), max(places) - high)
        return max(low - places[1], places[1] - high)

    def switched(self, snapshot: Snapshot, on: bool) -> None:
        self._reported = snapshot.counted(self._reported)
        self.snapshot = snapshot
        if not on:
            self.goal = None
            self._pinned_lead = None

    def reach(self) -> tuple[float, float] | None:
        if not self.snapshot.reach:
            return None
        ends = (self.joint.position(end + self._lead) for end in self.snapshot.reach)
        low, high = sorted(ends)
        return low, high

    def aim(self, position: float) -> int:
        """The goal to write. It never lies across the seam, which would be a turn the other way."""
        goal = round(self.joint.ticks(position)) - self._lead
        if self.snapshot.reach:
            low, high = self.snapshot.reach
            here = self.ticks - self._lead
            if not min(low, here) - _ROUNDING <= goal <= max(high, here) + _ROUNDING:
                raise DeviceError(
                    f"{self.joint} can't go to {position:.2f}, past the limits or the seam in its "
                    "own memory. Run `robot-io calibrate servos`"
                )
            goal = min(max(goal, low), high)
        self.goal = goal + self._lead
        return goal

    @property
    def _lead(self) -> int:
        """The joint's ticks, minus those in which the servo takes its goals."""
        if self._pinned_lead is not None:
            return self._pinned_lead
        return self.ticks - self.snapshot.counted(self._reported)

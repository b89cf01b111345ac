"""Follows one joint's servo from reading to reading, through its encoder's seam."""

from robot_io.hal import DeviceError
from robot_io_drivers.common.servo.bus import Motion, Survey
from robot_io_drivers.common.servo.joints import TICK, ServoJoint, ids_of
from robot_io_drivers.common.servo.register import shortest

_NEAR = round(0.5 / TICK)
_ROUNDING = 2
_WOBBLE = 8


class Tracked:
    def __init__(self, joint: ServoJoint, survey: Survey) -> None:
        self.joint = joint
        self.survey = survey
        self.ticks = self._reported = 0
        """The joint's own, which run on past the seam."""
        self.goal: int | None = None
        """What the servo is holding, in the same ticks."""
        self._pinned_lead: int | None = None
        self._placed = False
        self.ids = ids_of(joint)
        self._modelled = sorted(map(joint.ticks, (joint.model.lower, joint.model.upper)))
        self.place(survey)

    def place(self, survey: Survey) -> None:
        """After a gap, in which it may have lost power or been turned far."""
        joint = self.joint
        ticks = survey.position
        ticks += joint.shift_missing(survey.shift, survey.is_reversed)
        step = shortest(ticks - self.ticks)
        self.ticks = (
            self.ticks + step if self._placed and abs(step) < _NEAR else joint.choose_turn(ticks)
        )
        self.survey = survey
        self._reported = survey.position
        self._placed = True
        holds = survey.powered and survey.mode not in ("velocity", "current")
        self.goal = self.ticks + shortest(survey.goal - survey.position) if holds else None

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
    def astray(self) -> bool:
        """So far outside the model's range that the calibration can't be this arm's."""
        low, high = self._modelled
        return not low - _NEAR < self.ticks < high + _NEAR

    @property
    def overhang(self) -> int:
        """Ticks by which it may be past the goals that it takes, and so would leap if powered."""
        if not self.survey.reach:
            return 0
        low, high = self.survey.reach
        places = [self.survey.counted(self._reported + step) for step in (-_WOBBLE, 0, _WOBBLE)]
        if places[2] - places[0] != 2 * _WOBBLE and self.survey.seam:  # it could fall either side
            return max(low - min(places), max(places) - high)
        return max(low - places[1], places[1] - high)

    def switched(self, survey: Survey, on: bool) -> None:
        self._reported = survey.counted(self._reported)
        self.survey = survey
        if not on:
            self.goal = None
            self._pinned_lead = None

    def reach(self) -> tuple[float, float] | None:
        if not self.survey.reach:
            return None
        ends = (self.joint.position(end + self._lead) for end in self.survey.reach)
        low, high = sorted(ends)
        return low, high

    def aim(self, position: float) -> int:
        """The goal to write. It never lies across the seam, which would be a turn the other way."""
        goal = round(self.joint.ticks(position)) - self._lead
        if self.survey.reach:
            low, high = self.survey.reach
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
        """The joint's ticks, less those in which the servo takes its goals."""
        if self._pinned_lead is not None:
            return self._pinned_lead
        return self.ticks - self.survey.counted(self._reported)

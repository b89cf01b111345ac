"""When a policy may command the robot, and every reason for which it stops.

    IDLE ──► WAITING ──► RAMPING ──► READY ──► WAITING ──► RUNNING ──► TAKEN_OVER

An enable or a start leads to WAITING. RAMPING is skipped if the robot is at the starting pose, and
READY if no operator needs to start the policy. A stop leads to IDLE, and a fault to FAILED.
"""

from collections.abc import Callable
from enum import Enum, auto

from robot_io.hal.status import Cause, SafetyStatus, State
from robot_io.safety.deadlines import Deadlines
from robot_io.safety.policy_ownership import PolicyOwnership

_AWAITS_START = "The policy is waiting to be started."


class Phase(Enum):
    """What the policy runner is doing."""

    IDLE = auto()
    WAITING = auto()
    """It is about to move, once its devices are free and have reported their joints."""
    RAMPING = auto()
    READY = auto()
    """It is at the starting pose, and waits for the operator."""
    RUNNING = auto()
    TAKEN_OVER = auto()
    """Another source interrupted the run. The next start goes on from where the robot is."""
    FAILED = auto()


_UNDERWAY = (Phase.WAITING, Phase.RAMPING, Phase.RUNNING)


class PolicyState:
    """The policy runner's state machine. It does no I/O.

    `state`, `cause`, `reason` and `since` are the runner's heartbeat. A `fallback` there makes the
    whole station fall back. `quota` is given the number of trials so far, and may refuse another.
    """

    state: State
    cause: Cause
    reason: str
    since: int

    def __init__(
        self,
        ownership: PolicyOwnership,
        period: int,
        now: int,
        *,
        waits_for_operator: bool,
        is_shadow: bool,
        quota: Callable[[int], str],
    ) -> None:
        self.phase = Phase.IDLE
        self.ramps = False
        """Whether WAITING leads to the starting pose."""
        self.station: SafetyStatus | None = None
        self._ownership = ownership
        self._deadlines = Deadlines(period)
        self._waits_for_operator = waits_for_operator and not is_shadow
        self._is_shadow = is_shadow
        self._quota = quota
        self._runs = False
        """Whether the policy runs once the robot is at the starting pose."""
        self._when_stopped = Phase.IDLE
        self._resumes_trial = False
        self._trials = 0
        self._enabled_at = now
        self._exiting = False
        self._report("idle", "start", _AWAITS_START, now)

    def receive_station(self, status: SafetyStatus, now: int) -> None:
        """The policy stops whenever the station is not active, and begins anew at each enable."""
        if status.state == "idle" and self.station and status.stamp < self.station.stamp:
            return  # several nodes may publish the status, and this one was overtaken
        self.station = status
        if status.state != "active":
            self._void("The policy is waiting for the station to be enabled.", now)
            self._ownership.forget_lost()
        elif status.since >= self._enabled_at and not self._exiting:
            self._enabled_at = status.since + 1
            self._void(_AWAITS_START, now)
            if refusal := self._quota(self._trials):
                self._report("idle", "quota", refusal, now)
            else:
                self._resumes_trial = False
                self._wait(ramps=True, runs=not self._waits_for_operator)

    def receive_owner(self, device: str, owner: str, now: int) -> None:
        """A policy that is taken over stops with no fault. A shadow owns nothing."""
        if self._is_shadow or not self._ownership.receive_owner(device, owner, now):
            return
        if self.phase in (Phase.RAMPING, Phase.RUNNING):
            if self.phase is Phase.RUNNING:
                self._when_stopped = Phase.TAKEN_OVER
            self._ownership.lose_all()  # its other devices may be taken before that is reported
            self._ownership.release()
            self._halt("taken_over", f"{owner} took {device} over from the policy.", now)

    def start(self, input_problem: str, resume: bool = False, takeover: bool = False) -> str:
        """Returns why it refuses, if it does.

        `resume` goes on from where the robot is. `takeover` also takes the robot from its owner.
        """
        if self._exiting or not (self.station and self.station.state == "active"):
            return "The station is not active; enable it first."
        if input_problem or self.phase is Phase.RUNNING:
            return input_problem
        resumes = resume or takeover or self._when_stopped is Phase.TAKEN_OVER
        resumes_trial = resumes and self._trials > 0
        if not resumes_trial and (refusal := self._quota(self._trials)):
            return refusal
        self._resumes_trial = resumes_trial
        if resumes:
            self._ownership.lose_all()
        if takeover:
            self._ownership.claim_all()
        if self.phase is Phase.RAMPING:
            self._runs = True
        else:
            self._wait(ramps=not resumes, runs=True)
        return ""

    def stop(self, now: int) -> None:
        self._ownership.release()
        self._halt("stop", "The policy was stopped.", now)

    def exit(self, now: int) -> None:
        self._exiting = True
        self._halt("exit", "The station is shutting down.", now)
        self._report("idle", "exit", "The station is shutting down.", now)

    def fail(self, cause: Cause, reason: str, now: int) -> None:
        self._halt(cause, reason, now)
        self.phase = Phase.FAILED
        if self._is_shadow:  # whoever drives does not depend on it
            self._report("idle", "shadow_failed", reason, now)
        else:
            self._report("fallback", cause, reason, now + 1)  # after an enable of this very instant

    def may_move(self) -> bool:
        """In WAITING, whether no other source holds one of the policy's devices."""
        blocker = self._ownership.blocker()
        if blocker:
            device, owner = blocker
            reason = f"The policy is waiting for {owner} to release {device}."
            self._report("idle", "waiting", reason, self.since)
        return blocker is None

    def begin_ramp(self, now: int) -> None:
        self.phase = Phase.RAMPING
        self._ownership.claim_lost()
        self._report("idle", "ramp", "The robot is moving to the starting pose.", now)

    def arrive(self, now: int) -> None:
        """The robot is where the policy begins. That leads to RUNNING or to READY."""
        if self.phase is Phase.RAMPING:
            self._ownership.release()
        if self.phase is Phase.RAMPING or not self._runs:
            self._report("idle", "start", _AWAITS_START, now)
        if not self._runs:
            self.phase = Phase.READY
            return
        self.phase = Phase.RUNNING
        self._when_stopped = Phase.IDLE
        self._ownership.claim_lost()
        if not self._resumes_trial:
            self._trials += 1

    def begin_commanding(self, now: int) -> None:
        self._report("active", "start", "The policy is running.", now)

    def may_tick(self, missed: int, input_problem: str, now: int) -> bool:
        """It fails if it keeps missing ticks, or if what it observes can't be used."""
        if lateness := self._deadlines.note(missed, now):
            self.fail("missed_deadlines", f"The policy {lateness}.", now)
        elif input_problem:
            self.fail("stale_sensor", input_problem, now)
        return self.phase is Phase.RUNNING

    def _wait(self, ramps: bool, runs: bool) -> None:
        self.phase = Phase.WAITING
        self.ramps = ramps and not self._is_shadow
        self._runs = runs

    def _void(self, reason: str, now: int) -> None:
        """The station's state has changed, so no earlier run can go on."""
        self._when_stopped = Phase.IDLE
        self._halt("station", reason, now)

    def _halt(self, cause: Cause, reason: str, now: int) -> None:
        if self.phase in _UNDERWAY:
            self._report("idle", cause, reason, now)
        if self.phase is not Phase.FAILED:
            self.phase = self._when_stopped
        self._ownership.drop()

    def _report(self, state: State, cause: Cause, reason: str, since: int) -> None:
        self.state = state
        self.cause = cause
        self.reason = reason
        self.since = since

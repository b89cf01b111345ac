"""The safety state. Anything may stop a station; only an operator starts it."""

from typing import Literal, NamedTuple

from robot_io.hal.status import Cause, State

NodeState = Literal[State, "relaxing"]
"""While `relaxing`, no source is obeyed, and the arms go to their rest poses."""

SEVERITY: dict[NodeState, int] = {
    "active": 0,
    "idle": 1,
    "relaxing": 1,
    "fallback": 2,
    "estopped": 3,
}
STOPPED: tuple[State, ...] = ("fallback", "estopped")
MAY_GO_HOME: tuple[Cause, ...] = ("stale_command", "exit")
"""The causes that leave no doubt about the robot or its surroundings."""


class Fault(NamedTuple):
    """Why the devices must stop."""

    cause: Cause
    reason: str
    device: str = ""
    """The device that is itself at fault, if one is."""


class StateMachine:
    """Operators' acts carry the time at which they were made, the same for every node.

    So a stop that is newer than an act outlasts it, in whatever order the two arrive, and a
    peer's old news of a stop does not undo the act that cleared it.
    """

    state: NodeState
    cause: Cause
    reason: str
    since: int

    def __init__(self, now: int) -> None:
        self._enter("idle", "start", "Waiting to be enabled.", now)
        self.cleared = 0
        """The time of the latest enable or reset."""
        self._disabled = 0

    @property
    def reported(self) -> State:
        """The state as the status gives it."""
        return "idle" if self.state == "relaxing" else self.state

    @property
    def allows_motion(self) -> bool:
        """Whether a device of any node may be moving, perhaps on its way home."""
        return self.state in ("active", "relaxing") or self.cause in MAY_GO_HOME

    def stop(self, state: State, fault: Fault, at: int) -> bool:
        """Enters fallback or estopped. Returns whether that is worse than before."""
        if _rank(state, fault.cause) > _rank(self.state, self.cause):
            self._enter(state, fault.cause, fault.reason, at)
            return True
        if state == "estopped":
            self.since = max(self.since, at)
        return False

    def refuses_enable(self, at: int) -> str:
        if self.state == "estopped":
            return f"The station is e-stopped; reset it first. {self.reason}"
        if at < self._disabled:
            return "The station has been disabled since."
        return self.refuses_reset(at)

    def refuses_reset(self, at: int) -> str:
        if self.state != "active" and self.cause != "start" and at < self.since:
            return f"The station has stopped again since. {self.reason}"
        return ""

    def enable(self, at: int) -> bool:
        if self.state == "active" or self.refuses_enable(at):
            return False
        self._enter("active", "enable", "Enabled.", at)
        self.cleared = at
        return True

    def reset(self, at: int) -> bool:
        if self.refuses_reset(at):
            return False
        self._enter("idle", "reset", "Reset; waiting to be enabled.", at)
        self.cleared = at
        return True

    def disable(self, cause: Cause, reason: str, at: int) -> bool:
        if cause == "disable":
            self._disabled = max(self._disabled, at)
        if self.state not in ("active", "relaxing"):
            return False
        self._enter("idle", cause, reason, at)
        return True

    def begin_relaxing(self, at: int) -> None:
        self._enter("relaxing", "relax", "Going to the rest pose.", at)

    def end_relaxing(self, at: int) -> None:
        """The torque is off. A stop stays in force."""
        if self.state not in STOPPED:
            self._enter("idle", "disable", "The torque is off.", at)

    def _enter(self, state: NodeState, cause: Cause, reason: str, at: int) -> None:
        self.state = state
        self.cause = cause
        self.reason = reason
        self.since = at


def _rank(state: NodeState, cause: Cause) -> tuple[int, bool]:
    return SEVERITY[state], cause not in MAY_GO_HOME

"""The safety state. Anything may stop a station; only an operator starts it."""

from typing import NamedTuple

from robot_io.hal.status import State

SEVERITY: dict[State, int] = {"active": 0, "idle": 1, "fallback": 2, "estopped": 3}
MAY_GO_HOME = ("stale_command", "exit")
"""The causes that leave no doubt about the robot or its surroundings."""


class Fault(NamedTuple):
    cause: str
    reason: str
    device: str = ""
    """The device that is itself at fault, if one is."""


class StateMachine:
    """Operators' acts carry the time at which they were made, the same for every node.

    So a stop that is newer than an act outlasts it, in whatever order the two arrive, and a
    peer's old news of a stop does not undo the act that cleared it.
    """

    state: State
    cause: str
    reason: str
    since: int

    def __init__(self, now: int) -> None:
        self._enter("idle", "start", "Waiting to be enabled.", now)
        self.cleared = 0
        self._disabled = 0

    def stop(self, state: State, fault: Fault, at: int) -> bool:
        """Enters fallback or estopped. Returns whether that is worse than before."""
        if _gravity(state, fault.cause) > _gravity(self.state, self.cause):
            self._enter(state, fault.cause, fault.reason, at)
            return True
        if state == self.state == "estopped":
            self.since = max(self.since, at)
        return False

    def refuses_enable(self, at: int) -> str | None:
        if self.state == "estopped":
            return f"The station is e-stopped; reset it first. {self.reason}"
        if at < self._disabled:
            return "The station has been disabled since."
        return self.refuses_reset(at)

    def refuses_reset(self, at: int) -> str | None:
        if self.state != "active" and self.cause != "start" and at < self.since:
            return f"The station has stopped again since. {self.reason}"
        return None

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

    def disable(self, cause: str, reason: str, at: int) -> bool:
        if cause == "disable":
            self._disabled = max(self._disabled, at)
        if self.cause == "relax":
            self._enter("idle", cause, reason, at)
            return True
        if self.state != "active":
            return False
        self._enter("idle", cause, reason, at)
        return True

    def begin_rest(self, at: int) -> None:
        """Still idle, since no source is obeyed; but the arms are on their way to rest."""
        self._enter("idle", "relax", "Going to the rest pose.", at)

    def end_rest(self, reason: str, at: int) -> None:
        if self.state == "idle":
            self._enter("idle", "disable", reason, at)

    def _enter(self, state: State, cause: str, reason: str, at: int) -> None:
        self.state = state
        self.cause = cause
        self.reason = reason
        self.since = at


def _gravity(state: State, cause: str) -> tuple[int, bool]:
    return SEVERITY[state], cause not in MAY_GO_HOME

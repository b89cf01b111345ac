"""When a run with a `duration` ends, and how."""

from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.safety.state import STOPPED
from robot_io.timing.clock import NEVER, nanoseconds

EXIT_FAULT = 3


class Countdown:
    """It starts at the enable, or at a policy's first command, or at a fault before then."""

    def __init__(self, plan: Plan) -> None:
        self._duration = plan.duration
        self._has_policy = bool(plan.policy) and not plan.shadow  # a shadow may never command
        self.end = NEVER

    @property
    def waiting(self) -> bool:
        return self._duration is not None and self.end == NEVER

    def start(self, at: int) -> None:
        if self._duration is not None and self.waiting:
            self.end = at + nanoseconds(self._duration)

    def notice(self, status: Message) -> None:
        if status["policy"] and status["policy"]["running"]:
            self.start(nanoseconds(status["policy"]["since"]))
        elif status["state"] in STOPPED or (status["state"] == "active" and not self._has_policy):
            self.start(nanoseconds(status["since"]))

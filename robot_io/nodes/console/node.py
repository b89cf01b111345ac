"""The console's node. It only reads streams and makes requests, so no loop depends on it."""

import contextlib
from collections.abc import Callable
from functools import partial

from robot_io.errors import StationError
from robot_io.hal.status import SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.operator import CONSOLE, Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.live import LiveState
from robot_io.nodes.console.server import ConsoleServer
from robot_io.nodes.console.view import View
from robot_io.nodes.console.xr.feedback import Feedback
from robot_io.nodes.console.xr.receiver import Receiver
from robot_io.nodes.console.xr.server import HeadsetServer
from robot_io.timing.rate import Rate
from robot_io.transport.bus import Bus

VIEW_RATE = 20.0
EPISODE_RATE = 5.0


class ConsoleNode(Component):
    """Runs the session of episodes, and the pages' servers if there are any."""

    def __init__(self, plan: Plan, bus: Bus, operator: Operator) -> None:
        super().__init__(CONSOLE, plan, bus)
        self.shared = LiveState(plan, operator)
        self._request_queue = RequestQueue(partial(self.shared.tell, "refused"), plan.lockstep)
        self._view_rate = Rate(VIEW_RATE, early=0.5)
        self._episode_rate = Rate(EPISODE_RATE)
        self._servers = [ConsoleServer(plan.console, self.shared)] if plan.console else []
        self.receiver = Receiver(plan.station, bus) if plan.xr else None
        self._feedback: list[Feedback] = []
        if plan.xr and self.receiver:
            self._feedback = [Feedback(name, plan.station, bus) for name in self.receiver.inputs]
            self._servers.append(HeadsetServer(plan.xr, self.shared, self.receiver))
        self._view = View(plan, bus) if self._servers else None

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._view_rate.deadline)

    def step(self, now: int) -> None:
        if self.receiver:
            self.receiver.publish()
        collection = self.shared.collection
        is_free = self._request_queue.idle and not self.exiting_since
        if self._episode_rate.due(now) and collection and is_free:
            self._request_queue.run(partial(_quietly, collection.look))
            self._request_queue.run(collection.advance)
        if self._view_rate.due(now) and self._view and any(s.clients for s in self._servers):
            state = self._view.state(now)
            self.shared.state = {
                **state,
                "xr": [feedback.view(state["devices"], now) for feedback in self._feedback],
                "session": collection.view(now) if collection else None,
                "news": list(self.shared.news.copy()),
            }
            self.shared.images = self._view.images()
            for server in self._servers:
                server.announce()
        self.send_heartbeat(now)

    def status(self, now: int) -> SafetyStatus:
        return self.plain_status(now)

    def close(self, now: int) -> None:
        for server in self._servers:
            server.close()
        self.shared.close()

    def on_episode(self, request: requests.Episode, now: int) -> None:
        """From a key or a button. The operator is told how it went."""
        self._request_queue.run(partial(self.shared.session().act, request.act))

    def on_session(self, request: requests.Request, now: int) -> Message:
        collection = self.shared.collection
        session = None
        if collection:
            session = {**collection.view(now), "episodes": list(collection.index.rows.values())}
        return {"url": self.plan.console.url if self.plan.console else None, "session": session}


def _quietly(request: Callable[[], None]) -> None:
    with contextlib.suppress(StationError):  # the recorder is not up yet; the status says so
        request()

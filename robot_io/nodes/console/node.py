"""The console's node. It only reads streams and makes requests, so no loop depends on it."""

import contextlib
from collections.abc import Callable
from functools import partial

from robot_io.errors import StationError
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.episodes import NOT_RECORDING
from robot_io.ipc.operator import CONSOLE, Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.server import Server
from robot_io.nodes.console.state import ConsoleState
from robot_io.nodes.console.view import View
from robot_io.timing.rate import Rate
from robot_io.transport.bus import Bus

VIEW_RATE = 20.0
EPISODE_RATE = 5.0


class ConsoleNode(Component):
    """Runs the episode session, and the page's server if there is one."""

    def __init__(self, plan: Plan, bus: Bus, operator: Operator) -> None:
        super().__init__(CONSOLE, plan, bus)
        self.shared = ConsoleState(plan, operator)
        self._request_queue = RequestQueue(partial(self.shared.tell, "refused"), plan.lockstep)
        self._view_rate = Rate(VIEW_RATE, early=0.5)
        self._episode_rate = Rate(EPISODE_RATE)
        self._page = plan.console and (View(plan, bus), Server(plan.console, self.shared))

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._view_rate.deadline)

    def step(self, now: int) -> None:
        shared = self.shared
        collection = self.shared.collection
        free = self._request_queue.idle and not self.exiting_since
        if self._episode_rate.due(now) and collection and free:
            self._request_queue.run(partial(_quietly, collection.look))
            self._request_queue.run(collection.count_down)
        if self._view_rate.due(now) and self._page:
            view, server = self._page
            if server.clients:
                session = collection and collection.view(now)
                shared.state = {
                    **view.state(now),
                    "session": session,
                    "news": list(shared.news.copy()),
                }
                shared.images = view.images()
                server.announce()
        self.send_heartbeat(now)

    def status(self, now: int) -> SafetyStatus:
        cause = "exit" if self.exiting_since else ""
        return SafetyStatus(stamp=now, state="idle", reason="", cause=cause, since=0)

    def close(self, now: int) -> None:
        if self._page:
            self._page[1].close()
        if self.shared.collection:
            self.shared.collection.index.close()

    def on_episode(self, request: Message, now: int) -> None:
        """From a key or a button. The operator hears how it went."""
        if self.shared.collection is None:
            raise StationError(NOT_RECORDING)
        self._request_queue.run(partial(self.shared.collection.act, request.get("act", "")))

    def on_session(self, request: Message, now: int) -> Message:
        collection = self.shared.collection
        session = collection and {**collection.view(now), "episodes": collection.index.rows()}
        return {"url": self.plan.console and self.plan.console.url, "session": session}


def _quietly(request: Callable[[], None]) -> None:
    with contextlib.suppress(StationError):  # the recorder is not up yet; the status says so
        request()

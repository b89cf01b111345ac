"""What the real-time loop and lockstep both drive."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cache
from typing import get_type_hints

from robot_io.errors import StationError
from robot_io.hal.status import SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.sockets import Message, only_stops, with_defaults
from robot_io.nodes.base.plan import Plan
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Subscriber

HEARTBEAT_RATE = 20.0


class Component(ABC):
    """A runner calls `sense` and then `step`, at `deadline` or whenever a stream wakes it.

    A request with the action `x` goes to the method `on_x`, which raises StationError to refuse.
    The annotation of its `request` names the type in `ipc/requests.py` that it is converted to.
    """

    def __init__(self, name: str, plan: Plan, bus: Bus) -> None:
        self.name = name
        self.plan = plan
        self.station = plan.station
        self.bus = bus
        # 7 ms early, which is between the ticks of the usual rates.
        self.beat = Rate(HEARTBEAT_RATE, early=0.0 if plan.lockstep else 0.14)
        self.off_beat = 0.0 if plan.lockstep else 0.75
        """For a `Rate` whose work must not take a core while a sample is on its way to a motor."""
        self.exiting_since: int | None = None
        self._heartbeat = bus.publisher(streams.heartbeat(name))
        self._sent_state: str | None = None
        self._sent_since = 0
        self._sources: dict[str, Subscriber] = {}

    @property
    def deadline(self) -> int:
        return self.beat.deadline

    @property
    def priority(self) -> int:
        """Its real-time priority, unless the station file gives one. Zero is none."""
        return 0

    @property
    def missed_ticks(self) -> int:
        return self.beat.missed

    def sense(self, now: int) -> None:  # noqa: B027 - optional
        """Reads devices. In lockstep, all components sense before any steps."""

    @abstractmethod
    def step(self, now: int) -> None: ...

    @abstractmethod
    def status(self, now: int) -> SafetyStatus:
        """The heartbeat's content."""

    def plain_status(self, now: int, warnings: Iterable[str] = ()) -> SafetyStatus:
        """The heartbeat of a node that has no state of its own."""
        return SafetyStatus(
            stamp=now,
            state="idle",
            reason="",
            cause="exit" if self.exiting_since else "",
            since=0,
            warnings=tuple(warnings),
        )

    def send_heartbeat(self, now: int, state: str = "", since: int = 0) -> SafetyStatus | None:
        """At its rate, and at once when the state or its time has changed."""
        if not self.beat.due(now) and state == self._sent_state and since == self._sent_since:
            return None
        self._sent_state = state
        self._sent_since = since
        status = self.status(now)
        self._heartbeat.publish(status)
        return status

    def subscribe(
        self, stream: streams.Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        """Subscribes to another node's stream, which must be there for this one to be ready."""
        subscriber = self.bus.subscriber(stream, wakes, depth)
        self._sources[stream.topic] = subscriber
        return subscriber

    def unready(self, now: int) -> str:
        """What it is still waiting for."""
        for topic, source in self._sources.items():
            if not source.connected:
                return f"Nothing publishes {topic} yet."
        return ""

    def begin_exit(self, now: int) -> None:
        self.exiting_since = now

    def can_exit(self, now: int) -> bool:
        return True

    def close(self, now: int) -> None:  # noqa: B027 - optional
        """Always called, also after an error."""

    def handle(self, request: Message, now: int) -> Message:
        if not (isinstance(request, dict) and isinstance(request.get("action"), str)):
            return {"error": "The request is malformed: it names no `action`."}
        request = with_defaults(request, now)
        handler = getattr(type(self), f"on_{request['action']}", None)
        try:
            if not callable(handler):
                raise StationError(f"{self.name} does not know the request {request['action']}.")
            converted = requests.convert(request, _request_type(handler), now)
            if converted.expires < now and not only_stops(request):
                raise StationError("The request came too late.")  # its sender has given up on it
            return handler(self, converted, now) or {}
        except StationError as refusal:
            return {"error": str(refusal)}

    def on_ready(self, request: requests.Request, now: int) -> None:
        refuse_if(self.unready(now))


@cache
def _request_type(handler: Callable) -> type[requests.Request]:
    return get_type_hints(handler)["request"]


def refuse_if(reason: str) -> None:
    if reason:
        raise StationError(reason)

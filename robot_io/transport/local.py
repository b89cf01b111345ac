"""Streams within one process, for lockstep."""

import threading
from collections import defaultdict, deque
from typing import Any

from robot_io.timing import clock
from robot_io.transport.bus import Bus, Publisher, Subscriber, drain
from robot_io.transport.streams import Stream


class _Topic:
    """A stream's subscribers, and the buses that it wakes."""

    def __init__(self) -> None:
        self.queues: list[deque] = []
        self.waking: list[Bus] = []
        self.published = False


class _Publisher(Publisher):
    """Hands the sample itself to every subscriber."""

    def __init__(self, topic: _Topic) -> None:
        self._topic = topic
        topic.published = True

    def send(self, sample: Any) -> None:
        for queue in self._topic.queues:
            queue.append(sample)
        for bus in self._topic.waking:
            bus.wake()

    @property
    def readers(self) -> int:
        return len(self._topic.queues)


class _Subscriber(Subscriber):
    """A bounded queue."""

    def __init__(self, topic: _Topic, depth: int) -> None:
        self._topic = topic
        self._queue: deque = deque(maxlen=depth)
        topic.queues.append(self._queue)

    def receive(self) -> list[Any]:
        return drain(self._queue) if self._queue else []

    @property
    def connected(self) -> bool:
        return self._topic.published


class LocalBus(Bus):
    """Passes samples by reference."""

    def __init__(self, beside: "LocalBus | None" = None) -> None:
        """One made `beside` another has the same streams, and is woken by itself."""
        self._topics: dict[str, _Topic] = beside._topics if beside else defaultdict(_Topic)
        self._event = None if beside else threading.Event()
        self.woken = True

    def publisher(self, stream: Stream) -> Publisher:
        return _Publisher(self._topics[stream.topic])

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        topic = self._topics[stream.topic]
        if wakes:
            topic.waking.append(self)
        return _Subscriber(topic, depth or stream.depth)

    def wait(self, deadline: int) -> None:
        if self._event:
            self._event.wait(min((deadline - clock.now()) / clock.SECOND, 3600))
            self._event.clear()

    def wake(self) -> None:
        self.woken = True
        if self._event and not self._event.is_set():
            self._event.set()

    def close(self) -> None:
        self._topics.clear()

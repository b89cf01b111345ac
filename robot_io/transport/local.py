"""Streams within one process, for lockstep."""

import threading
from collections import defaultdict, deque
from typing import Any

from robot_io.timing import clock
from robot_io.transport.bus import Bus, Publisher, Subscriber, drain
from robot_io.transport.streams import Stream


class _Topic:
    def __init__(self) -> None:
        self.queues: list[deque] = []
        self.published = self.wakes = False


class _Publisher(Publisher):
    def __init__(self, topic: _Topic, bus: Bus) -> None:
        self._topic, self._bus = topic, bus
        topic.published = True

    def send(self, sample: Any) -> None:
        for queue in self._topic.queues:
            queue.append(sample)
        if self._topic.wakes:
            self._bus.wake()

    @property
    def readers(self) -> int:
        return len(self._topic.queues)


class _Subscriber(Subscriber):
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
    def __init__(self) -> None:
        self._topics: dict[str, _Topic] = defaultdict(_Topic)
        self._woken = threading.Event()

    def publisher(self, stream: Stream) -> Publisher:
        return _Publisher(self._topics[stream.topic], self)

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        self._topics[stream.topic].wakes |= wakes
        return _Subscriber(self._topics[stream.topic], depth or stream.depth)

    def wait(self, deadline: int) -> None:
        self._woken.wait(min((deadline - clock.now()) / clock.SECOND, 3600))
        self._woken.clear()

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def close(self) -> None:
        self._topics.clear()

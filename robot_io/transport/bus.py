"""The interface of every transport."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any

from robot_io.hal.samples import Sample
from robot_io.transport.streams import Stream


class Publisher(ABC):
    """Never waits for a reader. The sample must not be changed afterwards."""

    sequence = 0

    def publish(self, sample: Sample) -> None:
        self.sequence = sample.sequence = self.sequence + 1
        self.send(sample)

    @abstractmethod
    def send(self, sample: Any) -> None: ...

    @property
    @abstractmethod
    def readers(self) -> int: ...


class Subscriber(ABC):
    """A reader that falls behind loses the oldest samples, and `dropped` counts them."""

    dropped = 0
    latched = False
    """Whether another node's topic has turned out to keep its last message for newcomers."""
    _sequence = 0

    def take(self) -> list[Any]:
        """All that has arrived, oldest first."""
        samples = self.receive()
        for sample in samples:
            if self._sequence:  # a lower number is a restarted publisher, and no loss
                self.dropped += max(sample.sequence - self._sequence - 1, 0)
            self._sequence = sample.sequence
        return samples

    @abstractmethod
    def receive(self) -> list[Any]: ...

    @property
    @abstractmethod
    def connected(self) -> bool:
        """Whether a publisher is there."""


def drain(queue: deque) -> list[Any]:
    """Safe while another thread appends."""
    return [queue.popleft() for _ in range(len(queue))] if queue else []


class Bus(ABC):
    """A node's access to the station's streams, and its way to wait for them."""

    @abstractmethod
    def publisher(self, stream: Stream) -> Publisher: ...

    @abstractmethod
    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        """With `wakes`, a new sample ends `wait`. `depth` may be less than the stream's."""

    def unsubscribe(self, subscriber: Subscriber) -> None:  # noqa: B027 - optional
        """It must not be used afterwards."""

    @abstractmethod
    def wait(self, deadline: int) -> None:
        """Sleeps until the monotonic deadline, or until woken. It may return early."""

    @abstractmethod
    def wake(self) -> None:
        """From any thread."""

    @abstractmethod
    def close(self) -> None: ...

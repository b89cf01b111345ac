"""Shared memory between our own nodes, with every stream also a ROS topic for everyone else."""

from typing import Any

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE
from robot_io.transport.bus import Bus, Publisher, Subscriber
from robot_io.transport.ros.bus import RosBus
from robot_io.transport.streams import Stream

_OURS = (POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE)


class _Publisher(Publisher):
    def __init__(self, inner: Publisher, ros: Publisher, stream: Stream) -> None:
        self._inner = inner
        self._ros = ros
        self._latched = stream.latched
        self._own_readers = 2 * stream.is_input  # the device node's, for other publishers

    def send(self, sample: Any) -> None:
        self._inner.send(sample)
        if self._latched or self._ros.readers > self._own_readers:
            self._ros.send(sample)

    @property
    def readers(self) -> int:
        return self._inner.readers + max(self._ros.readers - self._own_readers, 0)


class _Input(Subscriber):
    def __init__(self, inner: Subscriber, ros: Subscriber) -> None:
        self._inner = inner
        self._ros = ros

    def receive(self) -> list[Any]:
        if not (outside := self._ros.receive()):
            return self._inner.receive()
        news = [s for s in outside if not (s.sequence and s.source in _OURS)]  # no echoes
        return self._inner.receive() + news

    @property
    def connected(self) -> bool:
        return self._inner.connected or self._ros.connected


class MirroredBus(Bus):
    def __init__(self, inner: Bus, node: Any, offset: int) -> None:
        self._inner = inner
        self._ros = RosBus(node, offset, inner.wake)

    def publisher(self, stream: Stream) -> Publisher:
        return _Publisher(self._inner.publisher(stream), self._ros.publisher(stream), stream)

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        if stream.ros_type:
            return self._ros.subscriber(stream)
        inner = self._inner.subscriber(stream, wakes, depth)
        return (
            _Input(inner, self._ros.subscriber(stream, wakes, depth)) if stream.is_input else inner
        )

    def wait(self, deadline: int) -> None:
        self._inner.wait(deadline)

    def wake(self) -> None:
        self._inner.wake()

    def close(self) -> None:
        self._ros.close()
        self._inner.close()

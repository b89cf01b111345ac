"""Shared memory between our own nodes, with every stream also a ROS topic for everyone else."""

from typing import Any

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE
from robot_io.timing import clock
from robot_io.transport.bus import Bus, Publisher, Subscriber
from robot_io.transport.ros.bus import RosBus
from robot_io.transport.streams import Stream

COUNT_PERIOD = clock.SECOND // 20
"""Subscribers are counted this often, since counting costs as much as publishing."""
_OURS = (POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE)
_INPUT_SUBSCRIPTIONS = 2


class MirroredPublisher(Publisher):
    """Makes a ROS message of a sample only while another node subscribes."""

    def __init__(self, inner: Publisher, ros: Publisher, stream: Stream) -> None:
        self._inner = inner
        self._ros = ros
        self._latched = stream.latched
        # The node that takes an input subscribes to its topic too, for other publishers.
        self._own_readers = _INPUT_SUBSCRIPTIONS if stream.is_input else 0
        self._ros_readers = 0
        self._readers = 0
        self._count_ros_at = 0
        self._count_all_at = 0

    def send(self, sample: Any) -> None:
        self._inner.send(sample)
        if clock.now() >= self._count_ros_at:
            self._count_ros()
        if self._ros_readers or self._latched:
            self._ros.send(sample)

    @property
    def readers(self) -> int:
        if clock.now() >= self._count_all_at:
            self._count_ros()
            self._count_all_at = self._count_ros_at
            self._readers = self._inner.readers + self._ros_readers
        return self._readers

    def _count_ros(self) -> None:
        self._count_ros_at = clock.now() + COUNT_PERIOD
        self._ros_readers = max(self._ros.readers - self._own_readers, 0)


class _Input(Subscriber):
    """Commands from our own nodes through shared memory, and from any other through ROS."""

    def __init__(self, inner: Subscriber, ros: Subscriber) -> None:
        self._inner = inner
        self._ros = ros

    def receive(self) -> list[Any]:
        outside = self._ros.receive()
        if not outside:
            return self._inner.receive()
        return self._inner.receive() + [sample for sample in outside if not _is_echo(sample)]

    @property
    def connected(self) -> bool:
        return self._inner.connected or self._ros.connected


def _is_echo(command: Any) -> bool:
    """Whether it is the ROS copy of a command that also came through shared memory."""
    return command.sequence != 0 and command.source in _OURS


class MirroredBus(Bus):
    """`inner` carries the streams and does the waiting."""

    def __init__(self, inner: Bus, node: Any, offset: int) -> None:
        self._inner = inner
        self._ros = RosBus(node, offset, inner.wake)

    def publisher(self, stream: Stream) -> Publisher:
        return MirroredPublisher(self._inner.publisher(stream), self._ros.publisher(stream), stream)

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        if stream.ros_type:
            return self._ros.subscriber(stream)
        inner = self._inner.subscriber(stream, wakes, depth)
        if not stream.is_input:
            return inner
        return _Input(inner, self._ros.subscriber(stream, wakes, depth))

    def wait(self, deadline: int) -> None:
        self._inner.wait(deadline)

    def wake(self) -> None:
        self._inner.wake()

    def close(self) -> None:
        self._ros.close()
        self._inner.close()

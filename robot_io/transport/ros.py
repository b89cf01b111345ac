"""Streams as ROS 2 topics."""

import select
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from robot_io.hal.commands import Trajectory
from robot_io.timing.alarm import Alarm
from robot_io.transport.bus import Bus, Publisher, Subscriber, drain
from robot_io.transport.messages import Converter, converter_for
from robot_io.transport.streams import Stream


def _qos(depth: int, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class _Publisher(Publisher):
    def __init__(self, node: Any, converter: Converter) -> None:
        stream, self._converter = converter.stream, converter
        self._publisher = node.create_publisher(
            converter.message_type,
            stream.topic,
            _qos(1 if stream.latched else stream.depth, latched=stream.latched),
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )

    def send(self, sample: Any) -> None:
        self._publisher.publish(self._converter.to_message(sample))

    @property
    def readers(self) -> int:
        return self._publisher.get_subscription_count()


class _Subscriber(Subscriber):
    def __init__(
        self, node: Any, converter: Converter, depth: int, wake: Callable[[], None] | None
    ) -> None:
        stream, self._converter, self._wake = converter.stream, converter, wake
        self._queue: deque = deque(maxlen=depth)
        self._seen: deque = deque(maxlen=64)
        # Best effort matches every publisher. A trajectory is sent once and must not be lost,
        # so it is also heard reliably, and the second copy is ignored.
        self._twice = stream.type is Trajectory
        self._subscriptions = [
            node.create_subscription(
                converter.message_type,
                stream.topic,
                self._on_message,
                _qos(depth, reliable),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )
            for reliable in ((True, False) if self._twice else (not stream.is_input,))
        ]

    def _on_message(self, message: Any, info: dict[str, Any]) -> None:
        sequence = info["publication_sequence_number"] or 0
        if self._twice:
            if (info["source_timestamp"], sequence) in self._seen:
                return
            self._seen.append((info["source_timestamp"], sequence))
        self._queue.append((message, sequence))
        if self._wake:
            self._wake()

    def receive(self) -> list[Any]:
        samples = []
        for message, sequence in drain(self._queue):
            samples.append(self._converter.from_message(message))
            if not self._converter.stream.is_input:
                samples[-1].sequence = sequence
        return samples

    @property
    def connected(self) -> bool:
        return self._subscriptions[0].get_publisher_count() > 0


class RosBus(Bus):
    def __init__(self, node: Any, offset: int, wake: Callable[[], None] | None = None) -> None:
        """`wake` stands in for this bus's own, where another bus does the waiting."""
        self._node, self._offset, self._alarm = node, offset, Alarm()
        self._wake = wake or self.wake
        self._poller = select.poll()
        self._poller.register(self._alarm.timer, select.POLLIN)
        self._poller.register(self._alarm.bell, select.POLLIN)

    def publisher(self, stream: Stream) -> Publisher:
        return _Publisher(self._node, converter_for(stream, self._offset))

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        converter, wake = converter_for(stream, self._offset), self._wake if wakes else None
        return _Subscriber(self._node, converter, depth or stream.depth, wake)

    def wait(self, deadline: int) -> None:
        self._alarm.set(deadline)
        self._poller.poll()
        self._alarm.silence()

    def wake(self) -> None:
        self._alarm.ring()

    def close(self) -> None:
        self._alarm.close()

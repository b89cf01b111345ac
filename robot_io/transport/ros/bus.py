"""Streams as ROS 2 topics."""

import select
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from robot_io.hal.commands import Command
from robot_io.hal.status import Serialized
from robot_io.timing import clock
from robot_io.timing.alarm import Alarm
from robot_io.transport.bus import Bus, Publisher, Subscriber, drain
from robot_io.transport.ros import cdr
from robot_io.transport.ros.messages import Converter, converter_for
from robot_io.transport.streams import Stream


def _qos(depth: int, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def _reliabilities(stream: Stream, depth: int) -> tuple[bool, ...]:
    """One for each subscription to make."""
    if stream.is_input:
        # Best effort matches every publisher, but a goal is sent once and must not be lost.
        return False, True
    # A reader that wants only the newest must not wait, for seconds, for the repair of a loss.
    only_newest = stream.topic.endswith("/heartbeat") or depth < stream.depth
    return (stream.is_image or not only_newest,)


class _Publisher(Publisher):
    def __init__(self, node: Any, converter: Converter) -> None:
        stream = converter.stream
        self._converter = converter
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
    """DDS keeps the samples until they are asked for, so those that are skipped cost nothing."""

    def __init__(self, node: Any, converter: Converter, depth: int) -> None:
        self._converter = converter
        self._stream = converter.stream
        self._queue: deque = deque(maxlen=depth)
        self._seen: deque = deque(maxlen=64)
        self.pumped = False
        self._newest = 0
        self.handles = [
            node.create_subscription(
                converter.message_type,
                self._stream.topic,
                lambda message: None,
                _qos(depth, reliable),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            ).handle
            for reliable in _reliabilities(self._stream, depth)
        ]

    def fetch(self, handle: Any) -> None:
        for _ in range(self._stream.depth):
            taken = handle.take_message(self._converter.message_type, False)
            if taken is None:
                return
            message, info = taken
            identity = info["source_timestamp"], info["publication_sequence_number"] or 0
            if self._stream.is_input:
                overtaken = handle is self.handles[1] and identity[0] < self._newest
                if overtaken or identity in self._seen:
                    continue
                self._seen.append(identity)
                self._newest = identity[0]
            sample = self._converter.from_message(message)
            if not self._stream.is_input:
                sample.sequence = identity[1]
            elif isinstance(sample, Command):
                sample.issued = identity[0]
            self._queue.append(sample)

    def receive(self) -> list[Any]:
        if not self.pumped:
            self.fetch(self.handles[0])
        return drain(self._queue)

    @property
    def connected(self) -> bool:
        return self.handles[0].get_publisher_count() > 0


class _Foreign(Subscriber):
    """Subscribes once a publisher is seen, and asks for no more than that one offers."""

    def __init__(self, node: Any, stream: Stream, offset: int) -> None:
        self._node = node
        self._stream = stream
        self._offset = offset
        self._type = cdr.message_class(stream.ros_type)
        self._handle: Any = None
        self.receive()

    def receive(self) -> list[Any]:
        if self._handle is None and not self._subscribe():
            return []
        if shared := self._handle.get_publisher_count() > 1:
            self._sequence = 0  # each counts for itself, so a gap would show nothing
        samples: list[Serialized] = []
        while len(samples) < self._stream.depth:
            if (taken := self._handle.take_message(self._type, True)) is None:
                break
            data, info = taken
            stamp = min(info["received_timestamp"] - self._offset, clock.now())
            sequence = 0 if shared else info["publication_sequence_number"] or 0
            samples.append(Serialized(stamp=stamp, sequence=sequence, data=data))
        return samples

    @property
    def connected(self) -> bool:
        return self._handle is not None

    def _subscribe(self) -> bool:
        topic = self._node.resolve_topic_name(self._stream.topic)
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(topic)]
        if offers:
            reliable = all(o.reliability == ReliabilityPolicy.RELIABLE for o in offers)
            self.latched = all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
            self._handle = self._node.create_subscription(
                self._type,
                topic,
                lambda message: None,
                _qos(self._stream.depth, reliable, self.latched),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            ).handle
        return bool(offers)


class RosBus(Bus):
    """No executor may spin the node. rclpy's fast one gives no sequence numbers, and the others
    cost three times as much, so one thread waits for the subscriptions that can't be polled."""

    def __init__(self, node: Any, offset: int, wake: Callable[[], None] | None = None) -> None:
        """`wake` stands in for this bus's own, where another bus does the waiting."""
        self._node = node
        self._offset = offset
        self._alarm = Alarm()
        self._wake = wake or self.wake
        self._poller = select.poll()
        self._poller.register(self._alarm.timer, select.POLLIN)
        self._poller.register(self._alarm.bell, select.POLLIN)
        self._pumped: list[tuple[Any, _Subscriber, bool]] = []
        self._changed = node.create_guard_condition(lambda: None)
        self._closing = False
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._thread.start()

    def publisher(self, stream: Stream) -> Publisher:
        return _Publisher(self._node, converter_for(stream, self._offset))

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        if stream.ros_type:
            return _Foreign(self._node, stream, self._offset)
        converter = converter_for(stream, self._offset)
        subscriber = _Subscriber(self._node, converter, depth or stream.depth)
        if wakes or stream.is_input:
            subscriber.pumped = True
            self._pumped = [*self._pumped, *((h, subscriber, wakes) for h in subscriber.handles)]
            self._changed.trigger()
        return subscriber

    def wait(self, deadline: int) -> None:
        self._alarm.set(deadline)
        self._poller.poll()
        self._alarm.silence()

    def wake(self) -> None:
        self._alarm.ring()

    def close(self) -> None:
        self._closing = True
        self._changed.trigger()
        self._thread.join()
        self._alarm.close()

    def _pump(self) -> None:
        while not self._closing:
            pumped = self._pumped
            waiting = _rclpy.WaitSet(len(pumped), 1, 0, 0, 0, 0, self._node.context.handle)
            while pumped is self._pumped and not self._closing:
                waiting.clear_entities()
                waiting.add_guard_condition(self._changed.handle)
                for handle, _, _ in pumped:
                    waiting.add_subscription(handle)
                waiting.wait(-1)
                for index, (handle, subscriber, wakes) in enumerate(pumped):
                    if waiting.is_ready("subscription", index):
                        subscriber.fetch(handle)
                        if wakes:
                            self._wake()

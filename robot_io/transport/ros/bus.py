"""Streams as ROS 2 topics."""

import select
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks

from robot_io.hal.commands import Command, Twist
from robot_io.hal.status import Serialized
from robot_io.timing import clock
from robot_io.timing.alarm import Alarm
from robot_io.transport.bus import Bus, Publisher, Subscriber, drain
from robot_io.transport.ros import cdr, dds
from robot_io.transport.ros.messages import Converter, converter_for
from robot_io.transport.ros.rclpy_internals import Taken, WaitSet, count_publishers, take
from robot_io.transport.ros.simulated_time import SimulatedTime
from robot_io.transport.ros.twists import Twists
from robot_io.transport.streams import Stream


def _reliabilities(stream: Stream, depth: int) -> tuple[bool, ...]:
    """One for each subscription to make."""
    if stream.is_input:
        # Best effort matches every publisher, but a goal is sent once and must not be lost.
        return False, True
    # A reader that wants only the newest must not wait, for seconds, for the repair of a loss.
    only_newest = stream.topic.endswith("/heartbeat") or depth < stream.depth
    return (stream.is_image or not only_newest,)


class _Publisher(Publisher):
    """Converts each sample to its ROS message."""

    def __init__(self, node: Any, converter: Converter) -> None:
        stream = converter.stream
        self._converter = converter
        self._publisher = node.create_publisher(
            converter.message_type,
            stream.topic,
            dds.qos(1 if stream.latched else stream.depth, latched=stream.latched),
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )

    def send(self, sample: Any) -> None:
        self._publisher.publish(self._converter.to_message(sample))

    @property
    def readers(self) -> int:
        return self._publisher.get_subscription_count()


class _Subscriber(Subscriber):
    """DDS keeps the samples until they are asked for, so those that are skipped cost nothing."""

    def __init__(self, node: Any, converter: Converter, depth: int, is_pumped: bool) -> None:
        """With `is_pumped`, the bus's thread fetches the messages."""
        self._converter = converter
        self._stream = converter.stream
        self._queue: deque = deque(maxlen=depth)
        self._is_pumped = is_pumped
        self.subscriptions = [
            dds.subscribe(
                node, converter.message_type, self._stream.topic, dds.qos(depth, reliable)
            )
            for reliable in _reliabilities(self._stream, depth)
        ]

    def fetch(self, subscription: Any) -> None:
        for _ in range(self._stream.depth):
            taken = take(subscription)
            if taken is None:
                return
            self._enqueue(taken, subscription)

    def receive(self) -> list[Any]:
        if not self._is_pumped:
            self.fetch(self.subscriptions[0])
        return drain(self._queue) if self._queue else []

    @property
    def connected(self) -> bool:
        return count_publishers(self.subscriptions[0]) > 0

    def _enqueue(self, taken: Taken, subscription: Any) -> None:
        sample = self._converter.from_message(taken.message)
        sample.sequence = taken.sequence
        self._queue.append(sample)


class _Input(_Subscriber):
    """For commands from any node. Each may come twice: with best effort, and reliably."""

    def __init__(
        self, node: Any, converter: Converter, depth: int, simulated: SimulatedTime
    ) -> None:
        super().__init__(node, converter, depth, is_pumped=True)
        self._simulated = simulated
        self._seen: deque[tuple[int, int]] = deque(maxlen=64)
        self._newest = 0

    def _enqueue(self, taken: Taken, subscription: Any) -> None:
        identity = taken.published, taken.sequence
        is_overtaken = subscription is self.subscriptions[1] and taken.published < self._newest
        if is_overtaken or identity in self._seen:
            return
        self._seen.append(identity)
        self._newest = taken.published
        sample = self._converter.from_message(taken.message)
        sample.stamp = self._simulated.correct(sample.stamp)
        if isinstance(sample, Command):
            sample.issued = taken.published
        self._queue.append(sample)


class _Foreign(Subscriber):
    """Subscribes once a publisher is seen, and asks for no more than that one offers."""

    def __init__(self, node: Any, stream: Stream, offset: int) -> None:
        self._node = node
        self._stream = stream
        self._offset = offset
        self._type = cdr.message_class(stream.ros_type)
        self._subscription: Any = None
        self.receive()

    def receive(self) -> list[Any]:
        if self._subscription is None and not self._subscribe():
            return []
        is_shared = count_publishers(self._subscription) > 1
        if is_shared:
            self._sequence = 0  # each counts for itself, so a gap would show nothing
        samples: list[Serialized] = []
        while len(samples) < self._stream.depth:
            taken = take(self._subscription, serialized=True)
            if taken is None:
                break
            stamp = min(taken.received - self._offset, clock.now())
            sequence = 0 if is_shared else taken.sequence
            samples.append(Serialized(stamp=stamp, sequence=sequence, data=taken.message))
        return samples

    @property
    def connected(self) -> bool:
        return self._subscription is not None

    def _subscribe(self) -> bool:
        topic = self._node.resolve_topic_name(self._stream.topic)
        publishers = self._node.get_publishers_info_by_topic(topic)
        if publishers:
            reliable, self.latched = dds.offered(publishers)
            profile = dds.qos(self._stream.depth, reliable, self.latched)
            self._subscription = dds.subscribe(self._node, self._type, topic, profile)
        return bool(publishers)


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
        self._simulated: SimulatedTime | None = None
        self._twists: list[Twists] = []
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
        depth = depth or stream.depth
        if not stream.is_input:
            subscriber = _Subscriber(self._node, converter, depth, is_pumped=wakes)
            if wakes:
                self._start_pumping(subscriber, wakes)
            return subscriber
        if self._simulated is None:
            self._simulated = SimulatedTime(self._node, self._offset)
        commands = _Input(self._node, converter, depth, self._simulated)
        self._start_pumping(commands, wakes)
        if stream.type is not Twist:
            return commands
        twists = Twists(commands, self._node, converter, self._simulated)
        self._twists.append(twists)
        return twists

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
        for twists in self._twists:
            twists.close()

    def _start_pumping(self, subscriber: _Subscriber, wakes: bool) -> None:
        added = [(subscription, subscriber, wakes) for subscription in subscriber.subscriptions]
        self._pumped = self._pumped + added  # a new list, which tells the thread of the change
        self._changed.trigger()

    def _pump(self) -> None:
        while not self._closing:
            pumped = self._pumped
            subscriptions = [subscription for subscription, _, _ in pumped]
            waiting = WaitSet(self._node.context, subscriptions, self._changed)
            while pumped is self._pumped and not self._closing:
                for index in waiting.wait():
                    subscription, subscriber, wakes = pumped[index]
                    subscriber.fetch(subscription)
                    if wakes:
                        self._wake()

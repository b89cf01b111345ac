"""All that robot_io uses of rclpy beyond its public API. It saves the cost of an executor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation


class Taken(NamedTuple):
    """A message, with what DDS knows of it. Times are wall-clock nanoseconds, or zero."""

    message: Any
    published: int
    received: int
    sequence: int


def take(subscription: Any, serialized: bool = False) -> Taken | None:
    """The oldest message that DDS holds for a subscription that no executor serves."""
    taken = subscription.handle.take_message(subscription.msg_type, serialized)
    if taken is None:
        return None
    message, info = taken
    sequence = info["publication_sequence_number"] or 0
    return Taken(message, info["source_timestamp"], info["received_timestamp"], sequence)


def count_publishers(subscription: Any) -> int:
    return subscription.handle.get_publisher_count()


class WaitSet:
    """Sleeps until a subscription has a message, or the guard condition is triggered."""

    def __init__(self, context: Any, subscriptions: Sequence[Any], guard: Any) -> None:
        self._handles = [subscription.handle for subscription in subscriptions]
        self._guard = guard.handle
        self._set = rclpy_implementation.WaitSet(len(subscriptions), 1, 0, 0, 0, 0, context.handle)

    def wait(self) -> list[int]:
        """The indices of the subscriptions that have messages."""
        waiting = self._set
        waiting.clear_entities()
        waiting.add_guard_condition(self._guard)
        for handle in self._handles:
            waiting.add_subscription(handle)
        waiting.wait(-1)
        return [i for i in range(len(self._handles)) if waiting.is_ready("subscription", i)]

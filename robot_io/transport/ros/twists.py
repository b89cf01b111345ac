"""Takes velocity commands as `TwistStamped` too, as Nav2 and ros2_control now send them."""

from typing import Any

from geometry_msgs.msg import TwistStamped

from robot_io.hal.commands import Twist
from robot_io.timing import clock
from robot_io.transport.bus import Subscriber
from robot_io.transport.ros import dds
from robot_io.transport.ros.messages import Converter
from robot_io.transport.ros.simulated_time import SimulatedTime

_LOOK_PERIOD = clock.SECOND // 5


class Twists(Subscriber):
    """A DDS participant can know a topic by only one type, so the stamped ones get their own.

    It subscribes only once it sees such a publisher, since tools refuse a topic with two types.
    """

    def __init__(
        self, plain: Subscriber, node: Any, converter: Converter, simulated: SimulatedTime
    ) -> None:
        self._plain = plain
        self._converter = converter
        self._simulated = simulated
        self._topic = node.resolve_topic_name(converter.stream.topic)
        self._node = dds.first_node(f"{node.get_name()}_twists", node.get_namespace())
        self._subscription: Any = None
        self._look_at = 0

    def receive(self) -> list[Any]:
        twists = self._plain.receive()
        if self._subscription is None:
            self._look()
            return twists
        for message, _ in dds.take_all(self._subscription, most=1):
            twist: Twist = self._converter.from_message(message.twist)
            twist.stamp = self._stamp_of(message)
            twists.append(twist)
        return twists

    @property
    def connected(self) -> bool:
        return self._plain.connected or self._subscription is not None

    def close(self) -> None:
        dds.close(self._node)

    def _look(self) -> None:
        now = clock.now()
        if now < self._look_at:
            return
        self._look_at = now + _LOOK_PERIOD
        offers = self._node.get_publishers_info_by_topic(self._topic)
        if any(offer.topic_type == dds.type_name(TwistStamped) for offer in offers):
            best_effort = dds.qos(1, reliable=False)  # it fits every publisher
            self._subscription = dds.subscribe(self._node, TwistStamped, self._topic, best_effort)

    def _stamp_of(self, message: Any) -> int:
        """Zero, which means now, if it is stamped by a clock that can't be read from here."""
        as_written = self._converter.stamp(message.header.stamp)
        stamp = self._simulated.correct(as_written)
        if stamp == as_written and not dds.is_date(dds.nanoseconds(message.header.stamp)):
            return 0
        return stamp

"""One topic of another node: finding its publisher, and fitting its type and QoS."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from sensor_msgs.msg import CameraInfo

from robot_io.hal import clock, suggest
from robot_io.transport.ros import dds
from robot_io_drivers.ros2.session import Session

_DEPTH = 64


class Inlet:
    """Small messages are polled, and taken with best effort: that fits every publisher, and never
    waits for an old one to be repaired. Images go to a `callback` on the session's thread, and
    as reliably as they are offered, since best effort loses many of them."""

    def __init__(
        self,
        session: Session,
        topic: str,
        kinds: Sequence[Any],
        callback: Callable[[Any, dds.Receipt], None] | None = None,
    ) -> None:
        self.topic = topic
        self._callback = callback
        self._node = session.spun if callback else session.polled
        self._kinds = {dds.type_name(kind): kind for kind in kinds}
        self._subscription: Any = None
        self._fitted: tuple | None = None
        self._absent = f"nothing publishes {topic}"
        self.problem = self._absent
        self.echoes = False
        """A robot_io station publishes it, so nothing on it can be taken for the device's word."""
        session.periodic.append(self._discover)

    def take(self) -> list[tuple[Any, dds.Receipt]]:
        """The messages that have come, oldest first."""
        subscription = self._subscription
        messages = dds.take_all(subscription, _DEPTH) if subscription else []
        return [] if self.echoes else messages

    def explain(self) -> str:
        """`problem`, with what the graph has instead."""
        if self.problem != self._absent:
            return self.problem
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if self._kinds.keys() & kinds
            and not all(map(self._is_ours, self._node.get_publishers_info_by_topic(topic)))
        ]
        if others:
            return f"{self.problem}. {suggest(self.topic, others)} Check the name"
        return (
            f"{self.problem} in ROS domain {os.environ.get('ROS_DOMAIN_ID', 0)}. Start its ROS "
            "driver; if that is on another computer, set ROBOT_IO_ROS_NETWORK=on"
        )

    def _discover(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self.topic)
        fitting = [offer for offer in offers if offer.topic_type in self._kinds]
        self.echoes = any(map(self._is_ours, offers))
        if self.echoes:
            self.problem = (
                f"a robot_io station publishes {self.topic} too, and would pass for the device. "
                "Give that station a namespace"
            )
        elif fitting:
            self._subscribe(self._kinds[fitting[0].topic_type], fitting)
            self.problem = ""
        elif offers:
            self.problem = f"{self.topic} is {offers[0].topic_type}, not {' or '.join(self._kinds)}"
        else:
            self.problem = self._absent

    def _is_ours(self, offer: Any) -> bool:
        heartbeat = f"{offer.node_namespace.rstrip('/')}/nodes/{offer.node_name}/heartbeat"
        return heartbeat.startswith("/") and self._node.count_publishers(heartbeat) > 0

    def _subscribe(self, kind: Any, publishers: list[Any]) -> None:
        reliable, latched = dds.offered(publishers)
        reliable = reliable and self._callback is not None
        # A calibration may be published only once. An old measurement must not pass for new.
        latched = latched and reliable and kind is CameraInfo
        if self._fitted == (kind, reliable, latched):
            return
        if self._subscription:
            old = self._subscription
            self._subscription = None
            self._node.destroy_subscription(old)
        profile = dds.qos(2 if self._callback else _DEPTH, reliable, latched)
        self._subscription = dds.subscribe(self._node, kind, self.topic, profile, self._deliver)
        self._fitted = kind, reliable, latched

    def _deliver(self, message: Any, info: Any) -> None:
        if self._callback and not self.echoes:
            self._callback(message, dds.Receipt(clock.now(), info["source_timestamp"]))

"""Puts a bag's messages on one clock: that of the joint states' header stamps."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from robot_io.recording.read.bag import Bag
from robot_io.recording.read.deserializer import Deserializer
from robot_io.recording.read.foreign.mapping import Source
from robot_io.recording.read.foreign.messages import stamp_of
from robot_io.timing.clock import SECOND

LONGEST_LAG = 2 * SECOND
"""A stamp that is further from its message's arrival is on another clock."""
_PROBED = 15  # messages of each topic
_SPORADIC = ("commands", "camera_info")


class Stamped(NamedTuple):
    """A deserialized message. `arrival` and `stamp` are on the one clock."""

    logged: int
    arrival: int
    stamp: int
    source: Source
    message: Any


class BagClock:
    """A header's stamp counts. A message with none, or on another clock, has its arrival.

    The joints' clock may be a simulator's, which the recorder's need not match in start or speed.
    """

    def __init__(self, bag: Bag, sources: list[Source]) -> None:
        self._bag = bag
        self._reference = next(source.topic for source in sources if source.role == "state")
        self._deserializers = {
            s.topic: Deserializer(bag.channels[s.topic], bag.path) for s in sources
        }
        self._first_lag = 0
        """From the joints' clock to the recorder's. Zero if they are the same clock."""
        self.by_arrival: set[str] = set()
        """The topics whose stamps are set, but are of no use."""
        self._probe({source.topic for source in sources if source.role not in _SPORADIC})

    def messages(self, sources: Collection[Source]) -> Iterator[Stamped]:
        """In the order in which they arrived."""
        by_topic: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            by_topic[source.topic].append(source)
        lag = self._first_lag
        for logged, topic, message in self._read({*by_topic, self._reference}):
            stamp = 0 if topic in self.by_arrival else stamp_of(message)
            if self._first_lag and stamp and topic == self._reference:
                lag = logged - stamp
            arrival = logged - lag
            for source in by_topic[topic]:
                is_far = source.role in _SPORADIC and abs(stamp - arrival) > LONGEST_LAG
                time = arrival if is_far or not stamp else stamp
                yield Stamped(
                    logged, arrival, time - round(source.latency * SECOND), source, message
                )

    def _read(self, topics: Collection[str]) -> Iterator[tuple[int, str, Any]]:
        for message in self._bag.messages():
            if message.topic in topics:
                yield message.time, message.topic, self._deserializers[message.topic](message.data)

    def _probe(self, topics: set[str]) -> None:
        probes: dict[str, list[tuple[int, int, int | None]]] = {topic: [] for topic in topics}
        reference_lag = None
        for logged, topic, message in self._read(topics):
            stamp = stamp_of(message)
            if topic == self._reference and stamp:
                reference_lag = logged - stamp
            if len(probes[topic]) < _PROBED:
                probes[topic].append((stamp, logged - stamp, reference_lag))
            elif all(len(probe) == _PROBED for probe in probes.values()):
                break
        for topic in sorted(topics, key=lambda topic: topic != self._reference):
            stamped = [item for item in probes[topic] if item[0]]
            if not stamped:
                continue
            lag = statistics.median_low(lag for _, lag, _ in stamped)
            if len(stamped) > 2 and stamped[0][0] == stamped[-1][0]:  # they stand still
                self.by_arrival.add(topic)
            elif topic == self._reference:
                self._first_lag = lag if abs(lag) > LONGEST_LAG else 0
            else:
                if self._first_lag:
                    skews = (own - (joints or self._first_lag) for _, own, joints in stamped)
                    lag = statistics.median_low(skews)
                if abs(lag) > LONGEST_LAG:
                    self.by_arrival.add(topic)

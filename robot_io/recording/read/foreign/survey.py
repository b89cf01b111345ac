"""One pass over a bag, to learn its joints, rates, gaps and image sizes."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.durations import Durations
from robot_io.recording.read.foreign import messages
from robot_io.recording.read.foreign.mapping import Source
from robot_io.recording.read.foreign.stamps import LONGEST_LAG, BagClock, Stamped
from robot_io.timing.clock import NEVER, SECOND

Joint = tuple[str, str]
"""A state's topic, and a name in it."""
_MOST_JOINT_SETS = 100
_MOST_GAPS = 10_000


class Timing:
    """When one stream's samples were captured."""

    def __init__(self) -> None:
        self.count = 0
        self.backwards = 0
        """Samples that were older than the one before by more than any delay explains."""
        self.first = NEVER
        self.last = -NEVER
        self.intervals = Durations()
        self.gaps: list[tuple[int, int]] = []

    def add(self, stamp: int) -> None:
        if self.count and stamp > self.last:
            self.intervals.add(stamp - self.last)
            if stamp - self.last > SECOND // 4 and len(self.gaps) < _MOST_GAPS:
                self.gaps.append((self.last, stamp))
        elif stamp < self.last - LONGEST_LAG:
            self.backwards += 1
        self.count += 1
        self.first = min(self.first, stamp)
        self.last = max(self.last, stamp)

    def time_in_gaps(self, start: int, end: int, tolerance: int) -> int:
        """For how long, from `start` to `end`, no sample is within `tolerance`."""
        stretches = (
            min(to - tolerance, end) - max(since + tolerance, start) for since, to in self.gaps
        )
        return sum(max(stretch, 0) for stretch in stretches)

    @property
    def rate(self) -> float:
        """Apart from its gaps."""
        gaps = self.gaps if len(self.gaps) < self.intervals.count / 2 else []
        busy = self.last - self.first - sum(end - start for start, end in gaps)
        return (self.intervals.count - len(gaps)) * SECOND / busy if busy > 0 else 1.0


class Survey:
    """What each source holds. Sensors' details are those of their first usable message."""

    def __init__(self, bag: Bag, clock: BagClock, sources: list[Source]) -> None:
        self._path = bag.path
        self.timings: dict[Source, Timing] = defaultdict(Timing)
        self.joint_sets: dict[Source, dict[frozenset[str], Timing]] = defaultdict(dict)
        """Several nodes may each publish some joints on one topic."""
        self.positions: dict[Joint, float] = {}
        """The latest of each, in the order in which they first came."""
        self.commanded: dict[Source, dict[str, None]] = defaultdict(dict)
        self.widths: dict[Source, Counter[int]] = defaultdict(Counter)
        """Of commands that name no joints."""
        self._errors: dict[tuple[Source, int], dict[Joint, np.ndarray]] = defaultdict(dict)
        self._compared: Counter[tuple[Source, int, Joint]] = Counter()
        self.sizes: dict[Source, tuple[int, int]] = {}
        self.without_velocity: set[Source] = set()
        self.lag = 0
        """The longest time from a capture to its arrival."""
        self.start = -NEVER
        self.end = NEVER
        """What a trim leaves."""
        self._readers: dict[Source, messages.SensorReader] = {}
        for item in clock.messages([s for s in sources if s.role != "camera_info"]):
            if bag.trim:
                self._follow_trim(item, bag.metadata["start"], bag.metadata["end"])
            self.lag = min(max(self.lag, item.arrival - item.stamp), LONGEST_LAG)
            try:
                self._add(item)
            except (AttributeError, TypeError):
                kind = bag.channels[item.source.topic].type
                problem = f"{item.source.topic} is {kind}, which holds no joint positions"
                raise InputError(f"{bag.path}: {problem}.") from None
            except ValueError as error:
                raise InputError(f"{bag.path}: {item.source.topic} {error}.") from None

    def squared_errors(self, source: Source, width: int) -> dict[Joint, np.ndarray]:
        """The mean between each number of an unnamed command and each joint's position."""
        sums = self._errors[source, width]
        return {
            joint: total / self._compared[source, width, joint] for joint, total in sums.items()
        }

    def _follow_trim(self, item: Stamped, start: int, end: int) -> None:
        """A trim is on the recorder's clock."""
        if self.start == -NEVER and item.logged >= start:
            self.start = item.arrival - (item.logged - start)
        if item.logged <= end:
            self.end = item.arrival + (end - item.logged)

    def _add(self, item: Stamped) -> None:
        source = item.source
        if source.role == "state":
            self._add_state(item)
        elif source.role == "commands":
            for target in messages.targets_of(item.message)[:1]:
                self.timings[source].add(item.stamp)
                self._add_target(source, target)
        else:
            if source not in self.sizes:
                self._examine(source, item.message)
            if source in self.sizes:
                self.timings[source].add(item.stamp)

    def _add_state(self, item: Stamped) -> None:
        state = named_state(item)
        if state is None:
            return
        topic = item.source.topic
        sets = self.joint_sets[item.source]
        names = frozenset(state.names)
        if names not in sets:
            if len(sets) == _MOST_JOINT_SETS:
                raise ValueError(f"has more than {_MOST_JOINT_SETS} different sets of joints")
            sets[names] = Timing()
        is_whole = True
        for name, position in zip(state.names, state.position.tolist(), strict=True):
            if math.isfinite(position):
                self.positions[topic, name] = position
            elif (topic, name) in self.positions:  # one that is never measured does not count
                is_whole = False
        if is_whole:
            sets[names].add(item.stamp)

    def _add_target(self, source: Source, target: messages.Joints) -> None:
        self.commanded[source] |= dict.fromkeys(target.names)
        if target.names:
            return
        width = len(target.position)
        self.widths[source][width] += 1
        if source.order or not np.isfinite(target.position).all():
            return
        sums = self._errors[source, width]
        for joint, position in self.positions.items():
            sums[joint] = sums.get(joint, 0) + (target.position - position) ** 2
            self._compared[source, width, joint] += 1

    def _examine(self, source: Source, message: Any) -> None:
        reader = self._readers.setdefault(source, messages.SensorReader(source))
        sample: Any = reader.sample(message, 0)
        if sample is None:  # as video is, until its first keyframe
            return
        self.sizes[source] = (0, 0)
        if source.role == "camera":
            self.sizes[source] = (sample.image.width, sample.image.height)
        elif source.role == "depth":
            self.sizes[source] = sample.depth.shape[::-1]
        elif source.role == "pose" and not messages.has_velocity(message):
            self.without_velocity.add(source)


def named_state(item: Stamped) -> messages.Joints | None:
    """Numbers with no names, such as a gripper's width, are named after their device."""
    state = messages.state_of(item.message)
    if not messages.is_usable(state):
        return None
    count = len(state.position)
    name = item.source.name
    made_up = (name,) if count == 1 else tuple(f"{name}_{index}" for index in range(count))
    return state._replace(names=state.names or made_up)

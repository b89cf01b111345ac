"""Another tool's bag as an episode: joints by name, on header stamps, with nothing made up."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.hal.device import Device, Kind
from robot_io.hal.samples import JointState
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.episode import Episode, TimedSample, describe_devices, main_topic
from robot_io.recording.read.foreign import messages
from robot_io.recording.read.foreign.assignment import Assignment
from robot_io.recording.read.foreign.mapping import Source, free_name, resolve_sources
from robot_io.recording.read.foreign.stamps import BagClock, Stamped
from robot_io.recording.read.foreign.survey import Joint, Survey, Timing, named_state
from robot_io.recording.read.foreign.targets import Targets, unwrapped
from robot_io.timing.clock import NEVER

_KINDS: dict[str, Kind] = {
    "camera": "camera",
    "wrench": "force_torque",
    "imu": "imu",
    "pose": "pose",
}
_FRAME_RATE = 30


class ForeignEpisode(Episode):
    """It lasts while every stream has samples."""

    def __init__(self, bag: Bag, sources: Iterable[Source] = ()) -> None:
        self.bag = bag
        self.path = bag.path
        self.sources = resolve_sources(bag, sources)
        self._clock = BagClock(bag, self.sources)
        survey = Survey(bag, self._clock, self.sources)
        self._lag = survey.lag
        self._devices: dict[str, Device] = {}
        self._topics: dict[Source, str] = {}
        """Ours for each of a sensor's."""
        self._slots: dict[Joint, tuple[str, int]] = {}
        self.timings: dict[str, tuple[Source, Timing]] = {}
        """By our topic."""
        self.notes = [
            f"The stamps of {topic} are on another clock, or stand still, so its arrival counts."
            for topic in sorted(self._clock.by_arrival)
        ]
        for source in sorted(self.sources, key=lambda source: source.role != "state"):
            if source.role == "state":
                self._add_joints(source, survey)
            elif source.role in _KINDS:
                self._add_sensor(source, survey)
        self._assignment = Assignment(survey, self.sources)
        self.notes += self._assignment.notes
        self.metadata = bag.labels.texts | self._described(survey)

    def samples(self, topics: Collection[str]) -> Iterator[TimedSample]:
        wanted = [s for s in self.sources if s.role in ("state", "commands")]
        wanted += [source for source, topic in self._topics.items() if topic in topics]
        targets = Targets({name: d.joints for name, d in self._devices.items() if d.actuated})
        latest: dict[str, int] = defaultdict(lambda: -NEVER)
        counts: dict[str, int] = defaultdict(int)
        for topic, sample in self._converted(self._in_order(wanted), targets):
            is_command = topic.endswith("/command")
            if topic in topics and (is_command or sample.stamp > latest[topic]):
                latest[topic] = max(latest[topic], sample.stamp)
                counts[topic] += 1
                sample.stamp = latest[topic]
                sample.sequence = counts[topic]
                yield TimedSample(sample.stamp, topic, sample)

    def _add_joints(self, source: Source, survey: Survey) -> None:
        """Joints that always come together are one device."""
        sets = {names: t for names, t in survey.joint_sets[source].items() if t.count}
        groups: dict[tuple[frozenset[str], ...], list[str]] = defaultdict(list)
        for topic, joint in survey.positions:
            if topic == source.topic and (its := tuple(s for s in sets if joint in s)):
                groups[its].append(joint)
        if not groups:
            raise InputError(f"{self.path}: {source.topic} holds no joint positions.")
        name = source.name
        for its, joints in sorted(groups.items(), key=lambda g: (-len(g[1]), sorted(g[1]))):
            timing = max((sets[names] for names in its), key=lambda timing: timing.count)
            device = Device(name=name, kind="arm", rate=timing.rate, joints=tuple(joints))
            self._devices[name] = device
            self.timings[main_topic(device)] = source, timing
            self._slots |= {(source.topic, j): (name, index) for index, j in enumerate(joints)}
            name = free_name(source.name, [*self._devices, *(s.name for s in self.sources)])

    def _add_sensor(self, source: Source, survey: Survey) -> None:
        parts = {s.role: s for s in self.sources if s.name == source.name and s.role != "commands"}
        for part in parts.values():
            if part.role != "camera_info" and not survey.timings[part].count:
                raise InputError(f"{self.path}: {part.topic} has no message that can be read.")
        depth = parts.get("depth")
        if depth and survey.sizes[depth] != survey.sizes[source]:
            raise InputError(
                f"{self.path}: {depth.topic} has another size than {source.topic}. "
                "Give depth that is aligned to the colour image."
            )
        device = Device(
            name=source.name,
            kind=_KINDS[source.role],
            rate=survey.timings[source].rate,
            size=survey.sizes[source],
            depth=depth is not None,
        )
        self._devices[device.name] = device
        others = {"depth": "depth/image_raw", "camera_info": "camera_info"}
        for role, part in parts.items():
            topic = f"/{device.name}/{others[role]}" if role in others else main_topic(device)
            self._topics[part] = topic
            if role != "camera_info":
                self.timings[topic] = part, survey.timings[part]

    def _described(self, survey: Survey) -> dict[str, Any]:
        timings = [timing for _, timing in self.timings.values()]
        start = max(survey.start, *(timing.first for timing in timings))
        end = min(survey.end, *(timing.last for timing in timings))
        if end < start:
            raise InputError(f"{self.path}: at no time do all of its streams have samples.")
        cameras = [device.rate for device in self._devices.values() if device.kind == "camera"]
        joints_rate = max(device.rate for device in self._devices.values() if device.actuated)
        rate = min(cameras or [_FRAME_RATE, joints_rate])
        commanded = {j for joints in self._assignment.joints.values() for j in joints.values()}
        uncommanded: dict[str, list[str]] = defaultdict(list)
        for joint, (device_name, _) in self._slots.items():
            if joint not in commanded:
                uncommanded[device_name].append(joint[1])
        return describe_devices(self._devices.values(), max(round(rate), 1)) | {
            "station": None,
            "trim": self.bag.trim,
            "start": start,
            "end": end,
            "time_offset": start,
            "uncommanded": dict(uncommanded),
            "without_velocity": [source.name for source in survey.without_velocity],
            "state_topics": {device: topic for (topic, _), (device, _) in self._slots.items()},
        }

    def _in_order(self, sources: list[Source]) -> Iterator[Stamped]:
        """By their stamps, which now count from the episode's start."""
        waiting: list[tuple[int, int, Stamped]] = []
        order = itertools.count()
        for item in self._clock.messages(sources):
            stamp = item.stamp - self.metadata["time_offset"]
            heapq.heappush(waiting, (stamp, next(order), item._replace(stamp=stamp)))
            while (
                waiting and waiting[0][0] < item.arrival - self.metadata["time_offset"] - self._lag
            ):
                yield heapq.heappop(waiting)[2]
        yield from (entry[2] for entry in sorted(waiting))

    def _converted(self, items: Iterable[Stamped], targets: Targets) -> Iterator[tuple[str, Any]]:
        readers = {source: messages.SensorReader(source) for source in self._topics}
        for item in items:
            yield from ((f"/{name}/command", c) for name, c in targets.due(item.stamp))
            source = item.source
            if source.role == "state":
                yield from self._states(item, targets)
            elif source.role == "commands":
                self._plan(item, targets)
            elif sample := self._sensed(readers[source], item):
                yield self._topics[source], sample
        yield from ((f"/{name}/command", c) for name, c in targets.due(self.end))

    def _sensed(self, reader: messages.SensorReader, item: Stamped) -> Any:
        try:
            return reader.sample(item.message, item.stamp)
        except ValueError:  # a damaged image, or a camera that is not calibrated
            return None

    def _states(self, item: Stamped, targets: Targets) -> Iterator[tuple[str, JointState]]:
        state = named_state(item)
        if state is None:
            return
        places = {name: index for index, name in enumerate(state.names)}
        slots = (self._slots.get((item.source.topic, name)) for name in state.names)
        for name in dict.fromkeys(slot[0] for slot in slots if slot):
            joints = self._devices[name].joints
            picked = [places.get(joint, -1) for joint in joints]
            position, velocity, effort = (
                _finite(values, picked) for values in (state.position, state.velocity, state.effort)
            )
            if position is None or -1 in picked:
                continue
            position = unwrapped(position, targets.measured[name])
            targets.measured[name] = position
            yield (
                f"/{name}/joint_states",
                JointState(
                    stamp=item.stamp,
                    name=joints,
                    position=position,
                    velocity=velocity,
                    effort=effort,
                ),
            )

    def _plan(self, item: Stamped, targets: Targets) -> None:
        source = item.source
        points = messages.targets_of(item.message)
        names = (points[0].names if points else ()) or self._assignment.orders.get(source, ())
        joints = self._assignment.joints.get(source, {})
        slots = [self._slots.get(joints[name]) if name in joints else None for name in names]
        fitting = [point for point in points if len(point.position) == len(slots)]
        targets.add(source.topic, item.stamp, slots, fitting)


def _finite(values: np.ndarray | None, picked: list[int]) -> np.ndarray | None:
    """ros2_control fills what it does not measure with NaN."""
    if values is None or not np.isfinite(values[picked]).all():
        return None
    return values[picked]

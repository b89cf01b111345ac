"""What is in a bag: counts, rates, jitter, gaps, drops, skew, latency and safety events."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from robot_io.hal.commands import JointCommand
from robot_io.hal.device import ACTUATED
from robot_io.hal.status import SafetyStatus, SyncedFrame
from robot_io.recording.format.labels import TEXTS, Labels, is_discarded, read_labels
from robot_io.recording.format.layout import FRAMES, SAFETY
from robot_io.recording.inspect.selection import layout_of, why_left_out
from robot_io.recording.inspect.verdict import judge
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.read.durations import Durations
from robot_io.recording.read.episode import Episode
from robot_io.recording.read.mcap_file import Message
from robot_io.recording.read.opening import foreign_part
from robot_io.sync.control import kind_of
from robot_io.timing.clock import NEVER, SECOND, nanoseconds

MOST_EVENTS = 1000
_SHOWN = (
    "format",
    "station",
    "seed",
    "clock",
    "policy_sha256",
    "stage",
    "stage_lifted",
    "imperfections",
    "drivers",
    "versions",
    "recovered",
)
_RELABELLED = (*TEXTS, "unfinished")


def summarize(path: Path) -> dict[str, Any]:
    with Bag(path) as bag:
        return summary_of(bag)


def summary_of(bag: Bag, watch: Callable[[Message], None] | None = None) -> dict[str, Any]:
    """Durations are in seconds. `watch` is shown each message on the way."""
    metadata = bag.metadata
    station = _Station(bag) if bag.is_ours else None
    counts: Counter[str] = Counter()
    intervals: dict[str, Durations] = defaultdict(Durations)
    previous: dict[str, int] = {}
    first = None
    last = None
    for message in bag.messages():
        topic = message.topic
        time = message.time
        first = time if first is None else first
        last = max(time, last or 0)
        if station:
            station.add(message)
        if bag.trim and not metadata["start"] <= time <= metadata["end"]:
            continue
        counts[topic] += 1
        if not station or station.start <= message.stamp:
            if topic in previous:
                intervals[topic].add(max(time - previous[topic], 0))
            previous[topic] = time
        if watch:
            watch(message)
    start, duration = _span(metadata, first, last)
    summary = {
        "path": str(bag.path),
        "start": start,
        "duration": duration,
        "recorded_duration": _span(bag.recorded, first, last)[1],
        "trim": bag.trim and list(bag.trim),
        "bytes": sum(file.size for file in bag.files),
        "torn": bag.torn and not bag.in_use,
        "recording": bag.torn and bag.in_use,
        "missing_files": bag.missing_files(),
        "attachments": [item.name for item in bag.attachments()],
        **{key: metadata[key] for key in _SHOWN if key in metadata},
        "as_recorded": {key: bag.recorded[key] for key in _RELABELLED if key in bag.recorded},
        "layout": "",
        "topics": {
            name: _topic_figures(channel.type, counts[name], intervals[name])
            for name, channel in sorted(bag.channels.items())
        },
    }
    if station:
        station.complete(summary)
    return _judged(summary, bag.path, bag.labels)


def summary_of_episode(bag: Bag, episode: Episode) -> dict[str, Any]:
    """Of a bag as it is read into frames. Another tool's is judged by the rules for our own."""
    foreign = foreign_part(episode)
    if foreign is None:
        return summary_of(bag)
    metadata = episode.metadata
    duration = (episode.end - episode.start) / SECOND
    rate = metadata["sync"]["rate"]
    topics = {}
    for topic, (source, timing) in foreign.timings.items():
        tolerance = nanoseconds(foreign.roles[topic]["tolerance"])
        stale = timing.time_in_gaps(metadata["start"], metadata["end"], tolerance)
        name = source.topic if source.topic not in topics else f"{source.topic} ({topic})"
        topics[name] = _topic_figures(
            bag.channels[source.topic].type, timing.count, timing.intervals
        )
        topics[name] |= {"dropped": 0, "backwards": timing.backwards}
        topics[name] |= {"expected_rate": timing.rate, "stale": math.ceil(stale * rate / SECOND)}
    summary = {
        "path": str(bag.path),
        "station": metadata["station"],
        "duration": duration,
        "frames": int(duration * rate) + 1,
        "trim": bag.trim and list(bag.trim),
        "torn": bag.torn,
        "recording": False,
        "missing_files": bag.missing_files(),
        "as_recorded": {key: bag.recorded[key] for key in _RELABELLED if key in bag.recorded},
        "layout": layout_of(metadata["devices"]),
        "topics": topics,
    }
    return _judged(summary, bag.path, bag.labels)


def relabel(summary: dict[str, Any], path: Path) -> dict[str, Any] | None:
    """An earlier summary under the episode's present labels, without reading the bag again.

    None if the trim has changed, which needs `summarize`.
    """
    labels = read_labels(path)
    if (labels.trim and list(labels.trim)) != summary["trim"]:
        return None
    return _judged(summary | {"path": str(path)}, path, labels)


def _judged(summary: dict[str, Any], path: Path, labels: Labels) -> dict[str, Any]:
    for key in TEXTS:
        summary.pop(key, None)
    summary |= summary["as_recorded"] | labels.texts
    summary["discarded"] = is_discarded(path, labels)
    has_outcome = summary.get("outcome") in ("success", "failure")
    summary["unfinished"] = summary["as_recorded"].get("unfinished", False) and not has_outcome
    summary["verdict"], summary["reasons"] = judge(summary)
    summary["left_out"] = why_left_out(summary)
    return summary


def _span(metadata: dict[str, Any], first: int | None, last: int | None) -> tuple[float, float]:
    """The start and the duration, given the times of the first and the last message."""
    start = metadata.get("start", first or 0)
    end = min(metadata.get("end", NEVER), last or start)
    return start / SECOND, max(end - start, 0) / SECOND


def _topic_figures(type_name: str, count: int, intervals: Durations) -> dict[str, Any]:
    return {
        "type": type_name,
        "count": count,
        "rate": intervals.rate,
        "jitter": intervals.deviation,
        "gaps": intervals.gaps,
        "longest_interval": intervals.longest / SECOND if intervals.count else None,
    }


class _Station:
    """What only our own bags can tell."""

    def __init__(self, bag: Bag) -> None:
        self._metadata = bag.metadata
        self._decoding = Decoding(bag)
        self.start = bag.metadata["start"]
        self._roles = bag.metadata["sync"]["topics"]
        self._start = self.start - self._decoding.offset
        self._end = bag.metadata.get("end", NEVER) - self._decoding.offset
        self._skews: dict[str, Durations] = defaultdict(Durations)
        self._latencies: dict[str, Durations] = defaultdict(Durations)
        self._flags: dict[str, Counter[str]] = defaultdict(Counter)
        self._unsent: dict[str, deque[JointCommand]] = defaultdict(lambda: deque(maxlen=1024))
        self._events: list[dict[str, Any]] = []
        self._warnings: dict[str, float] = {}
        self._interventions: Counter[str] = Counter()
        self._frames = 0
        self._frozen: dict[str, str] = {}
        self._commands = 0
        self._effort_controlled: set[str] = set()
        self._trimmed = bool(bag.trim)
        self._control: dict[str, str] = {}

    def add(self, message: Message) -> None:
        topic = message.topic
        if topic == FRAMES:
            self._add_frame(self._decoding.sample(message))
        elif topic == SAFETY:
            self._add_status(self._decoding.sample(message))
        elif (role := self._roles.get(topic)) and role["held"] and message.stamp >= self.start:
            if self._trimmed and message.time > self._metadata["end"]:
                return
            if topic.endswith("/command"):
                self._add_request(topic, role["device"], self._decoding.sample(message))
            elif self._unsent[role["device"]]:
                self._add_write(role["device"], message.stamp - self._decoding.offset)

    def complete(self, summary: dict[str, Any]) -> None:
        metadata = self._metadata
        for name, topic in summary["topics"].items():
            role = self._roles.get(name)
            topic["dropped"] = metadata.get("dropped", {}).get(name, 0)
            topic["sent"] = metadata.get("sent", {}).get(name)
            if role and not role["held"]:
                device = metadata["devices"][role["device"]]
                topic["expected_rate"] = min(device["rate"], device.get("report_rate") or math.inf)
                topic["skew"] = self._skews[name].summary()
                topic |= {flag: self._flags[name][flag] for flag in ("stale", "repeated")}
            elif role and name.endswith("/command"):
                topic["refused"] = self._flags[name]["refused"]
            sporadic = name == SAFETY or name.startswith("/teleop/") or name.endswith("_command")
            if sporadic or "refused" in topic:  # these come when there is something to say
                topic["jitter"] = None
                topic["gaps"] = None
        devices = metadata["devices"]
        summary |= {
            "frames": self._frames,
            "commands": self._commands,
            "teleoperated": metadata.get("teleoperated", False),
            "actuated": [name for name, device in devices.items() if device["kind"] in ACTUATED],
            "effort_controlled": sorted(self._effort_controlled),
            "layout": layout_of(devices),
            "latency": {name: d.summary() for name, d in self._latencies.items()},
            "events": self._events,
            "warnings": [{"time": time, "text": text} for text, time in self._warnings.items()],
            "frozen": self._frozen,
            "interventions": dict(self._interventions),
        }

    def _add_frame(self, frame: SyncedFrame) -> None:
        if self._start <= frame.stamp <= self._end:
            self._frames += 1
            for part in frame.streams:
                name = f"/{part.topic}"
                if part.stale:
                    self._flags[name]["stale"] += 1
                if part.repeated:
                    self._flags[name]["repeated"] += 1
                if part.stamp:
                    self._skews[name].add(abs(part.stamp - frame.stamp))

    def _add_status(self, status: SafetyStatus) -> None:
        if self._trimmed and status.since > self._end:
            return
        time = max(status.since - self._start, 0) / SECOND
        events = self._events
        event = {"time": time, "state": status.state, "cause": status.cause}
        event["reason"] = status.reason
        if time == 0 and events and events[-1]["time"] == 0:
            events.pop()  # it was over before the episode began
        if len(events) < MOST_EVENTS and (not events or events[-1]["state"] != status.state):
            events.append(event)
        if self._start <= status.stamp <= self._end:
            for text in status.warnings[: MOST_EVENTS - len(self._warnings)]:
                self._warnings.setdefault(text, (status.stamp - self._start) / SECOND)
            for device in status.devices:
                if device.frozen:
                    self._frozen.setdefault(device.name, device.problem)
            for item in status.interventions:
                self._interventions[f"{item.device}: {item.filter}"] += item.count

    def _add_request(self, topic: str, device: str, command: JointCommand) -> None:
        if command.mode == "dropped":
            # At an exit, a device may stop a moment before the source and the recorder do.
            at_exit = command.received >= self._end - SECOND // 10
            # And a policy learns of a take-over only after it has happened.
            taken_over = self._control.get(device) == "teleop"
            displaced = taken_over and kind_of(command.source) == "policy"
            if not (at_exit or displaced):
                self._flags[topic]["refused"] += 1
            return
        if command.received:  # else it is a trajectory's point, which nobody sent
            self._unsent[device].append(command)
        self._control[device] = kind_of(command.source)
        if command.release or command.stamp > self._end:
            return
        self._commands += 1
        if command.effort is not None and command.position is None and command.velocity is None:
            self._effort_controlled.add(device)

    def _add_write(self, device: str, time: int) -> None:
        """A write carries the commands that are due, and had reached the device node."""
        unsent = self._unsent[device]
        while unsent and max(unsent[0].stamp, unsent[0].received) <= time:
            self._latencies[device].add(time - unsent.popleft().stamp)

"""A policy's observations, rebuilt from a recording by the aligner that made them live."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.hal.samples import Image
from robot_io.hal.status import SyncedFrame
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.recording.format import images
from robot_io.recording.format.layout import ELAPSED, OUTPUT
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.read.frames import frames_of
from robot_io.sync.aligner import Track
from robot_io.timing.clock import NEVER, SECOND, nanoseconds
from robot_io.transport import streams

STEPS = f"/{streams.POLICY_STEPS.topic}"


class Playback:
    """A bag as one policy would observe it. Times are seconds from the episode's start."""

    def __init__(self, bag: Bag, policy: Policy) -> None:
        self._bag = bag
        self._policy = policy
        self._decoding = Decoding(bag)
        self._topics = {name: f"/{s.topic}" for name, (_, s) in policy.needs.samples.items()}
        self._start = bag.metadata["start"] - self._decoding.offset
        self.has_steps = STEPS in bag.channels

    @property
    def lossy(self) -> list[str]:
        """The observed cameras whose images are stored with loss."""
        channels = self._bag.channels
        return [
            name
            for name, topic in self._topics.items()
            if topic in channels and channels[topic].type in (images.VIDEO, images.JPEG)
        ]

    def steps(self) -> Iterator[tuple[float, int, Observation | None, np.ndarray | None]]:
        """Each recorded step: its time, its tick, and its observation or output or both."""
        roles = self._bag.metadata["sync"]["topics"]
        if missing := [topic for topic in self._topics.values() if topic not in roles]:
            raise InputError(f"{self._bag.path}: {missing[0]} was not recorded.")
        tracks = {
            topic: Track(nanoseconds(roles[topic]["tolerance"]), keep=4 * SECOND)
            for topic in self._topics.values()
        }
        waiting: deque[SyncedFrame] = deque()

        def due(time: int) -> Iterator[Any]:
            while waiting and waiting[0].stamp < time - SECOND // 2:  # so its samples have come
                step = waiting.popleft()
                if step.stamp >= self._start:
                    yield self._step(step, tracks)

        for message in self._bag.messages():
            if message.topic == STEPS:
                waiting.append(self._decoding.sample(message))
            elif message.topic in tracks and (sample := self._decoding.sample(message)):
                tracks[message.topic].add(sample)
            yield from due(message.time - self._decoding.offset)
        yield from due(NEVER)

    def ticks(self) -> Iterator[tuple[float, Observation, dict[str, Any]]]:
        """At the policy's rate, with each device's command in force."""
        needs = self._policy.needs
        task = self._bag.metadata.get("task", "")
        moved = list(needs.commanded.keys() | needs.sent)
        devices = list({*(device.name for device, _ in needs.samples.values()), *moved})
        before: dict[str, np.ndarray] = {}
        for frame in frames_of(self._bag, self._policy.rate, devices):
            if any(name not in frame or frame[name].stale for name in devices):
                continue
            now = {}
            for name, key in ((n, k) for n in moved for k in ("command", "sent")):
                position = getattr(getattr(frame[name], key), "position", None)
                value = frame[name].position if position is None else position
                now[f"{name}/{key.replace('command', 'requested')}"] = value
            samples = {name: frame[device.name] for name, (device, _) in needs.samples.items()}
            observation = Observation(samples, frame.time, task, dict(before or now))
            yield frame.time, observation, {name: frame[name].command for name in moved}
            before = now

    def _step(self, step: SyncedFrame, tracks: dict[str, Track]) -> tuple:
        stamps = {f"/{part.topic}": part.stamp for part in step.streams if part.values is None}
        values = {part.topic: part.values for part in step.streams if part.values is not None}
        time = (step.stamp - self._start) / SECOND
        output = values.pop(OUTPUT, None)
        observation = None
        if ELAPSED in values:
            latest = max(stamps.values(), default=step.stamp)  # for what that policy did not use
            found = {n: tracks[t].at(stamps.get(t, latest)) for n, t in self._topics.items()}
            if all(part and not part.stale for part in found.values()):
                samples = {name: _with_pixels(part.value) for name, part in found.items() if part}
                task = self._bag.metadata.get("task", "")
                observation = Observation(samples, float(values.pop(ELAPSED)[0]), task, values)
        return time, step.index, observation, output


def _with_pixels(sample: Any) -> Any:
    if isinstance(sample, Image):
        return Image(stamp=sample.stamp, image=sample.image.to_ndarray(format="rgb24"))  # type: ignore[attr-defined]
    return sample

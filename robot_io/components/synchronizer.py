"""Publishes aligned frames, and records every stream at its own rate."""

from collections import deque
from pathlib import Path

from robot_io.components.component import Component
from robot_io.components.plan import Plan
from robot_io.components.transforms import Frames
from robot_io.control.operator import SYNCHRONIZER
from robot_io.control.sockets import Message
from robot_io.hal.samples import Sample
from robot_io.hal.status import SafetyStatus
from robot_io.recording.folders import new_episode
from robot_io.recording.recorder import Recorder
from robot_io.safety.health import stale_after
from robot_io.sync.aligner import Track
from robot_io.sync.frames import FrameMaker
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_PRE_ROLL = SECOND


class Synchronizer(Component):
    def __init__(self, plan: Plan, bus: Bus, now: int) -> None:
        super().__init__(SYNCHRONIZER, plan, bus)
        station = plan.station
        self._streams: dict[str, streams.Stream] = {}
        """By their name in frames and bags."""
        self._tracks: dict[str, Track] = {}
        for device in station.devices.values():
            for stream in streams.measured_by(device):
                self._streams[stream.topic] = stream
                if not stream.topic.endswith("camera_info"):
                    self._tracks[stream.topic] = Track(stale_after(device))
            if device.actuated:
                asked, sent = streams.command(device).topic, streams.sent(device)
                self._streams |= {asked: streams.requested(device), sent.topic: sent}
                self._tracks |= {
                    topic: Track(stale_after(device), held=True) for topic in (asked, sent.topic)
                }
        if plan.record:
            extras = [streams.SAFETY_STATUS, streams.DIAGNOSTICS]
            extras += [streams.JOINT_STATES] * station.publish_joint_states + [
                streams.TF
            ] * station.publish_tf
            self._streams |= {stream.topic: stream for stream in extras}
            self._static = Frames(station).static(now)
        self._subscribers = {topic: self.listen(stream) for topic, stream in self._streams.items()}
        self._patience = max(stale_after(device) for device in station.devices.values())
        self._frames: FrameMaker | None = None
        self._publisher = bus.publisher(streams.FRAMES)
        self._rate = Rate(max(station.recording.frame_rate, 50))
        self._recent: deque[tuple[str, Sample]] = deque()
        self._recorder: Recorder | None = None
        self._heard_at = now

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._rate.deadline)

    def step(self, now: int) -> None:
        if self._rate.due(now):
            self._collect(now)
        self.send_heartbeat(now)

    def status(self, now: int) -> SafetyStatus:
        warnings = (self._recorder.failure,) if self._recorder and self._recorder.failure else ()
        cause = "exit" if self.exiting_since else ""
        return SafetyStatus(
            stamp=now, state="idle", reason="", cause=cause, since=0, warnings=warnings
        )

    def can_exit(self, now: int) -> bool:
        """It stays to record the stop."""
        return not self._recorder or now - self._heard_at > SECOND // 5

    def close(self, now: int) -> None:
        self._collect(now)
        if self._recorder:
            self._recorder.close()

    def on_episodes(self, request: Message, now: int) -> Message:
        return {"paths": [str(self._recorder.folder)] if self._recorder else []}

    def _collect(self, now: int) -> None:
        for topic, subscriber in self._subscribers.items():
            dropped = subscriber.dropped
            for sample in subscriber.take():
                self._heard_at = now
                if topic in self._tracks and getattr(sample, "mode", "") != "dropped":
                    self._tracks[topic].add(sample)
                self._record(topic, sample, now)
            if self._recorder and topic != streams.SAFETY_STATUS.topic:
                self._recorder.dropped[f"/{topic}"] += subscriber.dropped - dropped
        if self._frames is None and all(track.covers(0) for track in self._tracks.values()):
            self._frames = FrameMaker(
                self._tracks, self.station.recording.frame_rate, self._patience, now
            )
        for frame in self._frames.make(now) if self._frames else ():
            self._publisher.publish(frame)
            self._record(streams.FRAMES.topic, frame, now)

    def _record(self, topic: str, sample: Sample, now: int) -> None:
        if self._recorder:
            self._recorder.put(f"/{topic}", sample, now)
        elif self.plan.record:
            self._recent.append((topic, sample))
            while self._recent[0][1].stamp < now - _PRE_ROLL and len(self._recent) > 1:
                self._recent.popleft()
            if isinstance(sample, SafetyStatus) and sample.state == "active":
                self._start(sample.since, now)

    def _start(self, since: int, now: int) -> None:
        recorded = {**self._streams, **{s.topic: s for s in (streams.FRAMES, streams.TF_STATIC)}}
        self._recorder = recorder = Recorder(
            new_episode(Path(self.plan.record)),
            {f"/{topic}": stream for topic, stream in recorded.items()},
            self.plan.time_offset,
            self.plan.facts,
            blocking=self.plan.lockstep,
        )
        self._static.stamp = since
        recorder.put(f"/{streams.TF_STATIC.topic}", self._static, now)
        for topic, sample in self._recent:
            if sample.stamp >= since:
                recorder.put(f"/{topic}", sample, now)
        self._recent.clear()

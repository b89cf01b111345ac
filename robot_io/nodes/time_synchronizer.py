"""Publishes aligned frames, and records every stream at its own rate."""

from collections.abc import Iterable
from pathlib import Path

from robot_io.errors import InputError, StationError
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Sample
from robot_io.hal.status import SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.episodes import NOT_RECORDING
from robot_io.ipc.operator import SYNCHRONIZER
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component, refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.recording.format import layout
from robot_io.recording.format.layout import FRAMES, SAFETY
from robot_io.recording.write.episodes import PRE_ROLL, Episodes
from robot_io.sync.aligner import Track
from robot_io.sync.frames import HISTORY, FrameMaker, in_force
from robot_io.timing.clock import NEVER, SECOND, nanoseconds
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Subscriber

_LONGEST_CATCH_UP = 2 * SECOND  # as much as a stream keeps for a reader
_DISCOVERY_TIME = 7 * SECOND // 2  # a node that is running may announce itself only every 3 s


class Synchronizer(Component):
    """The time-synchronizer node."""

    def __init__(self, plan: Plan, bus: Bus, now: int) -> None:
        super().__init__(SYNCHRONIZER, plan, bus)
        station = plan.station
        rules = plan.station.recording
        self._topics = layout.aligned_topics(station)
        self._episodes: Episodes | None = None
        if plan.record:
            self._topics = layout.recorded_topics(station, plan.namespace, plan.teleop)
            if plan.policy:
                self._topics |= layout.policy_topics(station, plan.shadow)
            self._episodes = Episodes(
                Path(plan.record),
                self._topics,
                plan.time_offset,
                {**plan.metadata, "teleoperated": plan.teleop},
                rules.min_free,
                blocking=plan.lockstep,
                metadata_of=plan.drawn,
            )
        self._tracks = {
            name[1:]: Track(nanoseconds(role.tolerance), role.held, HISTORY)
            for name, topic in self._topics.items()
            if (role := topic.role)
        }
        self._subscribers: dict[str, Subscriber] = {}
        for name, topic in self._topics.items():
            if topic.stream.ros_type:  # another node's, which may never come
                self._subscribers[name] = bus.subscriber(topic.stream)
            elif self._episodes and topic.stream is streams.TF_STATIC:
                from robot_io.nodes.base.transforms import Frames  # it brings in MuJoCo

                self._episodes.put(name, Frames(station).static(now), now)
            elif name != FRAMES:
                self._subscribers[name] = self.subscribe(topic.stream)
        self._timeout = layout.frame_timeout(station)
        # A device node tells of a command on its next tick, and a frame must not miss it.
        self._echo_time = max((round(SECOND / d.rate) for d in station.actuated), default=0)
        self._frames: FrameMaker | None = None
        self._publisher = bus.publisher(streams.FRAMES)
        self._rate = Rate(max(rules.frame_rate, 50), self.off_beat)
        self._received_at = now
        self._awaiting_enable = True
        self._discovered_by = now if plan.lockstep else now + _DISCOVERY_TIME

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._rate.deadline)

    def step(self, now: int) -> None:
        if self._rate.due(now):
            self._collect(now)
        self.send_heartbeat(now)

    def status(self, now: int) -> SafetyStatus:
        warnings = self._episodes.warnings if self._episodes else []
        if self._frames and not self.exiting_since:
            warnings += self._frames.complaints
        return self.plain_status(now, warnings)

    def unready(self, now: int) -> str:
        """Or the first episode would lack the first seconds of other nodes' topics."""
        if now < self._discovered_by:
            for name, subscriber in self._subscribers.items():
                if self._topics[name].stream.ros_type and not subscriber.connected:
                    return f"Nothing publishes {name} yet."
        return super().unready(now)

    def begin_exit(self, now: int) -> None:
        self._collect(now)
        super().begin_exit(now)
        if self._episodes:
            self._episodes.interrupt(now)

    def can_exit(self, now: int) -> bool:
        """It stays to record the stop."""
        return (
            not (self._episodes and self._episodes.writing) or now - self._received_at > SECOND // 5
        )

    def close(self, now: int) -> None:
        self._collect(now)
        if self._episodes:
            self._make_frames(now + self._timeout, until=self.exiting_since or now)
            self._episodes.close(now)
            if self._episodes.failures:
                raise InputError(" ".join(self._episodes.failures.values()))

    def on_episodes(self, request: requests.Request, now: int) -> Message:
        episodes = self._recording(now)
        current = episodes.current
        return {
            "writing": episodes.writing,
            "failures": episodes.failures,
            "current": current.recorder.folder.name if current else "",
            "start": current.start if current else 0,
        }

    def on_start_episode(self, request: requests.Labelled, now: int) -> Message:
        refuse_if("The station is shutting down." if self.exiting_since else "")
        episodes = self._recording(now)
        path = episodes.start(now, request.labels)
        self._awaiting_enable = False
        self._begin_frames(now)
        return {"path": str(path), "redraw": self.plan.draw_for(episodes.started - 1)}

    def on_stop_episode(self, request: requests.Labelled, now: int) -> Message:
        return self._ended(self._recording(now).stop(now, request.labels), now)

    def on_discard_episode(self, request: requests.Labelled, now: int) -> Message:
        return self._ended(self._recording(now).discard(now, request.labels), now)

    def _recording(self, now: int) -> Episodes:
        if self._episodes is None:
            raise StationError(NOT_RECORDING)
        self._collect(now)
        return self._episodes

    def _ended(self, path: Path, now: int) -> Message:
        if self._episodes and self.plan.lockstep:  # nothing is on its way, and time stands still
            self._make_frames(now + self._timeout, until=now)
            self._episodes.advance(NEVER - 1)
        return {"path": str(path)}

    def _collect(self, now: int) -> None:
        for name, subscriber in self._subscribers.items():
            dropped = subscriber.dropped
            samples = subscriber.take()
            if self._episodes and name != SAFETY:  # whose publishers each count for themselves
                self._episodes.count_lost(name, subscriber.dropped - dropped)
            if self._episodes and subscriber.latched:
                self._episodes.latch(name)
            if name == SAFETY:
                for status in samples:
                    self._take(name, [status], now)
                    self._notice_enable(status, now)
            elif samples:
                self._take(name, samples, now)
        if all(track.held or track.samples for track in self._tracks.values()):
            self._begin_frames(now)
        self._make_frames(now, until=now - self._echo_time)
        if self._frames and self._episodes and not self.exiting_since:
            self._episodes.advance(self._frames.time)

    def _take(self, name: str, samples: list[Sample], now: int) -> None:
        topic = self._topics[name]
        if not topic.stream.ros_type:
            self._received_at = now
        if topic.role:
            track = self._tracks[name[1:]]
            for sample in self._for_frames(topic.stream, topic.role.device, samples):
                track.add(sample)
        if self._episodes:
            self._episodes.put_all(name, samples, now)

    def _for_frames(
        self, stream: streams.Stream, device: str, samples: list[Sample]
    ) -> Iterable[Sample]:
        if stream.is_image:  # frames carry no pixels
            return [Sample(stamp=sample.stamp, sequence=sample.sequence) for sample in samples]
        if stream.type is JointCommand:
            joints = self.station.devices[device].joints
            return filter(None, (in_force(sample, joints) for sample in samples))
        return samples

    def _notice_enable(self, status: SafetyStatus, now: int) -> None:
        if status.state == "active" and self._awaiting_enable:
            self._awaiting_enable = False
            start = max(status.since, now - PRE_ROLL)
            self._begin_frames(start)
            if self._episodes and not (self.exiting_since or self.plan.teleop):
                self._episodes.start_unasked(start)

    def _begin_frames(self, start: int) -> None:
        """Once every stream has sent a sample, or sooner if an episode can't wait for that."""
        if self._frames is None:
            rules = self.station.recording
            camera = rules.frame_camera and f"{rules.frame_camera}/image_raw"
            self._frames = FrameMaker(self._tracks, rules.frame_rate, self._timeout, start, camera)

    def _make_frames(self, now: int, until: int) -> None:
        if self._frames is None:
            return
        skipped = self._frames.skip_to(until - self._timeout - _LONGEST_CATCH_UP)
        if self._episodes:
            self._episodes.count_lost(FRAMES, skipped)
        for frame in self._frames.make(now, until):
            sample = frame.as_sample()
            if self.plan.teleop:
                sample.streams.append(frame.control())
            self._publisher.publish(sample)
            if self._episodes:
                self._episodes.put(FRAMES, sample, now)

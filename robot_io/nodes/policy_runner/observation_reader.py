"""Gathers what a policy observes."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import JointState
from robot_io.nodes.base.component import Component
from robot_io.policy.policy import Policy
from robot_io.policy.term import MissingData, Observation
from robot_io.safety.health import stale_after
from robot_io.sync.aligner import Track
from robot_io.timing.clock import SECOND
from robot_io.transport import streams

CMD_VEL_TIMEOUT = SECOND // 2


class ObservationReader:
    def __init__(self, policy: Policy, node: Component) -> None:
        self._needs = needs = policy.needs
        self._aligning = policy.chunks is not None
        commanded = [action.device for action in policy.actions]
        # Where a device ticks together with the policy, its sample is the cue: it is then fresh.
        cues = [d.name for d in commanded if d.name in needs.samples and d.rate % policy.rate == 0]
        self.cue = cues[-1] if cues and not (node.plan.lockstep or self._aligning) else None
        oldest = max((stale_after(device) for device, _ in needs.samples.values()), default=0)
        self._tracks = {
            name: Track(stale_after(device), keep=oldest * self._aligning)
            for name, (device, _) in needs.samples.items()
        }
        self._sensors = [
            (
                node.listen(stream, name == self.cue, None if self._aligning else 2),
                self._tracks[name],
            )
            for name, (_, stream) in needs.samples.items()
        ]
        self._joints = {
            name: [node.listen(s, depth=2) for s in (streams.measured_by(d)[0], streams.sent(d))]
            for name, d in node.station.devices.items()
            if name in needs.commanded or name in needs.sent
        }
        self._newest: dict[str, list] = {name: [None, None] for name in self._joints}
        self._topics = {key: node.bus.subscriber(t.stream) for key, t in needs.topics.items()}
        self._cmd_vel = node.bus.subscriber(streams.CMD_VEL)
        self._heard: dict[str, tuple[Vector, int]] = {}
        self.requested: dict[str, Vector] = {}
        """The policy's own latest targets, by their names in a situation."""

    def hear_devices(self) -> None:
        for subscriber, track in self._sensors:
            for sample in subscriber.receive():
                track.add(sample)

    def hear_topics(self, now: int) -> None:
        for twist in self._cmd_vel.receive():
            command = np.array([twist.linear[0], twist.linear[1], twist.angular[2]])
            self._heard["cmd_vel"] = command if np.isfinite(command).all() else np.zeros(3), now
        for key, subscriber in self._topics.items():
            if messages := subscriber.receive():
                self._heard[key] = self._needs.topics[key].read(messages[-1].data), now

    def is_cued(self, tick: int) -> bool:
        return not self.cue or self._tracks[self.cue].covers(tick)

    def joints(self, device: str) -> JointState | None:
        """The newest of a commanded device."""
        for index, subscriber in enumerate(self._joints[device]):
            if samples := subscriber.receive():
                self._newest[device][index] = samples[-1]
        return self._newest[device][0]

    def held(self, device: str) -> Vector:
        """The position that a device was last sent, or else where it is."""
        if (state := self.joints(device)) is None:
            raise MissingData(f"{device} has not been heard.")
        sent = self._newest[device][1]
        if sent and sent.position is not None and sent.stamp > state.stamp - SECOND // 4:
            return sent.position
        return state.position if state.target is None else state.target

    def unusable(self, now: int, problems: dict[str, str]) -> str:
        """`problems` are the station's own, by device."""
        for name, track in self._tracks.items():
            if not track.samples or now - track.samples[-1].stamp > track.stale_after:
                return f"The policy has no fresh data from {name}."
            if "frozen" in problems.get(name.partition("/")[0], ""):
                return problems[name.partition("/")[0]]
        for key, topic in self._needs.topics.items():
            if topic.required and not self._is_fresh(key, now):
                return f"The policy has no fresh data from {topic.stream.topic}."
        return ""

    def unmeasured(self) -> str:
        """What a driver's samples lack, which no file could have told."""
        for name, field in sorted(self._needs.fields):
            if getattr(self._tracks[name].samples[-1], field) is None:
                return f"The policy observes the {field} of {name}, which does not measure it."
        return ""

    def situation(self, now: int, elapsed: float, task: str) -> tuple[Observation, int]:
        """And when it was captured. For chunks, all of it is from the slowest sensor's instant."""
        samples = {name: track.samples[-1] for name, track in self._tracks.items()}
        captured = now
        if self._aligning:
            captured = min((sample.stamp for sample in samples.values()), default=now)
            samples = {name: t.at(captured).value for name, t in self._tracks.items()}  # type: ignore[union-attr]
        values = dict(self.requested)
        for device in self._needs.sent:
            values[f"{device}/sent"] = self.held(device)
        for key, (value, at) in self._heard.items():
            if key == "cmd_vel":
                values[key] = value if now - at <= CMD_VEL_TIMEOUT else np.zeros(3)
            elif self._is_fresh(key, now):
                values[key] = value
        return Observation(samples, elapsed, task, values), captured

    def _is_fresh(self, key: str, now: int) -> bool:
        age = (now - self._heard[key][1]) / SECOND if key in self._heard else None
        return age is not None and age <= self._needs.topics[key].timeout

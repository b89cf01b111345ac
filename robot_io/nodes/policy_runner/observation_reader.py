"""Gathers what a policy observes."""

from dataclasses import dataclass

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand, Twist
from robot_io.hal.samples import JointState
from robot_io.nodes.base.component import Component
from robot_io.policy.policy import Policy
from robot_io.policy.term import MissingData, Observation
from robot_io.safety.health import stale_after
from robot_io.safety.policy_checks import InputFreshness
from robot_io.sync.aligner import Track
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Subscriber

CMD_VEL_TIMEOUT = SECOND // 2
_SENT_TIMEOUT = SECOND // 4
_WARNING_TIME = 5 * SECOND
_OLD_CMD_VEL = (
    f"cmd_vel is ignored while its stamps are over {CMD_VEL_TIMEOUT / SECOND:g} s old. "
    "Synchronise the computers' clocks, or leave the stamp zero."
)


@dataclass(slots=True)
class CommandedJoints:
    """Follows an actuated device's state, and the commands that reach its driver."""

    states: Subscriber
    commands: Subscriber
    state: JointState | None = None
    sent: JointCommand | None = None

    def newest(self) -> JointState | None:
        if states := self.states.receive():
            self.state = states[-1]
        if commands := self.commands.receive():
            self.sent = commands[-1]
        return self.state

    def held(self) -> Vector | None:
        """The position that the device was last sent, or else where it is."""
        state = self.newest()
        if state is None:
            return None
        sent = self.sent
        if sent and sent.position is not None and sent.stamp > state.stamp - _SENT_TIMEOUT:
            return sent.position
        return state.position if state.target is None else state.target


class ObservationReader:
    """Subscribes to a policy's devices and topics, and makes an `Observation` of them."""

    def __init__(self, policy: Policy, node: Component) -> None:
        needs = policy.needs
        self._needs = needs
        self._aligns = policy.chunks is not None
        self.cue: str | None = None
        """A device that ticks together with the policy. Its sample starts the tick, and so is
        as fresh as it can be."""
        if not (node.plan.lockstep or self._aligns):
            for action in policy.actions:
                if action.device.name in needs.samples and action.device.rate % policy.rate == 0:
                    self.cue = action.device.name
        self.freshness = InputFreshness()
        history = max((stale_after(device) for device, _ in needs.samples.values()), default=0)
        self._tracks: dict[str, Track] = {}
        self._sensors: list[tuple[str, Subscriber, Track]] = []
        for name, (device, stream) in needs.samples.items():
            track = Track(stale_after(device), keep=history if self._aligns else 0)
            subscriber = node.subscribe(stream, name == self.cue, None if self._aligns else 2)
            self._tracks[name] = track
            self._sensors.append((name, subscriber, track))
            self.freshness.require(name, track.stale_after, name, device.name)
        self._joints = {
            name: CommandedJoints(
                node.subscribe(streams.measured_by(device)[0], depth=2),
                node.subscribe(streams.sent(device), depth=2),
            )
            for name, device in node.station.devices.items()
            if name in needs.commanded or name in needs.sent
        }
        self._topics = {key: node.bus.subscriber(t.stream) for key, t in needs.topics.items()}
        for key, topic in needs.topics.items():
            if topic.required:
                self.freshness.require(key, topic.timeout * SECOND, topic.stream.topic)
        self._topic_values: dict[str, Vector] = {}
        self._cmd_vel = node.bus.subscriber(streams.CMD_VEL)
        self._velocity: Vector | None = None
        self._velocity_at = 0
        self._warn_until = 0
        self.requested: dict[str, Vector] = {}
        """The policy's own latest targets, by their names in an observation."""

    def receive_samples(self) -> None:
        for name, subscriber, track in self._sensors:
            for sample in subscriber.receive():
                track.add(sample)
                self.freshness.stamps[name] = sample.stamp

    def receive_topics(self, now: int) -> None:
        for twist in self._cmd_vel.receive():
            self._receive_twist(twist, now)
        for key, subscriber in self._topics.items():
            if messages := subscriber.receive():
                self._topic_values[key] = self._needs.topics[key].read(messages[-1].data)
                self.freshness.stamps[key] = now

    def warning(self, now: int) -> str:
        return _OLD_CMD_VEL if now < self._warn_until else ""

    def is_cued(self, tick: int) -> bool:
        return not self.cue or self._tracks[self.cue].covers(tick)

    def joints(self, device: str) -> JointState | None:
        """The newest state of a commanded device."""
        return self._joints[device].newest()

    def held(self, device: str) -> Vector:
        position = self._joints[device].held()
        if position is None:
            raise MissingData(f"{device} has sent no data.")
        return position

    def unmeasured(self) -> str:
        """Names a field that the policy observes and a driver's samples lack."""
        for name, field in sorted(self._needs.fields):
            if getattr(self._tracks[name].samples[-1], field) is None:
                return f"The policy observes the {field} of {name}, which does not measure it."
        return ""

    def observation(self, now: int, elapsed: float, task: str) -> tuple[Observation, int]:
        """The newest observation, and when it was captured.

        For chunks, every sample is aligned to the newest instant that the slowest sensor has.
        """
        samples = {name: track.samples[-1] for name, track in self._tracks.items()}
        captured = now
        if self._aligns:
            captured = min((sample.stamp for sample in samples.values()), default=now)
            for name, track in self._tracks.items():
                if aligned := track.at(captured):
                    samples[name] = aligned.value
        values = self.requested.copy()
        for device in self._needs.sent:
            values[f"{device}/sent"] = self.held(device)
        if self._velocity is not None:
            is_fresh = now - self._velocity_at <= CMD_VEL_TIMEOUT
            values["cmd_vel"] = self._velocity if is_fresh else np.zeros(3)
        for key, value in self._topic_values.items():
            if now - self.freshness.stamps[key] <= self._needs.topics[key].timeout * SECOND:
                values[key] = value
        return Observation(samples, elapsed, task, values), captured

    def _receive_twist(self, twist: Twist, now: int) -> None:
        """It times out from its stamp, as it does in ros2_control's drive controllers."""
        stamp = min(twist.stamp or now, now)
        if now - stamp > CMD_VEL_TIMEOUT:
            self._warn_until = now + _WARNING_TIME
            return
        velocity = np.array([twist.linear[0], twist.linear[1], twist.angular[2]])
        self._velocity = velocity if np.isfinite(velocity).all() else np.zeros(3)
        self._velocity_at = stamp

"""Publishes a policy's commands, and the record of its ticks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from robot_io.hal.commands import JointCommand
from robot_io.hal.status import AlignedStream, SyncedFrame
from robot_io.nodes.base.plan import Plan
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.recording.format.layout import ELAPSED, OUTPUT
from robot_io.transport import streams
from robot_io.transport.bus import Bus


class ActionPublisher:
    def __init__(self, policy: Policy, plan: Plan, bus: Bus) -> None:
        self._shadow = plan.shadow
        self._needs = policy.needs
        used = {s.topic: s for a in policy.actions for s in (streams.command(a.device), a.stream)}
        if plan.shadow:
            used = {s.topic: s for s in map(streams.shadow, plan.station.actuated)}
        self._publishers = {topic: bus.publisher(stream) for topic, stream in used.items()}
        self._steps = bus.publisher(streams.POLICY_STEPS)
        self.claiming: set[str] = set()
        """Devices that the next command takes from their owner."""
        self._owned: dict[str, tuple[str, int]] = {}
        """As which source it holds each device, and since when."""

    @property
    def connected(self) -> bool:
        return self._shadow or all(publisher.readers for publisher in self._publishers.values())

    def send(self, device: str, command: Any) -> None:
        self._owned.setdefault(device, (command.source, command.stamp))
        if device in self.claiming:
            self.claiming.remove(device)
            command.takeover = True
        self._publish(device, command)

    def held_for(self, device: str, now: int) -> int:
        return now - self._owned.get(device, ("", now))[1]

    def release(self, now: int) -> None:
        while self._owned:
            device, (source, _) = self._owned.popitem()
            self._publish(device, JointCommand(stamp=now, source=source, release=True))

    def forget(self, devices: Iterable[str]) -> None:
        """These are no longer its own."""
        for device in devices:
            self._owned.pop(device, None)

    def tell(
        self, now: int, tick: int, situation: Observation | None, rows: np.ndarray | None
    ) -> None:
        """Which samples a tick used, or what the model made of that tick, or both."""
        if not self._steps.readers:
            return
        values = {} if rows is None else {OUTPUT: rows.ravel()}
        parts = []
        if situation:
            values |= {ELAPSED: np.array([situation.elapsed]), **situation.values}
            for name, sample in situation.samples.items():
                topic = self._needs.samples[name][1].topic
                stamp = sample.stamp
                parts.append(
                    AlignedStream(topic=topic, stamp=stamp, sequence=sample.sequence, stale=False)
                )
        parts += [
            AlignedStream(topic=k, stamp=now, values=v, stale=False) for k, v in values.items()
        ]
        self._steps.publish(SyncedFrame(stamp=now, index=tick, streams=parts))

    def _publish(self, device: str, command: Any) -> None:
        is_joints = isinstance(command, JointCommand)
        if not self._shadow:
            self._publishers[f"{device}/{'command' if is_joints else 'tool_command'}"].publish(
                command
            )
        elif is_joints and not command.release:
            self._publishers[f"{device}/shadow"].publish(command)

"""Publishes a policy's commands, and the record of its ticks."""

import math
from typing import Any

import numpy as np

from robot_io.hal.commands import JointCommand, Trajectory, Waypoint
from robot_io.hal.status import AlignedStream, SyncedFrame
from robot_io.nodes.base.plan import Plan
from robot_io.policy.actions.joints import Action
from robot_io.policy.actions.tool import ToolTarget
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.recording.format.layout import ELAPSED, OUTPUT
from robot_io.safety.policy_ownership import PolicyOwnership
from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Publisher

_MOST_WAYPOINTS = 30


class ActionPublisher:
    """A shadow's joint commands go to `DEVICE/shadow`, which no device obeys."""

    def __init__(self, policy: Policy, ownership: PolicyOwnership, plan: Plan, bus: Bus) -> None:
        self._is_shadow = plan.shadow
        self._needs = policy.needs
        self._ownership = ownership
        self._joints: dict[str, Publisher] = {}
        self._tools: dict[str, Publisher] = {}
        if plan.shadow:
            for device in plan.station.actuated:
                self._joints[device.name] = bus.publisher(streams.shadow(device))
        else:
            for action in policy.actions:
                joints = streams.command(action.device)
                self._joints[action.device.name] = bus.publisher(joints)
                if action.stream.topic != joints.topic:
                    self._tools[action.device.name] = bus.publisher(action.stream)
        self._steps = bus.publisher(streams.POLICY_STEPS)
        self._plans = {
            action.device.name: bus.publisher(streams.planned(action.device))
            for action in policy.actions
            if policy.chunks and action.mode not in ("velocity", "effort")
        }

    @property
    def connected(self) -> bool:
        publishers = (*self._joints.values(), *self._tools.values())
        return self._is_shadow or all(publisher.readers for publisher in publishers)

    def send(self, device: str, command: Any) -> None:
        """Sends a `JointCommand` or a `ToolCommand`."""
        if self._ownership.note_command(device, command.source, command.stamp):
            command.takeover = True
        command.issued = clock.now()
        if isinstance(command, JointCommand):
            self._joints[device].publish(command)
        elif not self._is_shadow:
            self._tools[device].publish(command)

    def send_releases(self, now: int) -> None:
        releases = self._ownership.releases
        while releases:
            device, source = releases.pop()
            if not self._is_shadow:
                release = JointCommand(stamp=now, source=source, release=True, issued=clock.now())
                self._joints[device].publish(release)

    def show_plan(self, action: Action, targets: np.ndarray, start: int, period: float) -> None:
        """Publishes a chunk's joint targets, or its tool positions, for the console to draw."""
        publisher = self._plans.get(action.device.name)
        if not (publisher and publisher.readers):
            return
        names = ("x", "y", "z") if isinstance(action, ToolTarget) else action.device.joints
        steps = range(0, len(targets), math.ceil(len(targets) / _MOST_WAYPOINTS))
        points = [Waypoint(step * period, targets[step, : len(names)]) for step in steps]
        publisher.publish(Trajectory(stamp=start, name=names, points=points))

    def record_step(
        self, now: int, tick: int, observation: Observation | None, rows: np.ndarray | None
    ) -> None:
        """Publishes which samples a tick used, or the model's output for that tick, or both."""
        if not self._steps.readers:
            return
        values = {} if rows is None else {OUTPUT: rows.ravel()}
        parts = []
        if observation:
            values |= {ELAPSED: np.array([observation.elapsed]), **observation.values}
            for name, sample in observation.samples.items():
                topic = self._needs.samples[name][1].topic
                stamp = sample.stamp
                parts.append(
                    AlignedStream(topic=topic, stamp=stamp, sequence=sample.sequence, stale=False)
                )
        for name, value in values.items():
            parts.append(AlignedStream(topic=name, stamp=now, values=value, stale=False))
        self._steps.publish(SyncedFrame(stamp=now, index=tick, streams=parts))

"""Speaks for the whole station: its status, diagnostics, joint states and TF."""

from collections import Counter
from typing import Any

import numpy as np

from robot_io.hal.samples import JointState, Pose
from robot_io.hal.status import Intervention, SafetyStatus
from robot_io.ipc.operator import COORDINATOR, Operator
from robot_io.nodes.base.plan import HOST_REPORTS, Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.nodes.base.transforms import Frames
from robot_io.nodes.coordinator.remote_control import RemoteControl
from robot_io.safety.overview import diagnostics
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Publisher


class Coordinator(SafetyNode):
    """The safety node that has no device of its own, and publishes what concerns them all."""

    def __init__(self, plan: Plan, bus: Bus, operator: Operator) -> None:
        now = operator.now()
        super().__init__(COORDINATOR, plan, bus, now)
        station = plan.station
        self._remote = RemoteControl(plan.remote, station, bus, operator) if plan.remote else None
        self._sensors = {
            name: self.subscribe(streams.measured_by(device)[0], depth=2)
            for name, device in station.devices.items()
            if device.actuated or device.kind == "pose"
        }
        self._newest: dict[str, Any] = {}
        shift = self.off_beat / streams.JOINT_STATES.rate  # the same for all, which saves wakes
        self._rates = {
            s: Rate(s.rate, shift * s.rate)
            for s in (streams.JOINT_STATES, streams.TF, streams.DIAGNOSTICS)
        }
        self._diagnostics = bus.publisher(streams.DIAGNOSTICS)
        self._loops = [bus.subscriber(streams.loop_timing(node), depth=2) for node in plan.nodes]
        if plan.host:
            self._loops.append(bus.subscriber(HOST_REPORTS, depth=2))
        self._joints = bus.publisher(streams.JOINT_STATES) if station.publish_joint_states else None
        self._tf = bus.publisher(streams.TF) if station.publish_tf else None
        self._totals: Counter[tuple[str, str]] = Counter()
        self._stamp = 0
        if self._tf:
            self._frames = Frames(station)
            self._static = bus.publisher(streams.TF_STATIC)
            self._static.publish(self._frames.static(now))

    @property
    def deadline(self) -> int:
        return min(super().deadline, *(rate.deadline for rate in self._rates.values()))

    def step(self, now: int) -> None:
        super().step(now)
        if self._remote:
            self._remote.step(now, self.safety.machine.state == "active")
        due = [stream for stream, rate in self._rates.items() if rate.due(now)]
        if streams.DIAGNOSTICS in due:
            self._publish_diagnostics(now)
        joints = _if_read(self._joints) if streams.JOINT_STATES in due else None
        tf = _if_read(self._tf) if streams.TF in due else None
        if (joints or tf) and (merged := self._merged_joints()):
            if joints:
                joints.publish(merged)
            if tf:
                poses = {name: s for name, s in self._newest.items() if isinstance(s, Pose)}
                tf.publish(self._frames.moving(merged, poses))

    def status(self, now: int, **details: Any) -> SafetyStatus:
        return super().status(now, warnings=self._remote.warnings(now) if self._remote else ())

    def count(self, intervention: Intervention) -> None:
        super().count(intervention)
        self._totals[intervention.device, intervention.filter] += intervention.count

    def can_exit(self, now: int) -> bool:
        """It stays to report the devices' last state."""
        return self.have_ended(self.station.devices, now, guarding=False)

    def _publish_diagnostics(self, now: int) -> None:
        report = diagnostics(self.overview(now), self._totals)
        for loop in self._loops:
            if timings := loop.receive():
                report.entries += timings[-1].entries
        self._diagnostics.publish(report)

    def _merged_joints(self) -> JointState | None:
        """Stamped as its oldest part, and not repeated while that stands still."""
        for name, subscriber in self._sensors.items():
            if samples := subscriber.receive():
                self._newest[name] = samples[-1]
        states: list[Any] = [self._newest.get(device.name) for device in self.station.actuated]
        if not states or None in states:
            return None
        stamp = min(state.stamp for state in states)
        if stamp <= self._stamp:
            return None
        self._stamp = stamp

        def joined(field: str) -> Any:
            parts = [getattr(state, field) for state in states]
            return None if any(part is None for part in parts) else np.concatenate(parts)

        names = tuple(name for state in states for name in state.name)
        return JointState(
            stamp=stamp,
            name=names,
            position=joined("position"),
            velocity=joined("velocity"),
            effort=joined("effort"),
        )


def _if_read(publisher: Publisher | None) -> Publisher | None:
    return publisher if publisher and publisher.readers else None

"""What the page shows: the station's make-up, and its streams as they are now."""

import math
from typing import Any

import msgspec

from robot_io.hal.samples import Image, JointState, Wrench
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import TELEOP
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.safety.node_safety import PEER_TIMEOUT
from robot_io.teleop.keys import EPISODE_KEYS, MOVES
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_STATUS_TIMEOUT = 2 * SECOND  # it comes at least once a second


def describe_station(plan: Plan) -> Message:
    station = plan.station
    backends = {
        name: "sim" if c.simulated else "emulated" if c.emulated else "hardware"
        for c in station.connections
        for name in c.devices
    }
    devices = [
        {
            "name": name,
            "kind": device.kind,
            "rate": device.rate,
            "backend": backends[name],
            "joints": device.joints if device.actuated else [],
            "lower": device.limits.lower,
            "upper": device.limits.upper,
            "slides": [scale != 1 for scale in station.rules[name].per_radian],
            "size": device.size,
            "force": station.rules[name].force,
        }
        for name, device in station.devices.items()
    ]
    return {
        "type": "hello",
        "station": station.name,
        "devices": devices,
        "teleop": plan.teleop,
        "policy": bool(plan.policy) and not plan.shadow,
        "folder": plan.record,
        "keys": {"moves": MOVES, "episodes": EPISODE_KEYS},
    }


class View:
    """It keeps only the newest of each stream, so no publisher ever waits for it."""

    def __init__(self, plan: Plan, bus: Bus) -> None:
        self._devices = devices = plan.station.devices
        self._readers = {
            (name, "measured"): bus.subscriber(
                streams.measured_by(device)[0], depth=32 if device.kind == "force_torque" else 1
            )
            for name, device in devices.items()
        }
        for name, device in devices.items():
            if device.actuated:
                self._readers[name, "sent"] = bus.subscriber(streams.sent(device), depth=1)
            if device.kind == "arm":
                self._readers[name, "tool"] = bus.subscriber(streams.tool_pose(device), depth=1)
        self._readers["", "safety"] = bus.subscriber(streams.SAFETY_STATUS)
        if plan.teleop:
            self._readers["", "teleop"] = bus.subscriber(streams.heartbeat(TELEOP), depth=1)
        self._newest: dict[tuple[str, str], Any] = {}

    def images(self) -> dict[str, Image]:
        return {name: s for (name, _), s in self._newest.items() if isinstance(s, Image)}

    def state(self, now: int) -> Message:
        for key, reader in self._readers.items():
            if samples := reader.receive():
                self._newest[key] = newest = samples[-1]
                if isinstance(newest, Wrench):  # the plot must not miss a knock
                    peak = max(samples, key=lambda sample: math.hypot(*sample.force))
                    self._newest[key] = msgspec.structs.replace(peak, stamp=newest.stamp)
        safety: SafetyStatus | None = self._newest.get(("", "safety"))
        teleop: SafetyStatus | None = self._newest.get(("", "teleop"))
        if safety is None or now - safety.stamp > _STATUS_TIMEOUT:
            reason = "The station has not said how it is."
            safety = None
            summary: Message = {"state": "unknown", "reason": reason, "warnings": []}
        else:
            summary = {key: getattr(safety, key) for key in ("state", "reason", "warnings")}
            if safety.state in ("fallback", "estopped"):
                summary["stopped"] = safety.since / SECOND
        devices = {name: self._device(name, now) for name in self._devices}
        for status in safety.devices if safety else ():
            devices[status.name] |= {
                "rate": status.rate,
                "owner": status.owner,
                "problem": status.problem,
            }
        control = teleop.cause if teleop and now - teleop.stamp <= PEER_TIMEOUT else ""
        return {
            "type": "state",
            "time": now / SECOND,
            "devices": devices,
            "control": control,
            **summary,
        }

    def _device(self, name: str, now: int) -> Message:
        sample, sent, tool = (self._newest.get((name, k)) for k in ("measured", "sent", "tool"))
        fields: Message = {"age": sample and max(now - sample.stamp, 0) / SECOND}
        if isinstance(sample, JointState):
            fields["position"] = sample.position.round(4).tolist()
        if isinstance(sample, Wrench):
            fields["wrench"] = [*sample.force.round(3).tolist(), *sample.torque.round(4).tolist()]
        if sent and sent.position is not None:
            fields["sent"] = sent.position.round(4).tolist()
        if tool:
            fields["tool"] = tool.position.round(4).tolist()
        return fields

"""What the page shows: the station's devices, and its streams as they are now."""

import math
import threading
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from robot_io.hal.commands import JointCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.hal.samples import Image, Imu, JointState, Pose, Wrench
from robot_io.hal.status import Intervention, SafetyStatus, Transforms
from robot_io.ipc.operator import TELEOP
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.recording.write.provenance import storable
from robot_io.safety.peers import PEER_TIMEOUT
from robot_io.safety.state import STOPPED
from robot_io.teleop.keys import EPISODE_KEYS, MOVES
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

if TYPE_CHECKING:
    from robot_io.nodes.console.held_back import HeldBack

_STATUS_TIMEOUT = 2 * SECOND  # it comes at least once a second
_COMMAND_TIMEOUT = SECOND // 2
_HELD_BACK_PERIOD = SECOND * 4 // 10


def describe_station(plan: Plan) -> Message:
    station = plan.station
    backends: dict[str, str] = {}
    for connection in station.connections:
        backend = "emulated" if connection.emulated else "hardware"
        backends |= dict.fromkeys(connection.devices, "sim" if connection.simulated else backend)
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
        "live": True,
        "station": station.name,
        "devices": devices,
        "teleop": plan.teleop,
        "policy": bool(plan.policy) and not plan.shadow,
        "simulated": plan.has_scene,
        "folder": storable(plan.record),
        "keys": {"moves": MOVES, "episodes": EPISODE_KEYS},
    }


class View:
    """It keeps only the newest of each stream, so no publisher ever waits for it."""

    def __init__(self, plan: Plan, bus: Bus) -> None:
        self._station = plan.station
        self._readers = {}
        for name, device in plan.station.devices.items():
            depth = 32 if device.kind == "force_torque" else 1
            measured = streams.measured_by(device)[0]
            self._readers[name, "measured"] = bus.subscriber(measured, depth=depth)
            if device.actuated:
                asked = streams.shadow(device) if plan.shadow else streams.requested(device)
                self._readers[name, "sent"] = bus.subscriber(streams.sent(device), depth=1)
                self._readers[name, "asked"] = bus.subscriber(asked, depth=1)
            if device.actuated and plan.policy:
                self._readers[name, "planned"] = bus.subscriber(streams.planned(device), depth=1)
            if device.kind == "arm":
                self._readers[name, "tool"] = bus.subscriber(streams.tool_pose(device), depth=1)
        self._readers["", "safety"] = bus.subscriber(streams.SAFETY_STATUS)
        if plan.has_scene:
            self._readers["", "objects"] = bus.subscriber(streams.OBJECTS, depth=1)
        if plan.teleop:
            self._readers["", "teleop"] = bus.subscriber(streams.heartbeat(TELEOP), depth=1)
        self._newest: dict[tuple[str, str], Any] = {}
        self._interventions: list[Intervention] = []
        self._held_back: list[Message] = []
        self._explained_at = 0
        self._explainer: HeldBack | None = None
        self._loader = threading.Thread(target=self._load_explainer, daemon=True)

    def images(self) -> dict[str, Image]:
        return {name: s for (name, _), s in self._newest.items() if isinstance(s, Image)}

    def state(self, now: int) -> Message:
        self._receive(now)
        safety: SafetyStatus | None = self._newest.get(("", "safety"))
        teleop: SafetyStatus | None = self._newest.get(("", "teleop"))
        devices = {name: self._device(d, now) for name, d in self._station.devices.items()}
        state = {
            "type": "state",
            "time": now / SECOND,
            "devices": devices,
            "control": teleop.cause if teleop and now - teleop.stamp <= PEER_TIMEOUT else "",
            "objects": _poses(self._newest.get(("", "objects"))),
            "held_back": self._links_held_back(now),
        }
        if safety is None or now - safety.stamp > _STATUS_TIMEOUT:
            reason = "The station has not reported its state."
            return {**state, "state": "unknown", "reason": reason, "warnings": []}
        if safety.state in STOPPED:
            state["stopped"] = safety.since / SECOND
        for status in safety.devices:
            devices[status.name] |= {
                "rate": status.rate,
                "owner": status.owner,
                "problem": status.problem,
            }
        return {
            **state,
            "state": safety.state,
            "reason": safety.reason,
            "warnings": safety.warnings,
        }

    def _receive(self, now: int) -> None:
        for key, reader in self._readers.items():
            samples = reader.receive()
            if not samples:
                continue
            newest = samples[-1]
            if isinstance(newest, Wrench):  # the plot must not miss a knock
                peak = max(samples, key=lambda sample: math.hypot(*sample.force))
                newest = msgspec.structs.replace(peak, stamp=newest.stamp)
            elif key == ("", "safety"):
                recent = (s for s in samples if now - s.stamp < _HELD_BACK_PERIOD)
                self._interventions += [item for s in recent for item in s.interventions]
            self._newest[key] = newest

    def _device(self, device: Device, now: int) -> Message:
        sample = self._newest.get((device.name, "measured"))
        sent = self._newest.get((device.name, "sent"))
        asked = self._newest.get((device.name, "asked"))
        tool = self._newest.get((device.name, "tool"))
        planned = self._newest.get((device.name, "planned"))
        fields: Message = {"age": max(now - sample.stamp, 0) / SECOND if sample else None}
        if isinstance(sample, JointState):
            fields["position"] = _rounded(sample.position)
        elif isinstance(sample, Wrench):
            fields["wrench"] = [*_rounded(sample.force), *_rounded(sample.torque)]
        elif isinstance(sample, Pose):
            fields["pose"] = [*_rounded(sample.position), *_rounded(sample.orientation)]
        elif isinstance(sample, Imu):
            fields["orientation"] = _rounded(sample.orientation)
        if sent and sent.position is not None:
            fields["sent"] = _rounded(sent.position)
        if asked and now - asked.stamp < _COMMAND_TIMEOUT and _gives_positions(asked, device):
            fields["asked"] = _rounded(asked.position[list(map(asked.name.index, device.joints))])
        if tool:
            fields["tool"] = _rounded(tool.position)
        if planned:
            fields["planned"] = _still_to_come(planned, now)
        return fields

    def _links_held_back(self, now: int) -> list[Message]:
        if self._loader.ident is None:  # only now that a page is open
            self._loader.start()
        if now - self._explained_at >= _HELD_BACK_PERIOD:
            self._explained_at = now
            states = {
                d.name: self._newest.get((d.name, "measured")) for d in self._station.actuated
            }
            known = {name: state for name, state in states.items() if state}
            self._held_back = []
            if self._explainer and len(known) == len(states):
                self._held_back = self._explainer.explain(self._interventions, known)
            self._interventions = []
        return self._held_back

    def _load_explainer(self) -> None:
        from robot_io.nodes.console.held_back import HeldBack  # it brings in MuJoCo

        self._explainer = HeldBack(self._station)


def _rounded(values: Any) -> list[float]:
    return np.round(values, 4).tolist()


def _gives_positions(command: JointCommand, device: Device) -> bool:
    if command.mode == "dropped" or command.position is None:
        return False
    return len(command.position) == len(command.name) and set(command.name) == set(device.joints)


def _still_to_come(planned: Trajectory, now: int) -> Message | None:
    elapsed = (now - planned.stamp) / SECOND
    points = [_rounded(point.position) for point in planned.points if point.time >= elapsed]
    return {"names": planned.name, "points": points} if points else None


def _poses(objects: Transforms | None) -> dict[str, list[float]]:
    if objects is None:
        return {}
    return {t.child: _rounded([*t.translation, *t.rotation]) for t in objects.transforms}

"""What the headset is told of each input: its clutch, and when its controller should pulse."""

import math

import numpy as np

from robot_io.geometry.poses import from_rpy
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.ipc.sockets import Message
from robot_io.station.spec.station import Station
from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport import headset_streams, streams
from robot_io.transport.bus import Bus
from robot_io.transport.headset_streams import ClutchState

_HOLDING_FILTERS = ("collision", "workspace", "joint_range", "effort")
_RECENT = SECOND // 5
_REPORT_TIMEOUT = SECOND
_CONTACT_FORCE = 3.0  # N, by which the force rises within `_FORCE_MEMORY`
_FORCE_MEMORY = 0.3  # seconds
_GRIP_GAP = 0.05  # of a gripper's range, between where it is sent and where it is
_GRIP_SPEED = 0.05  # ranges a second, below which its fingers have stopped


class Feedback:
    """Follows one input and the devices that it drives."""

    def __init__(self, name: str, station: Station, bus: Bus) -> None:
        rules = station.teleop.inputs[name]
        headset = station.teleop.headsets[name]
        self._fixed = {
            "name": name,
            "side": headset.side,
            "drives": rules.drives,
            "fingers": bool(headset.fingertips),
            "pedal": headset.pedal,
            "buttons": rules.buttons,
            "facing": from_rpy(rules.rpy).tolist(),
        }
        self._drives = rules.drives
        tools = station.teleop.tools
        self._sensor = next((tools[d].sensor for d in rules.drives if d in tools), "")
        self._grippers = [
            station.devices[d] for d in rules.drives if station.devices[d].kind == "gripper"
        ]
        self._reports = bus.subscriber(headset_streams.clutch(name), depth=1)
        self._safety = bus.subscriber(streams.SAFETY_STATUS)
        self._clutch = ClutchState.SILENT
        self._reported_at = -NEVER
        self._held_back_at = -NEVER
        self._viewed_at = -NEVER
        self._usual_force: Vector | None = None
        self._opening: Vector | None = None
        self._was_gripping = False

    def view(self, devices: Message, now: int) -> Message:
        """`devices` are the readings in the console's state."""
        self._receive(now)
        seconds = (now - self._viewed_at) / SECOND
        self._viewed_at = now
        touches = self._feels_force(devices, seconds)
        is_gripping = any(self._is_gripping(g, devices[g.name], seconds) for g in self._grippers)
        pulse = ""
        if touches or (is_gripping and not self._was_gripping):
            pulse = "contact"
        elif now - self._held_back_at < _RECENT:
            pulse = "held_back"
        self._was_gripping = is_gripping
        is_engaged = self._clutch == ClutchState.ENGAGED
        clutch = self._clutch.name.lower()
        return {**self._fixed, "clutch": clutch, "pulse": pulse if is_engaged else ""}

    def _receive(self, now: int) -> None:
        for report in self._reports.receive():
            self._clutch = ClutchState(report.buttons.index(1))
            self._reported_at = report.stamp
        if now - self._reported_at > _REPORT_TIMEOUT:
            self._clutch = ClutchState.SILENT
        for status in self._safety.receive():
            for item in status.interventions:
                if item.device == self._drives[0] and item.filter in _HOLDING_FILTERS:
                    self._held_back_at = status.stamp

    def _feels_force(self, devices: Message, seconds: float) -> bool:
        """It goes by changes, so that an untared sensor or a payload is no contact."""
        wrench = devices.get(self._sensor, {}).get("wrench")
        if wrench is None:
            return False
        force = np.array(wrench[:3])
        usual = force if self._usual_force is None else self._usual_force
        self._usual_force = force + (usual - force) * math.exp(-seconds / _FORCE_MEMORY)
        return math.dist(force, self._usual_force) > _CONTACT_FORCE

    def _is_gripping(self, gripper: Device, reading: Message, seconds: float) -> bool:
        if "position" not in reading or "sent" not in reading:
            return False
        ranges = np.minimum(np.subtract(gripper.limits.upper, gripper.limits.lower), math.tau)
        before = self._opening
        self._opening = reading["position"] / ranges
        is_still = before is not None and np.abs(self._opening - before).max() < (
            _GRIP_SPEED * seconds
        )
        return bool(is_still and np.abs(reading["sent"] / ranges - self._opening).max() > _GRIP_GAP)

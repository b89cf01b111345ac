"""Finds the links that a safety filter is holding back, for the 3D view."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from robot_io.hal.samples import JointState
from robot_io.hal.status import Intervention
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.scene import body_name
from robot_io.safety.collision_pairs import choose_pairs
from robot_io.safety.kinematics import Kinematics
from robot_io.station.spec.station import KEEP_OUT, Station

_FAR = 0.3  # metres
_JOINT_LIMITS = {"joint_range": "is at the end of its range", "effort": "is at its effort limit"}


class HeldBack:
    """Filters that only smooth a motion act all the time, and are not shown."""

    def __init__(self, station: Station) -> None:
        self._model = station.model()
        self._kinematics = {}
        self._pairs = {}
        for device in station.actuated:
            if station.rules[device.name].steered:
                others = [other for other in station.actuated if other is not device]
                kinematics = Kinematics(self._model, device, others)
                self._kinematics[device.name] = kinematics
                self._pairs[device.name] = choose_pairs(kinematics, station.collisions)

    def explain(
        self, interventions: Sequence[Intervention], states: Mapping[str, JointState]
    ) -> list[Message]:
        """Each has a `link` and a `text`. `states` has every actuated device's joints."""
        found = {}
        for item in interventions:
            if item.filter in _JOINT_LIMITS:
                body = int(self._model.joint(item.joint).bodyid[0])
                found[body] = f"{item.joint} {_JOINT_LIMITS[item.filter]}"
        for device, name in {(item.device, item.filter) for item in interventions}:
            if name == "workspace":
                body = int(self._model.site_bodyid[self._kinematics[device].tool])
                found[body] = f"{device}'s tool is at the edge of its workspace"
            elif name == "collision":
                found |= self._nearest_obstacle(device, states)
        return [{"link": body_name(self._model, body), "text": found[body]} for body in found]

    def _nearest_obstacle(self, device: str, states: Mapping[str, JointState]) -> dict[int, str]:
        """The pair of shapes with the least room left is the one that the filter steers by."""
        model = self._model
        kinematics = self._kinematics[device]
        pairs = self._pairs[device]
        for name, state in states.items():
            kinematics.tell(name, state, 0)
        kinematics.place(states[device].position.tolist())
        distances = [
            mujoco.mj_geomDistance(model, kinematics.data, first, second, _FAR, None)
            for first, second in pairs.geoms.tolist()
        ]
        pair = np.argmin(distances - np.maximum(pairs.margin, 0))
        moved, obstacle = pairs.geoms[pair]
        if (pairs.signs[pair, kinematics.own] > 0).any():
            moved, obstacle = obstacle, moved
        text = f"{self._name(obstacle)} is in the way of {self._name(moved)}"
        return {int(model.geom_bodyid[moved]): text}

    def _name(self, geom: int) -> str:
        name = self._model.geom(geom).name.removeprefix(KEEP_OUT)
        return name or body_name(self._model, self._model.geom_bodyid[geom])

"""Where a named thing is: from its `pose` device, or from the joints that move it."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import suggest
from robot_io.geometry.rotation_forms import from_form
from robot_io.geometry.vector import Vector
from robot_io.hal.device import ACTUATED
from robot_io.policy.binding import Binding
from robot_io.station.model.camera_poses import joints_above
from robot_io.station.spec.station import tool_site


class Untracked(Exception):
    """Nothing measures this object, but the simulator can once it has this `pose` device."""

    def __init__(self, name: str, device: dict[str, Any]) -> None:
        self.name = name
        self.device = device


class Place:
    """A pose device, an actuated device's tool, a sensor's mount, or a link or site."""

    def __init__(self, name: str, binding: Binding, field: str) -> None:
        self._name = name
        device = binding.station.devices.get(name)
        self._measured = device is not None and device.kind == "pose"
        if self._measured:
            binding.observe(name, ("pose",))
            return
        model = binding.needs.model
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        sites = [model.site(index).name for index in range(model.nsite)]
        links = [model.body(index).name for index in range(model.nbody)]
        if device is not None:
            name = tool_site(device) if device.actuated else device.frame
        if not name or name not in (*links, *sites):
            hint = suggest(name, filter(None, [*binding.station.devices, *links, *sites]))
            raise binding.error(field, f'there is no device, link or site "{name}". {hint}')
        is_link = device is None and name in links
        self._view = self._data.body(name) if is_link else self._data.site(name)
        body = model.body(name).id if is_link else model.site(name).bodyid[0]
        moved_by, is_loose = joints_above(model, body)
        self._joints = {}
        for mover in binding.station.actuated:
            if moved_by & set(mover.joints):
                binding.observe(mover.name, ACTUATED)
                self._joints[mover.name] = [model.joint(j).qposadr[0] for j in mover.joints]
                moved_by -= set(mover.joints)
        if device is None and (moved_by or is_loose):
            binding.require_simulator(field, f"nothing measures where {name} is")
            where = {"mount": {"link": name}} if is_link else {"site": name}
            rate = max((d.rate for d in binding.station.actuated), default=100)
            raise Untracked(name, {"kind": "pose", "rate": rate, **where})

    def pose(self, samples: Mapping[str, Any]) -> tuple[Vector, np.ndarray]:
        """Its position and rotation in the world. A floating robot's base is taken as at home."""
        if self._measured:
            sample = samples[self._name]
            return sample.position, from_form(sample.orientation, "quaternion")
        for name, addresses in self._joints.items():
            self._data.qpos[addresses] = samples[name].position
        mujoco.mj_kinematics(self._model, self._data)
        return self._view.xpos.copy(), self._view.xmat.reshape(3, 3).copy()

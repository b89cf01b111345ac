"""Moves a wrench from the frame that its message names to the sensor's own."""

from typing import Any

import numpy as np

from robot_io.hal import Device
from robot_io_drivers.ros2.stamps import Unusable

_UR_TCP = "tool0_controller"
"""It is wherever the pendant says. A robot's prefix may come before it."""


class WrenchFrames:
    """The model's links that are fixed to the sensor's `mount`, and where they are."""

    def __init__(self, model: Any, device: Device, alias: str | None) -> None:
        """`alias` is another name for the mount itself."""
        import mujoco

        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        mount = data.site(device.frame)
        to_mount = mount.xmat.reshape(3, 3).T
        carrier = model.body_weldid[model.site_bodyid[mount.id]]
        self.warning = ""
        self._own = {"", device.frame, alias}
        self._links = {model.body(body).name for body in range(model.nbody)}
        self._fixed = {
            model.body(body).name: (
                to_mount @ data.xmat[body].reshape(3, 3),
                to_mount @ (data.xpos[body] - mount.xpos),
            )
            for body in np.flatnonzero(model.body_weldid == carrier)
        }

    def move(
        self, frame: str, force: np.ndarray, torque: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        frame = frame.removeprefix("/")
        if frame in self._own:
            return force, torque
        if frame in self._fixed:
            rotation, origin = self._fixed[frame]
            force = rotation @ force
            return force, rotation @ torque + np.cross(origin, force)
        advice = f"add `frame_id: {frame[:80]}` to `hardware`"
        if frame in self._links:
            raise Unusable(
                f"is in the frame {frame}, which is not fixed to `mount`. Correct that, or if it "
                f"only misnames `mount`, {advice}"
            )
        if frame.endswith(_UR_TCP):
            raise Unusable(f"is at the pendant's TCP. Make `mount` that frame, and {advice}")
        self.warning = f"its wrench's frame is not in the model. If that is `mount`, {advice}."
        return force, torque

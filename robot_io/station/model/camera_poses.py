"""Where each camera is in the world, given the measured joints."""

from collections.abc import Mapping

import mujoco
import numpy as np

from robot_io.geometry.rotation_forms import to_form
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device

_TO_OPTICAL = np.array([1.0, -1.0, -1.0])  # MuJoCo's camera looks along -z, with y up


class CameraPoses:
    """Poses are of the optical frame: x to the right of the image, y down, and z forward."""

    def __init__(self, model: mujoco.MjModel, devices: Mapping[str, Device]) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        actuated = [device for device in devices.values() if device.actuated]
        owners = {joint: device.name for device in actuated for joint in device.joints}
        self._addresses = {d.name: [model.joint(j).qposadr[0] for j in d.joints] for d in actuated}
        self._cameras: dict[str, int] = {}
        self.movers: dict[str, set[str]] = {}
        """For each camera whose pose the joints determine, the devices that move it."""
        for name, device in devices.items():
            index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, device.frame)
            if device.kind != "camera" or index < 0:
                continue
            joints, on_mocap = joints_above(model, model.cam_bodyid[index])
            is_fixed = model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
            if is_fixed and not on_mocap and joints <= owners.keys():
                self._cameras[name] = index
                self.movers[name] = {owners[joint] for joint in joints}

    def pose(self, camera: str, positions: Mapping[str, Vector]) -> tuple[Vector, Vector] | None:
        """The position and the orientation (xyzw), given each device's joint positions.

        It is None if something that is not measured moves the camera, such as a floating base.
        """
        if camera not in self.movers or not self.movers[camera] <= positions.keys():
            return None
        for device in self.movers[camera]:
            self._data.qpos[self._addresses[device]] = positions[device]
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        view = self._data.camera(self._cameras[camera])
        return view.xpos.copy(), to_form(view.xmat.reshape(3, 3) * _TO_OPTICAL, "quaternion")


def joints_above(model: mujoco.MjModel, body: int) -> tuple[set[str], bool]:
    """The joints between a body and the world, and whether a mocap body carries it."""
    joints = set()
    on_mocap = False
    while body:
        first = model.body_jntadr[body]
        joints |= {model.joint(j).name for j in range(first, first + model.body_jntnum[body])}
        on_mocap |= model.body_mocapid[body] >= 0
        body = model.body_parentid[body]
    return joints, on_mocap

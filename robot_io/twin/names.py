"""What the keys of a motion and of a start stand for in MuJoCo's arrays."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from robot_io.sim2real.twin.replay import followers_of
from robot_io.station.spec.station import tool_site
from robot_io.twin.physics import Physics

FIELDS = (
    "qpos",
    "qvel",
    "qfrc_actuator",
    "xpos",
    "xquat",
    "site_xpos",
    "flexvert_xpos",
    "sensordata",
)
_XYZ = np.arange(3)
_XYZW = np.array([1, 2, 3, 0])
_SENSORS = {
    "force_torque": {"force": "force", "torque": "torque"},
    "imu": {
        "orientation": "framequat",
        "angular_velocity": "gyro",
        "linear_acceleration": "accelerometer",
    },
    "pose": {
        "position": "framepos",
        "orientation": "framequat",
        "linear_velocity": "velocimeter",
        "angular_velocity": "gyro",
    },
}


class Cells(NamedTuple):
    """Some cells of a flattened array of `mujoco.MjData`, perhaps times a matrix."""

    field: str
    indices: np.ndarray
    matrix: np.ndarray | None = None

    def read(self, array: np.ndarray) -> np.ndarray:
        values = array[..., self.indices]
        return values if self.matrix is None else values @ self.matrix


class Names:
    """The keys of one station."""

    def __init__(self, physics: Physics) -> None:
        model = physics.model
        self.starts = _of_state(physics)
        """What can be set: each is in `qpos` or `qvel`."""
        self.readings = self.starts | _of_scene(model) | _of_devices(physics)
        self.bodies = {model.body(i).name: i for i in range(1, model.nbody) if model.body(i).name}
        self.mimics = [
            (model.joint(joint), model.joint(follower), offset, multiplier)
            for joint in physics.joints
            for follower, offset, multiplier in followers_of(model, joint)
        ]


def _of_state(physics: Physics) -> dict[str, Cells]:
    model = physics.model
    cells = {"qpos": Cells("qpos", np.arange(model.nq)), "qvel": Cells("qvel", np.arange(model.nv))}
    for joint in map(model.joint, range(model.njnt)):
        body = model.body(joint.bodyid[0]).name
        if joint.type[0] == mujoco.mjtJoint.mjJNT_FREE and body:
            cells[f"{body}.position"] = Cells("qpos", joint.qposadr + _XYZ)
            cells[f"{body}.orientation"] = Cells("qpos", joint.qposadr + 3 + _XYZW)
            cells[f"{body}.velocity"] = Cells("qvel", joint.dofadr + _XYZ)
            cells[f"{body}.angular_velocity"] = Cells("qvel", joint.dofadr + 3 + _XYZ)
        elif len(joint.qpos0) == 1 and joint.name:
            cells[f"{joint.name}.joint_position"] = Cells("qpos", joint.qposadr.copy())
            cells[f"{joint.name}.joint_velocity"] = Cells("qvel", joint.dofadr.copy())
    for device in physics.devices:
        columns = physics.columns_of(device.name)
        cells[f"{device.name}.position"] = Cells("qpos", physics.qpos[columns])
        cells[f"{device.name}.velocity"] = Cells("qvel", physics.dofs[columns])
    return cells


def _of_scene(model: mujoco.MjModel) -> dict[str, Cells]:
    cells = {}
    for site in map(model.site, range(model.nsite)):
        if site.name:
            cells[f"{site.name}.position"] = Cells("site_xpos", 3 * site.id + _XYZ)
    for body in map(model.body, range(1, model.nbody)):
        if body.name:
            cells[f"{body.name}.position"] = Cells("xpos", 3 * body.id + _XYZ)
            cells[f"{body.name}.orientation"] = Cells("xquat", 4 * body.id + _XYZW)
    for flex in range(model.nflex):
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, flex)
        vertices = model.flex_vertadr[flex] + np.arange(model.flex_vertnum[flex])
        cells[f"{name}.vertices"] = Cells("flexvert_xpos", 3 * vertices[:, None] + _XYZ)
    return cells


def _of_devices(physics: Physics) -> dict[str, Cells]:
    model = physics.model
    cells = {}
    for name, device in physics.station.devices.items():
        if device.actuated:
            columns = physics.columns_of(name)
            tool = model.site(tool_site(device))
            cells[f"{name}.position"] = Cells("qpos", physics.qpos[columns])
            cells[f"{name}.effort"] = Cells("qfrc_actuator", physics.dofs[columns])
            cells[f"{name}.tool_position"] = Cells("site_xpos", 3 * tool.id + _XYZ)
            link = 4 * tool.bodyid + np.arange(4)
            cells[f"{name}.tool_orientation"] = Cells("xquat", link, _turning_by(tool.quat))
        for field, sensor in _SENSORS.get(device.kind, {}).items():
            first = model.sensor(f"{device.frame}/{sensor}").adr[0]
            indices = first + (_XYZW if field == "orientation" else _XYZ)
            # MuJoCo gives what the arm exerts on the tool.
            sign = -np.eye(3) if device.kind == "force_torque" else None
            cells[f"{name}.{field}"] = Cells("sensordata", indices, sign)
    return cells


def _turning_by(quat: Any) -> np.ndarray:
    """The matrix that takes a link's quaternion (wxyz) to that of a frame on it (xyzw)."""
    matrix = np.empty((4, 4))
    for row, unit in zip(matrix, np.eye(4), strict=True):
        mujoco.mju_mulQuat(row, unit, quat)
    return matrix[:, _XYZW]

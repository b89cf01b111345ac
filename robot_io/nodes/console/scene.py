"""Describes a robot's model for the 3D view: its bodies, joints, shapes and sensor mounts.

The page computes the poses from joint positions, so this is sent once, and drawing costs the
robot's computer nothing.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import mujoco
import numpy as np

from robot_io.geometry.quaternions import xyzw
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.meshes import Shape, drawn_geoms, makers_shapes, shape_of
from robot_io.station.spec.station import KEEP_OUT

_BONE_RADIUS = 0.008  # metres, for a link that has no shape
_BONE_COLOUR = (0.62, 0.66, 0.72, 1.0)
_SMALLEST_TABLE = 0.15  # metres from its centre to an edge
_HINGE = mujoco.mjtJoint.mjJNT_HINGE
_SLIDE = mujoco.mjtJoint.mjJNT_SLIDE
_FREE = mujoco.mjtJoint.mjJNT_FREE


def encode_scene(
    model: mujoco.MjModel,
    devices: Mapping[str, Mapping[str, Any]],
    workspaces: Iterable[Sequence[Sequence[float]]] = (),
) -> bytes:
    """The length of a JSON text in 4 bytes, the text, and then the meshes' arrays.

    `devices` are `Device`s as plain data, which is also how a bag has them.
    """
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    joints = [model.joint(name).id for device in devices.values() for name in device["joints"]]
    robot = np.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid[joints]])
    arrays = _Arrays()
    scene = {
        "bodies": [_body(model, data, body, bool(robot[body])) for body in range(model.nbody)],
        "joints": _joints(model, data),
        "mimics": _mimics(model),
        "shapes": [arrays.describe(shape) for shape in _shapes(model, data, robot)],
        "meshes": arrays.meshes,
        "devices": [_device(model, name, device) for name, device in devices.items()],
        "workspaces": list(workspaces),
    }
    text = msgspec.json.encode(scene)
    text += b" " * (-len(text) % 4)  # the arrays must be aligned
    return len(text).to_bytes(4, "little") + text + arrays.data


def body_name(model: mujoco.MjModel, body: int) -> str:
    return model.body(body).name or f"link_{body}"


class _Arrays:
    """Gathers the meshes, each of them once."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.meshes: list[Message] = []
        self._numbers: dict[tuple[int, int], int] = {}

    def describe(self, shape: Shape) -> Message:
        fields = {key: value for key, value in shape._asdict().items() if key != "mesh"}
        if shape.mesh is None:
            return fields
        model, mesh = shape.mesh
        key = id(model), mesh
        if key not in self._numbers:
            self._numbers[key] = len(self.meshes)
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            self.meshes.append(
                {"vertices": self._add(vertices, "<f4"), "faces": self._add(faces, "<u4")}
            )
        return {**fields, "mesh": self._numbers[key]}

    def _add(self, values: np.ndarray, dtype: str) -> tuple[int, int]:
        """Returns its offset in bytes, and its number of values."""
        offset = len(self.data)
        self.data += values.astype(dtype).tobytes()
        return offset, values.size


def _body(model: mujoco.MjModel, data: mujoco.MjData, body: int, is_robot: bool) -> Message:
    is_free = bool(model.body_jntnum[body] and model.jnt_type[model.body_jntadr[body]] == _FREE)
    position = data.xpos[body] if is_free else model.body_pos[body]
    orientation = data.xquat[body] if is_free else model.body_quat[body]
    return {
        "name": body_name(model, body),
        "parent": int(model.body_parentid[body]),
        "root": int(model.body_rootid[body]),
        "position": position.tolist(),
        "orientation": xyzw(orientation).tolist(),
        "free": is_free,
        "robot": is_robot,
    }


def _joints(model: mujoco.MjModel, data: mujoco.MjData) -> list[Message]:
    return [
        {
            "name": model.joint(joint).name,
            "body": int(model.jnt_bodyid[joint]),
            "slides": bool(model.jnt_type[joint] == _SLIDE),
            "axis": model.jnt_axis[joint].tolist(),
            "anchor": model.jnt_pos[joint].tolist(),
            "zero": float(model.qpos0[model.jnt_qposadr[joint]]),
            "home": float(data.qpos[model.jnt_qposadr[joint]]),
        }
        for joint in range(model.njnt)
        if model.jnt_type[joint] in (int(_HINGE), int(_SLIDE))
    ]


def _mimics(model: mujoco.MjModel) -> list[Message]:
    couples = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)
    return [
        {
            "follower": model.joint(model.eq_obj1id[index]).name,
            "leader": model.joint(model.eq_obj2id[index]).name,
            "polynomial": model.eq_data[index, :5].tolist(),
        }
        for index in np.flatnonzero(couples)
    ]


def _shapes(model: mujoco.MjModel, data: mujoco.MjData, robot: np.ndarray) -> list[Shape]:
    makers = makers_shapes(model)
    ground = _ground(model, data, robot)
    shapes = []
    for body in range(model.nbody):
        own = [
            shape_of(model, geom, "ground" if geom == ground else "")
            for geom in drawn_geoms(model, body, bool(robot[body]))
        ]
        if body in makers:
            shapes += makers[body]
        elif robot[body] and not own and model.body_jntnum[body]:
            shapes += _bones(model, body)
        else:
            shapes += own
    for geom in range(model.ngeom):
        if model.geom(geom).name.startswith(KEEP_OUT):
            shapes.append(shape_of(model, geom, "keep_out"))
    return shapes


def _ground(model: mujoco.MjModel, data: mujoco.MjData, robot: np.ndarray) -> int | None:
    """The highest level surface that is fixed and wide: the page draws a grid and shadows on it."""
    tops = {}
    for geom in range(model.ngeom):
        body = model.geom_bodyid[geom]
        is_level = np.allclose(data.geom_xmat[geom], np.eye(3).ravel())
        if robot[body] or model.body_weldid[body] or not is_level or model.geom_group[geom] > 2:
            continue
        size = model.geom_size[geom]
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE:
            tops[geom] = data.geom_xpos[geom, 2]
        elif model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_BOX and min(size[:2]) > _SMALLEST_TABLE:
            tops[geom] = data.geom_xpos[geom, 2] + size[2]
    return max(tops, key=tops.__getitem__, default=None)


def _bones(model: mujoco.MjModel, body: int) -> list[Shape]:
    """A ball at its joint, and a rod to each link that it carries."""
    ball = [2 * _BONE_RADIUS, 0, 0]
    bones = [Shape(body, "sphere", ball, [0, 0, 0], [0, 0, 0, 1], _BONE_COLOUR)]
    for end in model.body_pos[model.body_parentid == body]:
        orientation = np.empty(4)
        mujoco.mju_quatZ2Vec(orientation, end)
        size = [_BONE_RADIUS, math.hypot(*end) / 2, 0]
        middle = (end / 2).tolist()
        bones.append(Shape(body, "capsule", size, middle, xyzw(orientation).tolist(), _BONE_COLOUR))
    return bones


def _device(model: mujoco.MjModel, name: str, device: Mapping[str, Any]) -> Message:
    """`site` is an arm's tool, or where a sensor's samples are taken."""
    fields = {"name": name, "kind": device["kind"], "joints": device["joints"]}
    frame = f"{name}_tool" if device["joints"] else device.get("reported_in") or f"{name}_frame"
    site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, frame)
    if site >= 0:
        fields["site"] = {
            "body": int(model.site_bodyid[site]),
            "position": model.site_pos[site].tolist(),
            "orientation": xyzw(model.site_quat[site]).tolist(),
        }
    if device["kind"] == "camera":
        width, height = device["size"]
        fields["fovy"] = math.radians(model.camera(frame).fovy[0])
        fields["aspect"] = width / height
    return fields

"""The makers' own descriptions of the built-in arms, posed alongside our models.

Each path starts with the name of the public repository that holds it.
"""

import itertools
import math
import re
from dataclasses import dataclass, field
from unittest import mock

import mujoco
import numpy as np
import xacro
from scipy.spatial.transform import Rotation

from robot_io.station.model.robot import load_robot

PACKAGES = {
    "ur_description": "Universal_Robots_ROS2_Description",
    "robotiq_description": "ros2_robotiq_gripper/robotiq_description",
    "franka_description": "franka_description",
    "xarm_description": "xarm_ros/xarm_description",
    "agx_arm_description": ".",
}


@dataclass
class Part:
    """One file of a maker's, and how it fits on our model."""

    path: str
    arguments: dict = field(default_factory=dict)
    root: str = "world"
    """Their body that carries all of the part. Its frame is `mount`'s, moved and then turned."""
    mount: str = "world"
    offset: tuple = (0, 0, 0)
    yaw: float = 0.0
    joints: dict = field(default_factory=dict)
    """Their joint: ours, and the sign and zero that make theirs. Namesakes need no entry."""
    fingers: dict = field(default_factory=dict)
    """A parallel gripper's joints, each closed and open."""
    finger: str = ""
    """A body of theirs whose sideways travel is our gripper joint."""


_XARM = {
    "path": "xarm_ros/xarm_description/urdf/xarm_device.urdf.xacro",
    "fingers": {"drive_joint": (0.85, 0)},
    "finger": "left_finger",
}
_VIPER = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate")
ARMS = {
    "so101": [Part("urdf_so101/so101_new_calib.urdf")],
    "koch": [
        Part(
            "gym-lowcostrobot/gym_lowcostrobot/assets/low_cost_robot_6dof/follower.xml",
            root="base_link",
            offset=(0.012, 0, 0),
            yaw=math.pi,
            joints={
                "joint_1": ("shoulder_pan", -1, 0),
                "joint_2": ("shoulder_lift", -1, -0.485),
                "joint_3": ("elbow_flex", -1, -0.06),
                "joint_4": ("wrist_flex", 1, 0),
                "joint_5": ("wrist_roll", -1, 0),
                "joint_6": ("gripper", -1, 0),
            },
        )
    ],
    "vx300s": [
        Part(
            "gym-aloha/gym_aloha/assets/bimanual_viperx_transfer_cube.xml",
            root="vx300s_left",
            joints={f"vx300s_left/{joint}": (joint, 1, 0) for joint in _VIPER},
            fingers={
                "vx300s_left/left_finger": (0.0224, 0.057),  # they meet at 0.0224
                "vx300s_left/right_finger": (-0.0224, -0.057),
            },
            finger="vx300s_left/left_finger_link",
        )
    ],
    "ur5e": [
        Part(
            "Universal_Robots_ROS2_Description/urdf/ur.urdf.xacro",
            {"name": "ur5e", "ur_type": "ur5e"},
        ),
        Part(
            "ros2_robotiq_gripper/robotiq_description/urdf/robotiq_2f_85_gripper.urdf.xacro",
            mount="gripper_link",
            offset=(0, 0, 0.011),  # the coupling
            yaw=math.pi / 2,
            fingers={"robotiq_85_left_knuckle_joint": (0.8, 0)},
            finger="robotiq_85_left_finger_tip_link",
        ),
    ],
    "fr3": [
        Part(
            "franka_description/robots/fr3/fr3.urdf.xacro",
            fingers={"fr3_finger_joint1": (0, 0.04), "fr3_finger_joint2": (0, 0.04)},
            finger="fr3_leftfinger",
        )
    ],
    "xarm7": [  # the casings before and since model 1305
        Part(arguments={"add_gripper": "true"}, **_XARM),
        Part(arguments={"add_gripper": "true", "robot_sn": "XS130500000000"}, **_XARM),
    ],
    "piper": [
        Part(
            "agx_arm_urdf/piper/urdf/piper_with_gripper_description.xacro",
            fingers={"gripper_joint1": (0, 0.035), "gripper_joint2": (0, -0.035)},
            finger="gripper_link1",
        )
    ],
    "yam": [
        Part(
            "i2rt/i2rt/robot_models/arm/yam/yam.urdf",
            fingers={"joint7": (0, -0.04695), "joint8": (0, -0.04695)},
            finger="tip_left",
        )
    ],
}


class Description:
    """A part, loaded. `surfaces` has points on each of its shapes, about `step` apart."""

    def __init__(self, part, folder, scratch, step):
        self.part = part
        self.model = model = _load(part, folder, scratch)
        self.data = mujoco.MjData(model)
        root = model.body(part.root).id
        geoms = [
            g for g in range(model.ngeom) if root in (0, model.body_rootid[model.geom_bodyid[g]])
        ]
        self.surfaces = {
            geom: _surface(_triangles(model, geom), step)
            for geom in geoms
            if _is_outline(model, geom)
        }

    def namesakes(self, ours):
        """Their joints that turn with one of ours, as in `Part.joints`."""
        mine = {ours.joint(joint).name for joint in range(ours.njnt)}
        theirs = [self.model.joint(joint).name for joint in range(self.model.njnt)]
        return {name: (name, 1, 0) for name in theirs if name in mine} | self.part.joints

    def follow(self, ours, posed, opening):
        """Takes the pose of `posed`. Any parallel gripper, ours too, opens by that share."""
        for name, (joint, sign, zero) in self.namesakes(ours).items():
            self.data.joint(name).qpos = sign * posed.joint(joint).qpos + zero
        mujoco.mj_kinematics(ours, posed)
        self._open(0)
        if self.part.finger:
            closed = self.to_ours(posed, self.data.body(self.part.finger).xpos)
            self._open(opening)
            moved = self.to_ours(posed, self.data.body(self.part.finger).xpos) - closed
            travel = abs(moved @ posed.joint("gripper").xaxis)
            posed.joint("gripper").qpos = posed.joint("gripper_mirror").qpos = travel
            mujoco.mj_kinematics(ours, posed)

    def points(self, posed, geom):
        """In our world."""
        placed = self.data.geom(geom)
        return self.to_ours(posed, self.surfaces[geom] @ placed.xmat.reshape(3, 3).T + placed.xpos)

    def to_ours(self, posed, points):
        root = self.data.body(self.part.root)
        mount = posed.body(self.part.mount)
        points = (points - root.xpos) @ root.xmat.reshape(3, 3)
        points = Rotation.from_euler("z", self.part.yaw).apply(points) + self.part.offset
        return points @ mount.xmat.reshape(3, 3).T + mount.xpos

    def _open(self, opening):
        model = self.model
        data = self.data
        for name, (closed, opened) in self.part.fingers.items():
            data.joint(name).qpos = closed + opening * (opened - closed)
        for mimic in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT):
            offset, multiplier = model.eq_data[mimic, :2]
            leader = data.joint(model.eq_obj2id[mimic]).qpos
            data.joint(model.eq_obj1id[mimic]).qpos = offset + multiplier * leader
        mujoco.mj_kinematics(model, data)


def _load(part, folder, scratch):
    path = folder / part.path
    if path.suffix != ".xacro":
        return load_robot(path).model

    def find(package):
        return str(folder / PACKAGES[package])

    with mock.patch("xacro.substitution_args._eval_find", find):
        text = xacro.process_file(str(path), mappings=dict(part.arguments)).toxml()
    expanded = scratch / "expanded.urdf"
    expanded.write_text(re.sub(r"package://(\w+)", lambda found: find(found[1]), text))
    return load_robot(expanded).model


def _is_outline(model, geom):
    """A link's visual meshes where they can be read, and else its collision shapes."""
    is_visual = (model.geom_contype == 0) | (model.geom_group == 2)
    siblings = model.geom_bodyid == model.geom_bodyid[geom]
    return is_visual[geom] or not is_visual[siblings].any()


def _triangles(model, geom):
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_BOX:
        corners = np.array(list(itertools.product((-1, 1), repeat=3))) * model.geom_size[geom]
        return np.array(list(itertools.combinations(corners, 3)))
    mesh = model.mesh(model.geom_dataid[geom])
    faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
    return model.mesh_vert[mesh.vertadr[0] + faces].astype(float)


def _surface(triangles, step):
    """The corners and a grid on each face, less the points that all but coincide."""
    longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    cuts = np.maximum(np.ceil(longest / step), 1).astype(int)
    points = []
    for n in np.unique(cuts):
        weights = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)]) / n
        points.append(_thinned((weights @ triangles[cuts == n]).reshape(-1, 3), step / 4))
    return _thinned(np.vstack(points), step / 4)


def _thinned(points, step):
    cells = np.round(points / step).astype(np.int64) @ [1 << 40, 1 << 20, 1]
    return points[np.unique(cells, return_index=True)[1]]

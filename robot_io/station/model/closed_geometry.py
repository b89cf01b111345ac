"""Tells from a model's shape at which end of a joint's range its fingers meet."""

import itertools
from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io.hal.device import End

_CLEAR = 0.25
"""The gap must change by this share of the fingertip's travel."""
_TIP = 0.9
"""A hinged finger's tip is what lies beyond this share of its reach from the axis."""
_MOST_VERTICES = 2000
_LATTICE = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=3)))


def closed_by_shape(model: mujoco.MjModel, joint: str, others: Sequence[str] = ()) -> End | None:
    """None if the shape leaves doubt. `others` are the gripper's other joints.

    Fingers close on each other. A lone finger closes on the link that carries it.
    """
    moved = model.joint(joint)
    if not moved.limited[0]:
        return None
    data = mujoco.MjData(model)
    roots = _half_open(model, data, [*others, joint])
    gaps = []
    tips = []
    for position in moved.range:
        _place(model, data, moved.id, position)
        mujoco.mj_kinematics(model, data)
        tips.append(np.array([_tip(model, data, root) for root in roots]))
        gaps.append(_gap(model, data, roots, tips[-1]))
    travel = np.linalg.norm(tips[1] - tips[0], axis=1).max()
    near, far = sorted(gaps)
    if not np.isfinite(far) or far - near <= max(_CLEAR * travel, 1e-4):
        return None
    if len(roots) == 1 and near > far / 2:  # it meets nothing
        return None
    return "lower" if gaps[0] < gaps[1] else "upper"


def fingertips(model: mujoco.MjModel, joints: Sequence[str]) -> np.ndarray:
    """[finger, 3]: in the world, with these joints half open and the others in the model's pose."""
    data = mujoco.MjData(model)
    roots = _half_open(model, data, joints)
    mujoco.mj_kinematics(model, data)
    return np.array([_tip(model, data, root) for root in roots])


def _half_open(model: mujoco.MjModel, data: mujoco.MjData, joints: Sequence[str]) -> list[int]:
    """Sets the joints to the middle of their ranges. Returns the first joint of each finger."""
    moved: set[int] = set()
    for name in joints:
        moved |= _place(model, data, model.joint(name).id, model.joint(name).range.mean())
    return _roots(model, moved)


def _place(model: mujoco.MjModel, data: mujoco.MjData, joint: int, position: float) -> set[int]:
    """Sets a joint, and those that are coupled to it. Returns them all."""
    couplings = [
        (model.eq_obj1id[index], model.eq_obj2id[index], *model.eq_data[index, :2])
        for index in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT)
        if model.eq_obj2id[index] >= 0 and model.eq_data[index, 1]
    ]
    positions = {joint: position}
    for _ in couplings:
        for follower, leader, offset, multiplier in couplings:
            if leader in positions:
                positions.setdefault(follower, offset + multiplier * positions[leader])
            elif follower in positions:
                positions[leader] = (positions[follower] - offset) / multiplier
    data.qpos[model.jnt_qposadr[list(positions)]] = list(positions.values())
    return set(positions)


def _roots(model: mujoco.MjModel, joints: set[int]) -> list[int]:
    """One joint for each finger: those that none of the others carries."""
    carried = set()
    for joint in joints:
        carried.update(subtree(model, model.jnt_bodyid[joint])[1:])
    return sorted(joint for joint in joints if model.jnt_bodyid[joint] not in carried)


def subtree(model: mujoco.MjModel, root: int) -> list[int]:
    """This body, and all that it carries."""
    bodies = [root]
    for body in range(root + 1, model.nbody):  # they are numbered depth first
        if model.body_parentid[body] < root:
            break
        bodies.append(body)
    return bodies


def _tip(model: mujoco.MjModel, data: mujoco.MjData, joint: int) -> np.ndarray:
    bodies = subtree(model, model.jnt_bodyid[joint])
    points = np.vstack([data.xpos[bodies], _surface(model, data, bodies)])
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE:
        reach = np.linalg.norm(np.cross(points - data.xanchor[joint], data.xaxis[joint]), axis=1)
        points = points[reach >= _TIP * reach.max()]
    return points.mean(axis=0)


def _gap(model: mujoco.MjModel, data: mujoco.MjData, roots: list[int], tips: np.ndarray) -> float:
    if len(roots) > 1:
        return float(np.linalg.norm(tips[:, None] - tips, axis=2).max())
    carrier = model.body_weldid[model.body_parentid[model.jnt_bodyid[roots[0]]]]
    palm = [body for body in range(1, model.nbody) if model.body_weldid[body] == carrier]
    distances = np.linalg.norm(_surface(model, data, palm) - tips[0], axis=1)
    return float(distances.min(initial=np.inf))


def _surface(model: mujoco.MjModel, data: mujoco.MjData, bodies: list[int]) -> np.ndarray:
    """Points of these bodies, in the world: a mesh's vertices, or else a bounding box's."""
    clouds = [np.empty((0, 3))]
    for geom in np.flatnonzero(np.isin(model.geom_bodyid, bodies)):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            first = model.mesh_vertadr[mesh]
            count = model.mesh_vertnum[mesh]
            local = model.mesh_vert[first : first + count : count // _MOST_VERTICES + 1]
        else:
            local = model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * _LATTICE
        clouds.append(data.geom_xpos[geom] + local @ data.geom_xmat[geom].reshape(3, 3).T)
    return np.vstack(clouds)

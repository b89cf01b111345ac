"""Poses a robot whose floating base is pinned, where the physics stands still."""

import mujoco
import numpy as np


def pose_pinned(
    model: mujoco.MjModel, data: mujoco.MjData, qpos: np.ndarray, position: np.ndarray
) -> None:
    """Puts joints there, and the base at the height that leaves its lowest point where it was."""
    joint = int(np.flatnonzero(model.jnt_qposadr == qpos[0])[0])
    root = model.body_rootid[model.jnt_bodyid[joint]]
    geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == root)

    def lowest() -> float:
        mujoco.mj_kinematics(model, data)
        up = data.geom_xmat[geoms, 6:]
        centre, half = np.hsplit(model.geom_aabb[geoms], 2)
        reach = (np.abs(up) * half).sum(1)
        is_ball = model.geom_type[geoms] == mujoco.mjtGeom.mjGEOM_SPHERE
        bottoms = (
            data.geom_xpos[geoms, 2] + (up * centre).sum(1) - np.where(is_ball, half[:, 0], reach)
        )
        return float(bottoms.min()) if len(geoms) else 0.0

    before = lowest()
    data.qpos[qpos] = position
    first = model.body_jntadr[root]
    if first >= 0 and model.jnt_type[first] == mujoco.mjtJoint.mjJNT_FREE:
        data.qpos[model.jnt_qposadr[first] + 2] += before - lowest()

"""Sets a model up as a robot is for its first motions: legs hang free, and hands are empty."""

from collections.abc import Iterable, Sequence

import mujoco
import numpy as np

from robot_io.hal import Device

IMMOVABLE = 1e9
"""As a joint's armature."""
_TOLERANCE = 1e-8
_LIFT = 0.3  # metres, as are the next two
_ASIDE = 10.0
_IN_HAND = 0.02


def floating_bases(model: mujoco.MjModel, devices: Iterable[Device]) -> list[int]:
    """The free joints that carry these devices."""
    bodies = [model.joint(j).bodyid[0] for d in devices if d.actuated for j in d.joints]
    roots = model.body_rootid[bodies]
    return [joint for joint in _free_joints(model) if model.jnt_bodyid[joint] in roots]


def hang(model: mujoco.MjModel, devices: Iterable[Device]) -> None:
    """Fixes each floating base, and lifts it clear of the floor if it has legs among `devices`.

    Any other stays where it is, so that its arms are as far from a table as the real ones.
    """
    devices = list(devices)
    lifted = floating_bases(model, [device for device in devices if device.kind == "legs"])
    for joint in floating_bases(model, devices):
        _suspend(model, joint, _LIFT if joint in lifted else 0.0)


def has_ropes(model: mujoco.MjModel, devices: Iterable[Device]) -> bool:
    """Whether the model has a gantry of its own: a tendon from the world to a floating robot."""
    robots = set(model.jnt_bodyid[floating_bases(model, devices)].tolist())
    for first, count in zip(model.tendon_adr, model.tendon_num, strict=True):
        path = slice(first, first + count)
        sites = model.wrap_objid[path][model.wrap_type[path] == mujoco.mjtWrap.mjWRAP_SITE]
        bodies = model.site_bodyid[sites]
        if 0 in model.body_weldid[bodies] and robots & set(model.body_rootid[bodies].tolist()):
            return True
    return False


def held_objects(model: mujoco.MjModel, devices: Iterable[Device]) -> list[int]:
    """The free joints of the loose objects that lie in a hand at the first keyframe."""
    fingers = [model.joint(j).bodyid[0] for d in devices if d.kind == "hand" for j in d.joints]
    if not fingers:
        return []
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    hand = np.flatnonzero(np.isin(model.geom_bodyid, [*fingers, *model.body_parentid[fingers]]))
    held = []
    for joint in _free_joints(model):
        body = model.jnt_bodyid[joint]
        if body in model.body_rootid[fingers]:
            continue
        own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == body)
        gaps = (mujoco.mj_geomDistance(model, data, a, b, 1.0, None) for a in own for b in hand)
        if any(gap < _IN_HAND for gap in gaps):
            held.append(joint)
    return held


def empty_hands(model: mujoco.MjModel, devices: Iterable[Device]) -> None:
    for joint in held_objects(model, devices):
        _suspend(model, joint, _ASIDE)


def make_immovable(model: mujoco.MjModel, dofs: Sequence[int] | np.ndarray) -> None:
    """Then only an effort in proportion to IMMOVABLE moves them."""
    extent = model.stat.extent  # the cameras' clipping planes go by it
    model.dof_armature[dofs] = IMMOVABLE
    mujoco.mj_setConst(model, mujoco.MjData(model))
    model.stat.extent = extent
    # The solver's tolerance is relative to the inertias. It would give up at once, and every
    # joint's dry friction would be wrong.
    model.opt.tolerance = min(model.opt.tolerance, _TOLERANCE / IMMOVABLE)


def _free_joints(model: mujoco.MjModel) -> list[int]:
    return np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).tolist()


def _suspend(model: mujoco.MjModel, joint: int, lift: float) -> None:
    dofs = model.jnt_dofadr[joint] + np.arange(6)
    if model.dof_armature[dofs[0]] < IMMOVABLE:
        model.key_qpos[0, model.jnt_qposadr[joint] + 2] += lift
        make_immovable(model, dofs)

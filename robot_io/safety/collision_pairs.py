"""Chooses the pairs of shapes that a device must keep apart."""

from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.safety.kinematics import Kinematics
from robot_io.station.station import KEEP_OUT, CollisionRules

PRESS_DEPTH = 0.01
"""How far a tool may be commanded into the table. Slowing for it bounds the speed of contact."""
_POSES_TRIED = 24


class Pairs(NamedTuple):
    geoms: np.ndarray
    """[pair, 2]"""
    margin: np.ndarray
    """The distance to keep; negative where contact is allowed."""
    share: np.ndarray
    """This device's part of the avoiding: a half, where another device can close the gap too."""
    signs: np.ndarray
    """[pair, joint]: 1 if the joint carries only the second geom, and -1 if only the first."""


def choose_pairs(kinematics: Kinematics, rules: CollisionRules) -> Pairs:
    model = kinematics.model
    solid = [g for g in range(model.ngeom) if _is_obstacle(kinematics, g)]
    geoms = np.array([(a, b) for a in solid for b in solid if a < b], int).reshape(-1, 2)
    bodies = model.geom_bodyid[geoms]
    signs = kinematics.moves[bodies[:, 1]].astype(float) - kinematics.moves[bodies[:, 0]]
    moved_by = {
        name: (np.abs(signs) @ np.abs(d)).any(axis=1) for name, d in kinematics.drives.items()
    }
    keep = (
        moved_by[kinematics.device.name]
        & ~_adjacent(model, bodies)
        & ~_allowed(model, geoms, rules)
    )

    tools = _tools(kinematics)
    keep &= ~(tools[:, bodies[:, 0]] & tools[:, bodies[:, 1]]).any(axis=0)  # a tool's own fingers
    keep_out = np.array([model.geom(g).name.startswith(KEEP_OUT) for g in range(model.ngeom)], bool)
    robot = np.isin(model.body_rootid, _robot_roots(kinematics))[model.geom_bodyid]
    table = ~robot & ~keep_out
    is_tool = tools.any(axis=0)[model.geom_bodyid]
    touches = (is_tool[geoms] & table[geoms[:, ::-1]]).any(axis=1) & rules.tool_contact
    if kinematics.device.kind != "arm":
        keep &= ~touches  # fingers may close along the table
    own_links = (model.body_rootid[bodies[:, 0]] == model.body_rootid[bodies[:, 1]]) & robot[
        geoms
    ].all(axis=1)
    peers = [moved_by[other.name] for other in kinematics.others if other.kind != "gripper"]
    shared = np.array([np.zeros(len(geoms)), *peers]).sum(axis=0) > 0
    margin = np.where(touches, -PRESS_DEPTH, np.where(own_links & ~shared, 0.5, 1) * rules.margin)
    keep[keep] = (
        ~_always_close(kinematics, geoms[keep], margin[keep])
        | shared[keep]
        | keep_out[geoms[keep]].any(axis=1)
    )
    return Pairs(geoms[keep], margin[keep], np.where(shared, 0.5, 1.0)[keep], signs[keep])


def _robot_roots(kinematics: Kinematics) -> np.ndarray:
    model = kinematics.model
    return model.body_rootid[model.jnt_bodyid[np.concatenate(list(kinematics.ids.values()))]]


def _is_obstacle(kinematics: Kinematics, geom: int) -> bool:
    """Solid, and in a place that is known: not loose, unless it floats along with this device."""
    model = kinematics.model
    solid = model.geom_contype[geom] or model.geom_conaffinity[geom]
    if not (solid or model.geom(geom).name.startswith(KEEP_OUT)):
        return False
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_HFIELD:
        return False  # MuJoCo measures no distance to one
    free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    own_body = model.jnt_bodyid[kinematics.own[0]]
    return np.array_equal(*kinematics.moves[[model.geom_bodyid[geom], own_body]][:, free])


def _adjacent(model: mujoco.MjModel, bodies: np.ndarray) -> np.ndarray:
    """One joint apart, on the same robot."""
    weld = model.body_weldid[bodies]
    parent = model.body_weldid[model.body_parentid[weld]]
    roots = model.body_rootid[bodies]
    return (parent == weld[:, ::-1]).any(axis=1) & (roots[:, 0] == roots[:, 1])


def _allowed(model: mujoco.MjModel, geoms: np.ndarray, rules: CollisionRules) -> np.ndarray:
    """By the station, or by the model's own exclusions."""
    bodies = np.sort(model.geom_bodyid[geoms], axis=1)
    allowed = np.isin((bodies[:, 0] << 16) + bodies[:, 1], model.exclude_signature)
    names = [
        (model.geom(g).name, model.body(model.geom_bodyid[g]).name) for g in range(model.ngeom)
    ]
    for pair in rules.allow:
        first, second = (np.array([name in own for own in names], bool) for name in pair)
        allowed |= (first[geoms] & second[geoms[:, ::-1]]).any(axis=1)
    return allowed


def _tools(kinematics: Kinematics) -> np.ndarray:
    """[device, body]: an arm's tool is all that its last joint carries; a gripper is all tool."""
    return np.array(
        [
            kinematics.moves[:, kinematics.ids[device.name].max()]
            if device.kind == "arm"
            else kinematics.moves @ kinematics.drives[device.name].any(axis=1)
            for device in (kinematics.device, *kinematics.others)
        ]
    )


def _always_close(kinematics: Kinematics, geoms: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Within the margin in every pose tried: built that way, like a shoulder above its table."""
    limits = kinematics.device.limits
    lower, upper = np.clip([limits.lower, limits.upper], -np.pi, np.pi)
    random = np.random.default_rng(0)
    close = np.ones(len(geoms), bool)
    for _ in range(_POSES_TRIED):
        kinematics.place(list(random.uniform(lower, upper, len(lower))))
        for pair in np.flatnonzero(close):
            first, second = geoms[pair]
            distance = mujoco.mj_geomDistance(
                kinematics.model, kinematics.data, first, second, 1.0, None
            )
            close[pair] = distance < margin[pair]
    return close

"""Chooses the pairs of shapes that a device must keep apart."""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.safety.kinematics import Kinematics
from robot_io.station.spec.station import KEEP_OUT, OVERLAP, CollisionRules

_POSES_TRIED = 24


class Pairs(NamedTuple):
    """One row for each pair of geoms."""

    geoms: np.ndarray
    """[pair, 2]"""
    margin: np.ndarray
    """The distance to keep; negative where contact is allowed, as deep as a press may go."""
    share: np.ndarray
    """This device's part of the avoiding: a half, where another device can close the gap too."""
    own_links: np.ndarray
    """Both are parts of this arm."""
    signs: np.ndarray
    """[pair, joint]: 1 if the joint carries only the second geom, and -1 if only the first."""


def choose_pairs(kinematics: Kinematics, rules: CollisionRules) -> Pairs:
    model = kinematics.model
    device = kinematics.device
    solid = [g for g in range(model.ngeom) if _is_obstacle(kinematics, g)]
    geoms = np.array(list(itertools.combinations(solid, 2)), int).reshape(-1, 2)
    bodies = model.geom_bodyid[geoms]
    signs = kinematics.moves[bodies[:, 1]].astype(float) - kinematics.moves[bodies[:, 0]]
    moved_by = {name: np.abs(signs) @ d.any(axis=1) > 0 for name, d in kinematics.drives.items()}
    shared = np.zeros(len(geoms), bool)
    for other in kinematics.others:
        base = model.jnt_bodyid[kinematics.own[0]]
        carries_this = kinematics.moves[base, kinematics.ids[other.name]].all()
        if other.kind != "gripper" and not carries_this:
            shared |= moved_by[other.name]

    tools = _tools(kinematics)
    roots = model.body_rootid[bodies]
    one_tool = tools[:, bodies].all(axis=2).any(axis=0)
    on_robot = np.isin(roots, _robot_roots(kinematics))
    keep_out = np.isin(geoms, [g for g in solid if model.geom(g).name.startswith(KEEP_OUT)])
    on_table = ~on_robot & ~keep_out
    on_tool = tools[:, bodies].any(axis=0)
    may_touch = np.any(on_tool & on_table[:, ::-1], axis=1) & rules.tool_contact
    own_links = (roots[:, 0] == roots[:, 1]) & ~shared
    # A robot's own links pass close by design, and their places are known best.
    margin = np.where(may_touch, -rules.press_depth, np.where(own_links, 0.5, 1) * rules.margin)

    keep = moved_by[device.name] & ~one_tool & ~_adjacent(model, bodies)
    keep &= ~_allowed(model, geoms, rules)
    if device.kind not in ("arm", "gripper"):
        keep &= ~may_touch
    for pair in np.flatnonzero(keep & ~shared):
        keep[pair] = not _built_close(kinematics, geoms[pair], margin[pair], own_links[pair])
    share = np.where(shared, 0.5, 1.0)
    return Pairs(*(column[keep] for column in (geoms, margin, share, own_links, signs)))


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
    exclusions = map(model.exclude, range(model.nexclude))
    excluded = [each.signature[0] for each in exclusions if not each.name.startswith(OVERLAP)]
    allowed = np.isin((bodies[:, 0] << 16) + bodies[:, 1], excluded)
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
            (_arm_tool if device.kind == "arm" else _gripper)(kinematics, device.name)
            for device in (kinematics.device, *kinematics.others)
        ]
    )


def _arm_tool(kinematics: Kinematics, name: str) -> np.ndarray:
    """[body]. A torso or a rail has none: the arm that it carries must still avoid itself."""
    carried = kinematics.moves[:, kinematics.ids[name].max()]
    arms = (d for d in (kinematics.device, *kinematics.others) if d.kind == "arm")
    bodies = kinematics.model.jnt_bodyid
    carries_an_arm = any(
        carried[bodies[kinematics.ids[arm.name].max()]] for arm in arms if arm.name != name
    )
    return carried & (not carries_an_arm)


def _gripper(kinematics: Kinematics, name: str) -> np.ndarray:
    """[body]: its fingers, and the palm with whatever else of their linkage it carries."""
    model = kinematics.model
    moves = kinematics.moves
    fingers = moves @ kinematics.drives[name].any(axis=1)
    mount = model.body_parentid[fingers.argmax()]
    if mount == 0:
        return fingers
    palm = model.body_weldid[mount] or model.body_rootid[mount]
    driven = np.any([drives.any(axis=1) for drives in kinematics.drives.values()], axis=0)
    stays_with_palm = (moves[:, driven] == moves[palm, driven]).all(axis=1)
    return fingers | kinematics.carries[:, palm] & stays_with_palm


def _built_close(kinematics: Kinematics, geoms: np.ndarray, margin: float, own_links: bool) -> bool:
    """Within the margin in every pose tried: links that nest, or a base turning on its table."""
    limits = kinematics.device.limits
    lower, upper = np.clip([limits.lower, limits.upper], -2 * np.pi, 2 * np.pi)
    distances = []
    for pose in np.random.default_rng(0).uniform(lower, upper, (_POSES_TRIED, len(lower))):
        kinematics.place(pose)
        distances.append(mujoco.mj_geomDistance(kinematics.model, kinematics.data, *geoms, 1, None))
        if distances[-1] >= margin:
            return False
    return own_links or max(distances) - min(distances) < 1e-3

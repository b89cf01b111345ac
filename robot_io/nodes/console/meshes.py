"""Chooses the shapes that the 3D view draws for a link: its maker's meshes, if there are any."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.files.yaml_file import read_yaml
from robot_io.geometry.poses import Placement, inverse, product, rotate
from robot_io.geometry.quaternions import xyzw
from robot_io.station.resolve.files import config_folder
from robot_io.station.spec.station import KEEP_OUT

_SAME_PLACE = 0.003  # metres
_SAME_WAY = 0.999  # the cosine between two axes
_DRAWN_GROUPS = 3  # as in MuJoCo's own viewer


class Shape(NamedTuple):
    """A MuJoCo geom, in the frame of its body."""

    body: int
    type: str
    size: Sequence[float]
    position: Sequence[float]
    orientation: Sequence[float]
    colour: Sequence[float]
    role: str = ""
    """`ground`, `keep_out`, or empty."""
    mesh: tuple[mujoco.MjModel, int] | None = None


def drawn_geoms(model: mujoco.MjModel, body: int, is_robot: bool) -> list[int]:
    """A link has shapes to be seen, and coarser ones to collide with. These are the former."""
    geoms = [
        geom
        for geom in np.flatnonzero(model.geom_bodyid == body).tolist()
        if not model.geom(geom).name.startswith(KEEP_OUT)
    ]
    visible = [geom for geom in geoms if model.geom_group[geom] < _DRAWN_GROUPS]
    if not is_robot:
        return visible
    only_seen = [
        geom
        for geom in visible
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH
        and not (model.geom_contype[geom] or model.geom_conaffinity[geom])
    ]
    return only_seen or visible or geoms


def shape_of(model: mujoco.MjModel, geom: int, role: str = "") -> Shape:
    kind = mujoco.mjtGeom(model.geom_type[geom])
    material = model.geom_matid[geom]
    colour = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
    return Shape(
        body=int(model.geom_bodyid[geom]),
        type=kind.name.removeprefix("mjGEOM_").lower(),
        size=model.geom_size[geom].tolist(),
        position=model.geom_pos[geom].tolist(),
        orientation=xyzw(model.geom_quat[geom]).tolist(),
        colour=colour.tolist(),
        role=role,
        mesh=(model, int(model.geom_dataid[geom])) if kind == mujoco.mjtGeom.mjGEOM_MESH else None,
    )


def makers_shapes(model: mujoco.MjModel) -> dict[int, list[Shape]]:
    """By our body. Empty unless config/meshes.yaml names a model that is on this computer."""
    if model.nmesh:
        return {}
    name = model.names.partition(b"\0")[0].decode(errors="replace")
    path = _installed(read_yaml(config_folder() / "meshes.yaml").data.get(name, ""))
    if path is None:
        return {}
    try:
        return fit_shapes(model, mujoco.MjModel.from_xml_path(str(path)))
    except ValueError:  # an incomplete copy; our own shapes will do
        return {}


def fit_shapes(ours: mujoco.MjModel, theirs: mujoco.MjModel) -> dict[int, list[Shape]]:
    """Puts another model's shapes on our bodies, as far out as both have the same joints.

    Joints are the same if their axes coincide while both models are at their zeros.
    """
    our_data = _at_zero(ours)
    their_data = _at_zero(theirs)
    links = {0: 0}
    """Our moving link for each of theirs. The world stands for what does not move."""
    for joint in range(theirs.njnt):
        link = theirs.jnt_bodyid[joint]
        parent = links.get(theirs.body_weldid[theirs.body_parentid[link]])
        for candidate in range(ours.njnt):
            body = ours.jnt_bodyid[candidate]
            if (
                ours.body_weldid[ours.body_parentid[body]] == parent
                and ours.jnt_type[candidate]
                == theirs.jnt_type[joint]
                == mujoco.mjtJoint.mjJNT_HINGE
                and _coincide(our_data, candidate, their_data, joint)
            ):
                links[link] = int(body)
    if len(links) == 1:
        return {}
    base = int(ours.body_rootid[list(links.values())[1]])
    shapes: dict[int, list[Shape]] = {body or base: [] for body in links.values()}
    for their_body in range(1, theirs.nbody):
        if theirs.body_weldid[their_body] not in links:
            continue
        body = links[theirs.body_weldid[their_body]] or base
        frame = Placement(our_data.xpos[body], xyzw(our_data.xquat[body]))
        for geom in drawn_geoms(theirs, their_body, is_robot=True):
            shapes[body].append(_moved(shape_of(theirs, geom), their_data, body, frame))
    return shapes


def _installed(name: str) -> Path | None:
    """It is never downloaded."""
    try:
        import mujoco_menagerie as menagerie
    except ImportError:
        return None
    if name not in menagerie.names():
        return None
    robot = menagerie.get(name)
    cache = menagerie.Cache()
    is_there = (cache.root / name).is_dir() if cache.root else cache.is_cached(robot)
    return Path(robot.xml()) if is_there else None


def _at_zero(model: mujoco.MjModel) -> mujoco.MjData:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data


def _coincide(first: mujoco.MjData, joint: int, second: mujoco.MjData, other: int) -> bool:
    axis = first.xaxis[joint]
    apart = np.linalg.norm(np.cross(second.xanchor[other] - first.xanchor[joint], axis))
    return bool(abs(axis @ second.xaxis[other]) > _SAME_WAY and apart < _SAME_PLACE)


def _moved(shape: Shape, data: mujoco.MjData, body: int, frame: Placement) -> Shape:
    """The shape where `data` has it, in the frame of another model's body."""
    turn = xyzw(data.xquat[shape.body])
    position = data.xpos[shape.body] + rotate(turn, np.array(shape.position))
    back = inverse(frame.orientation)
    return shape._replace(
        body=body,
        position=rotate(back, position - frame.position).tolist(),
        orientation=product(back, product(turn, np.array(shape.orientation))).tolist(),
    )

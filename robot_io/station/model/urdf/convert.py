"""From a URDF's elements to MuJoCo's spec."""

import contextlib
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import mujoco

from robot_io.errors import InputError, suggest
from robot_io.station.model.packages import Packages
from robot_io.station.model.repairs import Repairs
from robot_io.station.model.urdf import joints
from robot_io.station.model.urdf.inertials import mend_inertial
from robot_io.station.model.urdf.numbers import BadValue
from robot_io.station.model.urdf.ros2_control import ControlledJoint, read_ros2_control
from robot_io.station.model.urdf.shapes import Shapes

_COMPILER = {
    "fusestatic": "false",
    "discardvisual": "false",
    "strippath": "false",
    "balanceinertia": "true",
    "boundinertia": "1e-9",
    "meshdir": "",
}
_KNOWN = {
    "link": ("inertial", "visual", "collision", "contact", "self_collision_checking"),
    "joint": (
        *("safety_controller", "mimic", "limit", "origin", "axis", "dynamics"),
        *("parent", "child", "calibration"),
    ),
    "origin": ("xyz", "rpy"),
    "limit": ("lower", "upper", "velocity", "effort"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"),
    "mimic": ("joint", "multiplier", "offset"),
}
"""The elements within a link and a joint, and the attributes of some of those."""
_REPEATABLE = ("visual", "collision")
_MOST_NOTES = 10
_COLLISION_GROUP = 3  # MuJoCo's custom for shapes that are not drawn
_MIMIC_TIME_CONSTANT = 0.005


@dataclass
class Urdf:
    """What a URDF says that MuJoCo's spec has no place for."""

    text: str
    """As other ROS nodes take it: expanded, and otherwise as it was written."""
    limits: list[joints.Limit] = field(default_factory=list)
    controlled: dict[str, ControlledJoint] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    """Notes on what every URDF reader skips."""


def convert(
    robot: ET.Element, text: str, path: Path, packages: Packages, repairs: Repairs
) -> tuple[mujoco.MjSpec, Urdf]:
    """Changes `robot`, which is `text` parsed."""
    urdf = Urdf(text, controlled=read_ros2_control(robot), unread=_drop_unread(robot, path))
    shapes = Shapes(robot, path, packages, repairs)
    # Gazebo's, ros2_control's and the transmissions' blocks are for other programs.
    robot[:] = [child for child in robot if child.tag in ("link", "joint", "mujoco")]
    parents = _read_tree(robot, path)
    moving = {j.get("name", "") for j in robot.findall("joint") if j.get("type") in joints.ONE_AXIS}
    moved_links = set()
    mimics = []
    for joint in robot.findall("joint"):
        with _placing_errors(joint, path):
            joints.mend_joint(joint, repairs)
            if joint.get("type") != "fixed":
                moved_links.add(joints.link_of(joint, "child"))
                urdf.limits += joints.read_limits(joint)
                mimics.append(joints.take_mimic(joint, moving, repairs))
    for link in robot.findall("link"):
        name = link.get("name", "")
        is_carried = not moved_links.isdisjoint(_ancestors(name, parents))
        with _placing_errors(link, path):
            shapes.rewrite(link)
            mend_inertial(link, name in moved_links, is_carried, repairs)
    _child(_child(robot, "mujoco"), "compiler").attrib.update(_COMPILER)
    spec = mujoco.MjSpec.from_string(ET.tostring(robot, encoding="unicode"))
    _fill_meshes(spec, shapes, path)
    for follower, leader, multiplier, offset in filter(None, mimics):
        equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader)
        equality.data[:5] = [offset, multiplier, 0, 0, 0]
        equality.solref[0] = _MIMIC_TIME_CONSTANT
    return spec, urdf


@contextlib.contextmanager
def _placing_errors(part: ET.Element, path: Path) -> Iterator[None]:
    try:
        yield
    except BadValue as error:
        raise InputError(f'{path}: {part.tag} "{part.get("name")}": {error}') from None


def _child(parent: ET.Element, tag: str) -> ET.Element:
    found = parent.find(tag)
    return ET.SubElement(parent, tag) if found is None else found


def _drop_unread(robot: ET.Element, path: Path) -> list[str]:
    """Returns notes on what it drops: a misspelt name, or a second of what comes once."""
    notes: dict[str, str] = {}  # by cause, since a macro repeats its mistake
    for part in (*robot.findall("link"), *robot.findall("joint")):
        place = f'{path.name}: {part.tag} "{part.get("name")}"'
        names = [(child.tag, _KNOWN[part.tag]) for child in part]
        names += [(a, _KNOWN[c.tag]) for c in part if c.tag in _KNOWN for a in c.attrib]
        for name, known in names:
            if name not in known and name not in notes and len(notes) < _MOST_NOTES:
                notes[name] = f'{place}: "{name}" is ignored. {suggest(name, known)}'
        kept = []
        seen = set()
        for child in part:
            if child.tag in seen:
                notes.setdefault(child.tag, f"{place}: only the first <{child.tag}> is read.")
            elif child.tag in _KNOWN[part.tag]:
                kept.append(child)
            if child.tag not in _REPEATABLE:
                seen.add(child.tag)
        part[:] = kept
    return list(notes.values())


def _read_tree(robot: ET.Element, path: Path) -> dict[str, str]:
    """Each link's parent. Refuses links and joints that make no tree."""
    for tag in ("link", "joint"):
        for name, count in Counter(part.get("name", "") for part in robot.findall(tag)).items():
            if not name:
                raise InputError(f"{path}: a <{tag}> has no name.")
            if count > 1:
                raise InputError(f'{path}: {count} {tag}s are named "{name}". Rename all but one.')
    links = [link.get("name", "") for link in robot.findall("link")]
    if not links:
        raise InputError(
            f"{path}: it has no links. If it only defines macros, name the file that calls them."
        )
    parents: dict[str, str] = {}
    for joint in robot.findall("joint"):
        place = f'{path}: joint "{joint.get("name")}"'
        parent = joints.link_of(joint, "parent")
        child = joints.link_of(joint, "child")
        if parent == "world" and parent not in links:  # Gazebo provides it
            robot.insert(0, ET.Element("link", name=parent))
            links.append(parent)
        for role, name in (("parent", parent), ("child", child)):
            if name not in links:
                raise InputError(f'{place} has no {role} link "{name}". {suggest(name, links)}')
        if child in parents or child == parent or child in _ancestors(parent, parents):
            raise InputError(f'{place} closes a loop at "{child}", and a URDF must be a tree.')
        parents[child] = parent
    return parents


def _ancestors(link: str, parents: dict[str, str]) -> Iterator[str]:
    while link in parents:
        link = parents[link]
        yield link


def _fill_meshes(spec: mujoco.MjSpec, shapes: Shapes, path: Path) -> None:
    """Their names start with the file's, so that a scene's differ from the robot's."""
    for mesh in spec.meshes:
        triangles = shapes.meshes[mesh.name]
        if mesh.name not in shapes.solids:
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # it may have no volume
        mesh.name = f"{path.name}/{mesh.name}"
        mesh.file = ""
        mesh.uservert = triangles.vertices.ravel().tolist()
        mesh.userface = triangles.faces.ravel().tolist()
    for body in spec.bodies:
        is_drawn = any(not geom.contype for geom in body.geoms)
        for geom in body.geoms:
            if geom.meshname:
                geom.meshname = f"{path.name}/{geom.meshname}"
            if geom.contype and is_drawn:
                geom.group = _COLLISION_GROUP

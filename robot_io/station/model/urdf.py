"""Makes a URDF, as people have it, loadable by MuJoCo, and reads the limits that MuJoCo ignores."""

import math
import os
import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

from robot_io.errors import InputError, suggest

_MESH_TYPES = (".stl", ".obj")
_COMPILER = {
    "fusestatic": "false",
    "discardvisual": "false",
    "strippath": "false",
    "balanceinertia": "true",
    "boundinertia": "1e-9",
    "meshdir": "",
}
_ONCE = ("safety_controller", "mimic")  # MuJoCo refuses a second of the others
_KNOWN = {
    "link": ("inertial", "visual", "collision", "contact", "self_collision_checking"),
    "joint": (*_ONCE, "limit", "origin", "axis", "dynamics", "parent", "child", "calibration"),
    "origin": ("xyz", "rpy"),
    "limit": ("lower", "upper", "velocity", "effort"),
    "safety_controller": ("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"),
    "mimic": ("joint", "multiplier", "offset"),
}
"""The elements within a link and a joint, and the attributes of some of those."""
_MOST_NOTES = 10
_PLACEHOLDER_INERTIAL = (
    '<inertial><mass value="0.1"/>'
    '<inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>'
)


@dataclass
class Urdf:
    text: str = ""
    limits: list[tuple[str, str, float, str]] = field(default_factory=list)
    """Joint, limit, value, and the tag that gave it."""
    mimics: list[tuple[str, str, float, float]] = field(default_factory=list)
    """Follower, leader, multiplier, offset."""
    notes: list[str] = field(default_factory=list)


def package_path(address: str, near: Path) -> Path | None:
    """Where `package://NAME/REST` is: installed, or in a source tree around `near`."""
    package, _, rest = address.removeprefix("package://").partition("/")
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    folders = [Path(prefix, "share", package) for prefix in prefixes]
    folders += [folder / package for folder in near.parents] + list(near.parents)[:3]
    return next((folder / rest for folder in folders if (folder / rest).is_file()), None)


def expand_xacro(path: Path) -> str:
    try:
        import xacro
    except ImportError:
        raise InputError(f"{path}: reading this needs xacro. Run: pip install xacro") from None
    try:
        return xacro.process_file(str(path)).toxml()
    except Exception as error:  # the file's own expressions can raise anything
        raise InputError(f"{path}: xacro failed: {error}") from None


def prepare(robot: ET.Element, path: Path) -> Urdf:
    urdf = Urdf()
    unread = _unread(robot, path)
    missing = _resolve_meshes(robot, path)
    if missing:
        urdf.notes.append(
            f"{path.name}: {len(missing)} collision meshes are missing or not STL or OBJ, such as "
            f"{missing[0]}. Those links have no shape, and no collision avoidance."
        )
    links = {link.get("name", ""): link for link in robot.findall("link")}
    weightless = []
    for joint in robot.findall("joint"):
        child = joint.find("child")
        name = "" if child is None else child.get("link", "")
        if name not in links:
            problem = f'joint "{joint.get("name")}" has no child link "{name}"'
            raise InputError(f"{path}: {problem}. {suggest(name, links)}")
        if joint.get("type") != "fixed":
            _read_limits(joint, urdf, path)
            if _give_mass(links[name], path):
                weightless.append(name)
    if weightless:
        urdf.notes.append(f"{path.name}: {len(weightless)} links have no mass; each gets 0.1 kg.")
    urdf.notes += unread
    extension = robot.find("mujoco")
    extension = ET.SubElement(robot, "mujoco") if extension is None else extension
    compiler = extension.find("compiler")
    (ET.SubElement(extension, "compiler") if compiler is None else compiler).attrib |= _COMPILER
    urdf.text = ET.tostring(robot, encoding="unicode")
    return urdf


def _unread(robot: ET.Element, path: Path) -> list[str]:
    """Notes on what every URDF reader skips: a misspelt name, or a second of what comes once."""
    notes: dict[str, str] = {}  # by cause, since a macro repeats its mistake
    for part in (*robot.findall("link"), *robot.findall("joint")):
        place = f'{path.name}: {part.tag} "{part.get("name")}"'
        tags = [child.tag for child in part]
        for tag in _ONCE:
            if tags.count(tag) > 1:
                notes.setdefault(tag, f"{place}: only the first <{tag}> is read.")
        names = [(tag, _KNOWN[part.tag]) for tag in tags]
        names += [(a, _KNOWN[c.tag]) for c in part if c.tag in _KNOWN for a in c.attrib]
        for name, known in names:
            if name not in known and name not in notes and len(notes) < _MOST_NOTES:
                notes[name] = f'{place}: "{name}" is ignored. {suggest(name, known)}'
    return list(notes.values())


def _resolve_meshes(robot: ET.Element, path: Path) -> list[str]:
    """Makes mesh paths absolute and drops unusable ones; returns the collision meshes dropped."""
    compiler = robot.find("mujoco/compiler")
    folder = path.parent / ("" if compiler is None else compiler.get("meshdir", ""))
    missing = []
    for link in robot.findall("link"):
        for shape in [*link.findall("visual"), *link.findall("collision")]:
            shape.attrib.pop("name", None)  # URDF allows repeats, and MuJoCo does not
            mesh = shape.find("geometry/mesh")
            if mesh is None:
                continue
            name = mesh.get("filename", "").replace("\\", "/")
            if name.startswith("package://"):
                found = package_path(name, path)
            else:
                found = folder / re.sub("^file://", "", name)
            if found and found.is_file() and found.suffix.lower() in _MESH_TYPES:
                mesh.set("filename", str(found))
            else:
                link.remove(shape)
                missing += [name] * (shape.tag == "collision")
    return missing


def _give_mass(link: ET.Element, path: Path) -> bool:
    mass = link.find("inertial/mass")
    if mass is not None and _number(mass, "value", 0.0, path) > 0:
        return False
    for inertial in link.findall("inertial"):
        link.remove(inertial)
    if link.find("collision") is not None:
        return False  # MuJoCo infers it from the shape
    link.append(ET.fromstring(_PLACEHOLDER_INERTIAL))
    return True


def _read_limits(joint: ET.Element, urdf: Urdf, path: Path) -> None:
    name = joint.get("name", "")
    limit, soft, mimic = (joint.find(tag) for tag in ("limit", "safety_controller", "mimic"))
    if limit is not None:
        for key in ("velocity", "effort"):
            value = _number(limit, key, 0.0, path)
            if value > 0:  # exporters write zero for "not known"
                urdf.limits.append((name, key, value, "limit"))
    if joint.get("type") == "continuous":
        urdf.limits.append((name, "lower", -math.inf, "continuous joint"))
        urdf.limits.append((name, "upper", math.inf, "continuous joint"))
        if limit is not None:
            limit.attrib.pop("lower", None)
            limit.attrib.pop("upper", None)
    elif soft is not None:
        lower = _number(soft, "soft_lower_limit", -math.inf, path)
        upper = _number(soft, "soft_upper_limit", math.inf, path)
        for key, value in (("lower", lower), ("upper", upper)):
            if math.isfinite(value) and (lower, upper) != (0, 0):
                urdf.limits.append((name, key, value, "safety_controller"))
    if mimic is not None:
        factor = _number(mimic, "multiplier", 1, path)
        offset = _number(mimic, "offset", 0, path)
        urdf.mimics.append((name, mimic.get("joint", ""), factor, offset))
        joint.remove(mimic)


def _number(element: ET.Element, attribute: str, default: float, path: Path) -> float:
    text = element.get(attribute)
    try:
        value = default if text is None else float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f'{path}: <{element.tag} {attribute}="{text}">: this must be a number.')
    return value

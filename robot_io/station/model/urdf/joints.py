"""Checks a URDF's joints, and reads their limits and mimics."""

import math
import xml.etree.ElementTree as ET

from robot_io.errors import suggest
from robot_io.station.model.couplings import Coupling
from robot_io.station.model.repairs import Repairs
from robot_io.station.model.urdf.numbers import BadValue, number, numbers, tidy_origin, written

ONE_AXIS = ("revolute", "continuous", "prismatic")
_TYPES = (*ONE_AXIS, "fixed", "floating", "planar", "spherical")
_NO_RANGE = "these joints have an empty range, which counts as not known: {names}."
_NO_LEADER = "these joints mimic one that is missing or fixed, and so move by themselves: {names}."
_PINNED = "these floating joints are held fixed; `base: {{floating: true}}` frees a robot: {names}."

Limit = tuple[str, str, float, str]
"""Joint, limit, value, and the tag that gave it."""


def link_of(joint: ET.Element, role: str) -> str:
    """`role` is parent or child."""
    element = joint.find(role)
    return "" if element is None else element.get("link", "")


def mend_joint(joint: ET.Element, repairs: Repairs) -> None:
    name = joint.get("name", "")
    kind = joint.get("type", "")
    if kind not in _TYPES:
        raise BadValue(f'"{kind}" is no type of joint. {suggest(kind, _TYPES)}')
    if kind == "floating" and link_of(joint, "parent") != "world":
        repairs.add(_PINNED, name)
        kind = "fixed"
        joint.set("type", kind)
    tidy_origin(joint)
    if kind == "fixed":  # exporters write axes and limits of zero on these
        joint[:] = [child for child in joint if child.tag in ("parent", "child", "origin")]
    if kind not in ONE_AXIS:
        return
    axis = numbers(joint.find("axis"), "xyz", [1.0, 0.0, 0.0])
    if not any(axis):
        raise BadValue("its axis is zero. Give it a direction, or make the joint fixed.")
    joint[:] = [child for child in joint if child.tag != "axis"]
    ET.SubElement(joint, "axis", xyz=written(axis))
    limit = joint.find("limit")
    if limit is not None:
        _mend_limit(limit, name, kind, repairs)


def _mend_limit(limit: ET.Element, joint: str, kind: str, repairs: Repairs) -> None:
    has_range = kind != "continuous" and ("lower" in limit.attrib or "upper" in limit.attrib)
    lower = number(limit, "lower", 0.0)
    upper = number(limit, "upper", 0.0)
    rates = {key: number(limit, key, 0.0) for key in ("velocity", "effort")}
    # Exporters write zero or -1 for "not known".
    limit.attrib = {key: repr(value) for key, value in rates.items() if 0 < value < math.inf}
    if not has_range:
        return
    if lower >= upper:
        repairs.add(_NO_RANGE, f"{joint} ({lower:g} to {upper:g})")
    else:
        limit.attrib.update(lower=repr(lower), upper=repr(upper))


def read_limits(joint: ET.Element) -> list[Limit]:
    """Those that MuJoCo does not read."""
    name = joint.get("name", "")
    limits = []
    for key in ("velocity", "effort"):
        value = number(joint.find("limit"), key, 0.0)
        if value:
            limits.append((name, key, value, "limit"))
    if joint.get("type") == "continuous":
        limits.append((name, "lower", -math.inf, "continuous joint"))
        limits.append((name, "upper", math.inf, "continuous joint"))
        return limits
    soft = joint.find("safety_controller")
    lower = number(soft, "soft_lower_limit", -math.inf)
    upper = number(soft, "soft_upper_limit", math.inf)
    for key, value in (("lower", lower), ("upper", upper)):
        if math.isfinite(value) and (lower, upper) != (0, 0):
            limits.append((name, key, value, "safety_controller"))
    return limits


def take_mimic(joint: ET.Element, moving: set[str], repairs: Repairs) -> Coupling | None:
    """Removes it from the joint. `moving` are the joints that have one axis."""
    mimic = joint.find("mimic")
    if mimic is None:
        return None
    joint.remove(mimic)
    name = joint.get("name", "")
    leader = mimic.get("joint", "")
    if leader == name or leader not in moving:
        repairs.add(_NO_LEADER, name)
        return None
    return Coupling(name, leader, number(mimic, "multiplier", 1.0), number(mimic, "offset", 0.0))

"""Finds the fingertips of a hand in its model."""

import re
from collections.abc import Mapping

import mujoco
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.station.spec.teleop import Fingertip

_NAMES = {
    "thumb": r"thumb|(?<![a-z])th",
    "index": r"index|(?<![a-z])[if]f",
    "middle": r"middle|(?<![a-z])mf",
    "ring": r"(?<![a-z])(ring|rf)",
    "little": r"little|pinky|(?<![a-z])lf",
}


def find_fingertips(
    model: mujoco.MjModel, hand: Device, given: Mapping[str, str]
) -> dict[str, Fingertip]:
    """`given` has sites or links by finger. With none given, the model's names decide."""
    links = _moved_links(model, hand)
    sites = [site for site in range(model.nsite) if model.site_bodyid[site] in links]
    places = {model.body(link).name: _end_of(model, link) for link in links}
    for site in sites:
        offset = tuple(model.site_pos[site].tolist())
        places[model.site(site).name] = Fingertip(int(model.site_bodyid[site]), offset)
    for name in given.values():
        if name not in places:
            raise InputError(f'{hand.name} moves no site or link "{name}". {suggest(name, places)}')
    marked = [model.site(site).name for site in sites if "tip" in model.site(site).name.lower()]
    ends = [model.body(link).name for link in links if link not in model.body_parentid]
    ends.sort(key=lambda name: "tip" not in name.lower())
    names = given or _by_finger([*marked, *ends])
    if "thumb" not in names or len(names) < 3:
        raise InputError(
            f"{hand.name} needs the tips of a thumb and two more fingers, and has "
            f"{', '.join(names) or 'none'}. Name their sites or links in the `hardware` of a webxr "
            "input, as `fingertips: {thumb: NAME, index: NAME, middle: NAME}`."
        )
    return {finger: places[names[finger]] for finger in _NAMES if finger in names}


def _by_finger(names: list[str]) -> dict[str, str]:
    """The first name that fits each finger."""
    found: dict[str, str] = {}
    for name in names:
        for finger, pattern in _NAMES.items():
            if re.search(pattern, name.lower()):
                found.setdefault(finger, name)
                break
    return found


def _moved_links(model: mujoco.MjModel, hand: Device) -> list[int]:
    links = {int(model.joint(joint).bodyid[0]) for joint in hand.joints}
    for link in range(1, model.nbody):
        if model.body_parentid[link] in links:
            links.add(link)
    return sorted(links)


def _end_of(model: mujoco.MjModel, link: int) -> Fingertip:
    """The far end of its shapes. A link that has none only marks a point."""
    geoms = np.flatnonzero(model.geom_bodyid == link).tolist()
    ends = [_far_end(model, geom) for geom in geoms]
    farthest = max(ends, key=lambda end: float(end @ end), default=np.zeros(3))
    return Fingertip(link, tuple(farthest.tolist()))


def _far_end(model: mujoco.MjModel, geom: int) -> Vector:
    """The middle of the face of its bounding box that is farthest from the link's origin."""
    axes = np.empty(9)
    mujoco.mju_quat2Mat(axes, model.geom_quat[geom])
    centre, half = model.geom_aabb[geom].reshape(2, 3)
    faces = centre + np.vstack([np.diag(half), -np.diag(half)])
    points = model.geom_pos[geom] + faces @ axes.reshape(3, 3).T
    return points[np.argmax(np.linalg.norm(points, axis=1))]

"""Guesses an arm's tool frame."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.station.draft.devices import Group
from robot_io.station.draft.tree import JointTree, words
from robot_io.station.model.closed_geometry import fingertips

_GRASP_POINTS = ("tcp", "grasp", "pinch", "gripperframe", "gripper frame", "ee gripper")
_FLANGES = ("tool 0", "end effector", "endeffector", "eef", "ee", "attachment", "tool", "flange")


class ToolGuess(NamedTuple):
    """The `tool` key, and how it was chosen."""

    keys: dict[str, Any]
    reason: str


def guess_tool(tree: JointTree, arm: Group, gripper: Group | None) -> ToolGuess | None:
    """None if the link that would carry it has no name."""
    model = tree.model
    last = tree.body_of(arm.joints[-1])
    rigid = [b for b in np.flatnonzero(model.body_weldid == last).tolist() if model.body(b).name]
    if not rigid:
        return None
    grasp = _by_name(tree, rigid, _GRASP_POINTS)
    if grasp:
        return grasp
    flange = _by_name(tree, rigid, _FLANGES)
    link = flange.keys["link"] if flange else model.body(rigid[0]).name
    if gripper:
        middle = fingertips(model, gripper.joints).mean(axis=0)
        body = tree.data.body(link)
        xyz = body.xmat.reshape(3, 3).T @ (middle - body.xpos)
        keys = {**(flange.keys if flange else {}), "link": link, "xyz": _rounded(xyz)}
        return ToolGuess(keys, "between the fingertips")
    return flange or ToolGuess({"link": link}, "the last joint's link")


def _by_name(tree: JointTree, bodies: list[int], names: tuple[str, ...]) -> ToolGuess | None:
    model = tree.model
    sites = [model.site(s) for s in np.flatnonzero(np.isin(model.site_bodyid, bodies))]
    for name in names:
        for site in sites:
            if f" {name} " in f" {' '.join(words(site.name))} ":
                w, x, y, z = site.quat
                keys = {
                    "link": model.body(site.bodyid[0]).name,
                    "xyz": _rounded(site.pos),
                    "rpy": _rounded(Rotation.from_quat([x, y, z, w]).as_euler("xyz")),
                }
                return ToolGuess(keys, f"the site {site.name}")
        for body in map(model.body, reversed(bodies)):
            if f" {name} " in f" {' '.join(words(body.name))} ":
                return ToolGuess({"link": body.name}, "by its name")
    return None


def _rounded(values: np.ndarray) -> list[float]:
    return (values.round(4) + 0.0).tolist()  # adding zero turns -0.0 into 0.0

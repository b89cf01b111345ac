"""Chooses limits that are gentle enough for a first run."""

import math
from typing import Any

from robot_io.station.draft.devices import Group
from robot_io.station.draft.tree import JointTree
from robot_io.station.model.gravity import static_loads
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.servos import own_gains

_VELOCITY = {"hinge": 1.0, "slide": 0.2}
_ACCELERATION = {"hinge": 4.0, "slide": 1.0}
_LEAST_SHARE = 0.05
"""Of that acceleration, for the weakest joint."""


def guess_limits(tree: JointTree, group: Group, limits: LimitTable) -> dict[str, Any]:
    """Only those that are tighter than the model's. It tightens the ranges in `limits` too."""
    keys: dict[str, Any] = {"position": _controlled_ranges(tree, group, limits)}
    if group.kind in ("arm", "gripper"):  # the others are not smoothed
        keys["velocity"] = _velocities(tree, group, limits)
    if group.kind == "arm":
        keys["acceleration"] = _accelerations(tree, group, limits)
    for name in ("velocity", "acceleration"):
        values = keys.get(name, {})
        if len(values) == len(group.joints) and len(set(values.values())) == 1:
            keys[name] = values[group.joints[0]]
    return {name: values for name, values in keys.items() if values}


def guess_sag(tree: JointTree, group: Group, limits: LimitTable) -> float:
    """The most that its weight bends the model's own position actuators. A slide counts tenfold."""
    if tree.robot.floats(group.joints[0]):
        return 0.0
    sags = [0.0]
    loads = static_loads(tree.robot, group.joints, limits)
    for joint, load in zip(group.joints, loads, strict=True):
        stiffness = own_gains(tree.robot, joint)[0]
        if stiffness > 0:
            sags.append(load / stiffness * (10 if tree.slides(joint) else 1))
    return max(sags)


def _controlled_ranges(tree: JointTree, group: Group, limits: LimitTable) -> dict[str, list[float]]:
    controlled = tree.robot.from_urdf.controlled if tree.robot.from_urdf else {}
    ranges = {}
    for joint in group.joints:
        bounds = limits.of([joint])
        if joint in controlled and controlled[joint].narrows(bounds.lower[0], bounds.upper[0]):
            limits.tighten(joint, "lower", controlled[joint].lower, "ros2_control")
            limits.tighten(joint, "upper", controlled[joint].upper, "ros2_control")
            bounds = limits.of([joint])
            ranges[joint] = [round(bounds.lower[0], 6), round(bounds.upper[0], 6)]
    return ranges


def _velocities(tree: JointTree, group: Group, limits: LimitTable) -> dict[str, float]:
    velocities = {}
    for joint, modelled in zip(group.joints, limits.of(group.joints).velocity, strict=True):
        gentle = _VELOCITY["slide" if tree.slides(joint) else "hinge"]
        if gentle < modelled:
            velocities[joint] = gentle
    return velocities


def _accelerations(tree: JointTree, group: Group, limits: LimitTable) -> dict[str, float]:
    """At most half of what the effort that its weight leaves can give each joint."""
    efforts = limits.of(group.joints).effort
    loads = static_loads(tree.robot, group.joints, limits)
    accelerations = {}
    for joint, effort, load in zip(group.joints, efforts, loads, strict=True):
        gentle = _ACCELERATION["slide" if tree.slides(joint) else "hinge"]
        inertia = float(tree.model.dof_M0[tree.model.joint(joint).dofadr[0]])
        spare = effort - load if effort > load else load  # the simulator strengthens such a joint
        able = spare / inertia / 2 if math.isfinite(effort) else math.inf
        accelerations[joint] = float(f"{min(gentle, max(able, _LEAST_SHARE * gentle)):.2g}")
    return accelerations

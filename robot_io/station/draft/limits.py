"""Chooses limits that are gentle enough for a first run."""

import math
from typing import Any

from robot_io.station.draft.devices import Group
from robot_io.station.draft.tree import JointTree
from robot_io.station.model.gravity import greatest_loads
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.servos import own_gains

_VELOCITY = {"hinge": 1.0, "slide": 0.2}
_ACCELERATION = {"hinge": 4.0, "slide": 1.0}
_LEAST_SHARE = 0.2
"""Of those, for the weakest joint."""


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
    loads = greatest_loads(tree.robot, group.joints, limits)
    for joint, load in zip(group.joints, loads.effort.tolist(), strict=True):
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
    damping = [float(tree.model.joint(joint).damping[0]) for joint in group.joints]
    gentle = _within_effort(tree, group, limits, _VELOCITY, damping)
    modelled = dict(zip(group.joints, limits.of(group.joints).velocity, strict=True))
    return {joint: value for joint, value in gentle.items() if value < modelled[joint]}


def _accelerations(tree: JointTree, group: Group, limits: LimitTable) -> dict[str, float]:
    inertias = greatest_loads(tree.robot, group.joints, limits).inertia.tolist()
    return _within_effort(tree, group, limits, _ACCELERATION, inertias)


def _within_effort(
    tree: JointTree, group: Group, limits: LimitTable, usual: dict[str, float], costs: list[float]
) -> dict[str, float]:
    """The usual rate, or less where that takes over half the effort that a joint's weight leaves.

    `costs` are each joint's effort for one unit of the rate.
    """
    loads = greatest_loads(tree.robot, group.joints, limits)
    spares = (loads.strength(limits.of(group.joints).effort) - loads.effort).tolist()
    rates = {}
    for joint, spare, cost in zip(group.joints, spares, costs, strict=True):
        rate = usual["slide" if tree.slides(joint) else "hinge"]
        able = spare / cost / 2 if cost else math.inf
        rates[joint] = float(f"{min(rate, max(able, _LEAST_SHARE * rate)):.2g}")
    return rates

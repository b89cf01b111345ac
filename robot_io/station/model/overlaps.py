"""Finds the links whose shapes touch in a pose."""

from collections.abc import Mapping

import mujoco

from robot_io.station.model.robot import RobotModel

_PRESSED = 1e-3
"""Metres by which closed fingers may overlap, and still count as only touching."""

Pair = tuple[int, int]
"""Two bodies, the lower number first."""


def contacts(model: mujoco.MjModel, data: mujoco.MjData) -> dict[Pair, float]:
    """The least distance of each pair of bodies that is in contact at `data.qpos`."""
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    found: dict[Pair, float] = {}
    for geoms, distance in zip(data.contact.geom, data.contact.dist.tolist(), strict=True):
        if min(geoms) >= 0:  # else it is a flex's
            first, second = sorted(model.geom_bodyid[geoms].tolist())
            found[first, second] = min(distance, found.get((first, second), distance))
    return found


def is_one_joint_apart(model: mujoco.MjModel, pair: Pair) -> bool:
    first, second = model.body_weldid[list(pair)]
    parents = model.body_weldid[model.body_parentid[[first, second]]]
    return bool(parents[0] == second or parents[1] == first)


def is_within_robot(robot: RobotModel, pair: Pair) -> bool:
    """An MJCF may hold a floor and objects too."""
    first, second = robot.model.body_rootid[list(pair)]
    return bool(robot.from_urdf or first == second)


def overlapping_links(robot: RobotModel, pose: Mapping[str, float]) -> list[tuple[str, str]]:
    """The robot's own links that lie inside each other, by name.

    MuJoCo collides convex hulls, so links that nest in the real robot often do.
    """
    model = robot.model
    data = mujoco.MjData(model)
    robot.place(data, pose)
    overlapping = []
    for pair, distance in contacts(model, data).items():
        first, second = (model.body(body).name for body in pair)
        is_left_out = robot.from_urdf and is_one_joint_apart(model, pair)
        is_inside = distance < (0 if _carries(model, *pair) else -_PRESSED)
        if first and second and is_inside and is_within_robot(robot, pair) and not is_left_out:
            overlapping.append((first, second))
    return overlapping


def _carries(model: mujoco.MjModel, first: int, second: int) -> bool:
    """Whether one is on the way from the base to the other."""
    welds = sorted(model.body_weldid[[first, second]].tolist())
    body = welds[1]
    while body > welds[0]:
        body = model.body_weldid[model.body_parentid[body]]
    return bool(body == welds[0])

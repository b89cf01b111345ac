"""Finds the links whose shapes touch in a pose."""

import itertools
from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from robot_io.station.model.limits import LimitTable
from robot_io.station.model.robot import RobotModel

_PRESSED = 1e-3
"""Metres by which closed fingers may overlap, and still count as only touching."""
_NEAR = 0.015  # metres
_POSES = 40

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


def joints_apart(model: mujoco.MjModel, pair: Pair) -> int:
    """On the way from one body to the other. Several joints of one body count as one."""
    first, second = (_moving_carriers(model, body) for body in pair)
    return len(first ^ second)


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
        is_left_out = robot.from_urdf and joints_apart(model, pair) <= 1
        is_inside = distance < (0 if _carries(model, *pair) else -_PRESSED)
        if first and second and is_inside and is_within_robot(robot, pair) and not is_left_out:
            overlapping.append((first, second))
    return overlapping


def nesting_links(
    robot: RobotModel,
    pairs: Sequence[tuple[str, str]],
    rests: Sequence[Mapping[str, float]],
    limits: LimitTable,
) -> list[tuple[str, str]]:
    """Those of these pairs of links that are built close: near at rest, or in most poses.

    The others, such as a tool and its table, only meet when the robot is sent there.
    """
    model = robot.model
    data = mujoco.MjData(model)

    def near_in(pose: Mapping[str, float]) -> list[bool]:
        robot.place(data, pose)
        mujoco.mj_kinematics(model, data)
        return [_are_near(model, data, pair) for pair in pairs]

    at_rest = np.any([near_in(pose) for pose in rests], axis=0)
    poses = limits.random_poses(robot.actuated_joints(), _POSES)
    shares = np.mean([near_in(pose) for pose in poses], axis=0)
    are_built_close = (shares > 0.6) | at_rest
    return list(itertools.compress(pairs, are_built_close))


def _are_near(model: mujoco.MjModel, data: mujoco.MjData, links: tuple[str, str]) -> bool:
    is_solid = model.geom_contype > 0
    shapes = (np.flatnonzero(is_solid & (model.geom_bodyid == model.body(n).id)) for n in links)
    return any(
        mujoco.mj_geomDistance(model, data, first, second, _NEAR, None) < _NEAR
        for first, second in itertools.product(*shapes)
    )


def _carries(model: mujoco.MjModel, first: int, second: int) -> bool:
    """Whether one is on the way from the base to the other."""
    of_first = _moving_carriers(model, first)
    of_second = _moving_carriers(model, second)
    return of_first <= of_second or of_second <= of_first


def _moving_carriers(model: mujoco.MjModel, body: int) -> set[int]:
    """The bodies that have a joint, from this one to the base."""
    carriers = set()
    while model.body_weldid[body]:
        carriers.add(int(model.body_weldid[body]))
        body = model.body_parentid[model.body_weldid[body]]
    return carriers

"""Turns a `command` request into the command that a stream would have carried."""

from collections.abc import Mapping

import numpy as np

from robot_io.errors import StationError, suggest
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ARRAYS, Command, JointCommand, ToolCommand, Trajectory, Waypoint
from robot_io.ipc import requests
from robot_io.safety.guard import Guard


def command_from(request: requests.Command, guard: Guard) -> Command:
    path = request.trajectory
    if path:
        return Trajectory(
            stamp=path.stamp,
            name=tuple(path.name),
            points=[_waypoint(point) for point in path.points],
            source=request.source,
        )
    command: JointCommand | ToolCommand
    tool = request.tool
    if tool:
        command = ToolCommand(
            stamp=0,
            position=_array(tool.position),
            orientation=_array(tool.orientation),
            relative_to=tool.relative_to,
            frame=tool.frame,
            compliant=tool.compliant,
            force=_array(tool.force),
        )
    else:
        command = JointCommand(stamp=0, name=guard.device.joints)
        for name in ARRAYS:
            values = getattr(request, name)
            if isinstance(values, dict):
                values = _for_every_joint(name, values, guard)
            setattr(command, name, _array(values))
    command.source = request.source
    command.period = request.period
    command.takeover = request.takeover
    command.release = request.release
    return command


def _waypoint(point: requests.Waypoint) -> Waypoint:
    position = _array(point.position)
    return Waypoint(point.time, position, _array(point.velocity), _array(point.acceleration))


def _array(values: list[float] | None) -> Vector | None:
    return None if values is None else np.array(values, float)


def _for_every_joint(name: str, given: Mapping[str, float], guard: Guard) -> list[float]:
    """A joint that is left out keeps its goal, or gets no velocity or effort."""
    joints = guard.device.joints
    unknown = given.keys() - set(joints)
    if unknown:
        joint = min(unknown)
        raise StationError(f'{guard.device.name} has no joint "{joint}". {suggest(joint, joints)}')
    if name in ("kp", "kd") and len(given) < len(joints):
        raise StationError(f"{name}: give every joint a gain, or the rest would fall.")
    defaults = [0.0] * len(joints)
    if name == "position":
        goal = guard.schedule.goal if guard.schedule else None
        defaults = guard.position if goal is None else goal.tolist()
    return [given.get(joint, default) for joint, default in zip(joints, defaults, strict=True)]

"""Tightens a station for `stage:=constrained`. Nothing here can loosen a limit."""

from collections.abc import Mapping

import mujoco
import numpy as np
from msgspec.structs import replace

from robot_io.errors import InputError
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.registry import load_driver
from robot_io.station.spec.station import ConnectionPlan, Station, tool_site

_GRIP_OPTIONS = {"force", "grip_torque"}
_POSES = 1000
_MARGIN = 0.02  # metres around home and the starting pose


def constrain(station: Station, start: Mapping[str, Vector]) -> Station:
    """`start` is the policy's starting pose, which stays within reach."""
    limit = station.stage.constraints
    devices = dict(station.devices)
    rules = dict(station.rules)
    for name, device in station.devices.items():
        own = rules[name]
        limits = device.limits
        if device.kind == "legs":  # they fall if they are slowed or weakened
            continue
        if own.smooth:
            limits = replace(limits, velocity=tuple(v * limit.speed for v in limits.velocity))
        if device.kind in ("gripper", "hand"):  # an arm needs its effort to carry itself
            limits = replace(limits, effort=tuple(e * limit.force for e in limits.effort))
        if device.kind == "arm":
            own = replace(
                own,
                tool_speed=min(own.tool_speed, limit.tool_speed),
                tracking_error=min(own.tracking_error, limit.tracking_error),
                workspace=_workspace(station, device, start.get(name)),
            )
        devices[name] = replace(device, limits=limits)
        rules[name] = replace(own, force=own.force * limit.force, torque=own.torque * limit.force)
    connections = tuple(_with_lower_grip(station, connection) for connection in station.connections)
    return replace(station, devices=devices, rules=rules, connections=connections)


def _with_lower_grip(station: Station, connection: ConnectionPlan) -> ConnectionPlan:
    """A gripper that takes no effort limit has its grip as an option of its driver."""
    grippers = [n for n in connection.devices if station.devices[n].kind in ("gripper", "hand")]
    if connection.simulated or not grippers:
        return connection
    fields = getattr(load_driver(connection.driver).Options, "model_fields", {})
    options = dict(connection.options)
    for key in fields.keys() & _GRIP_OPTIONS:
        least = max((getattr(rule, "ge", 0) for rule in fields[key].metadata), default=0)
        for name in grippers:
            grip = options[name].get(key, fields[key].default)
            options[name] = options[name] | {
                key: max(grip * station.stage.constraints.force, least)
            }
    return replace(connection, options=options)


def _workspace(
    station: Station, arm: Device, start: Vector | None
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    limit = station.stage.constraints
    own = station.rules[arm.name].workspace
    box = limit.workspace.get(arm.name)
    low, high = np.array(box) if box else _shrunk_reach(station, arm, start)
    if own:
        low = np.maximum(low, own[0])
        high = np.minimum(high, own[1])
    if (low >= high).any():
        raise InputError(
            f"{station.files[0]}: constrained.workspace.{arm.name}: this leaves nothing of the "
            "arm's own workspace. Give a box inside that."
        )
    return tuple(low.tolist()), tuple(high.tolist())


def _shrunk_reach(station: Station, arm: Device, start: Vector | None) -> tuple[Vector, Vector]:
    """The box around all that the tool can reach, shrunk toward where it is at home."""
    model = station.model()
    data = mujoco.MjData(model)
    qpos = [model.joint(j).qposadr[0] for j in arm.joints]
    mujoco.mj_resetDataKeyframe(model, data, 0)

    def tool(pose: object) -> Vector:
        data.qpos[qpos] = pose
        mujoco.mj_kinematics(model, data)
        return data.site(tool_site(arm)).xpos.copy()

    home = np.array(arm.home)
    lower, upper = np.clip([arm.limits.lower, arm.limits.upper], home - np.pi, home + np.pi)
    poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, len(qpos)))
    reached = np.array([tool(pose) for pose in poses])
    centre = tool(home)
    low, high = centre + station.stage.constraints.reach * (
        [reached.min(0), reached.max(0)] - centre
    )
    kept = np.array([centre, centre if start is None else tool(start)])
    return np.minimum(low, kept.min(0) - _MARGIN), np.maximum(high, kept.max(0) + _MARGIN)

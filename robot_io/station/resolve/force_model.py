"""Works out a force sensor's WrenchRules from the station's model."""

from collections.abc import Mapping

import mujoco
import numpy as np

from robot_io.errors import suggest
from robot_io.files.yaml_file import Document
from robot_io.geometry.quaternions import Triple
from robot_io.hal.device import Device
from robot_io.station.schema.force import ModelledPayload, Payload
from robot_io.station.spec.force import Hinge, WrenchRules
from robot_io.station.spec.station import tool_site


def wrench_rules(
    sensor: Device,
    payload: Payload | None,
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
    document: Document,
) -> WrenchRules:
    data = mujoco.MjData(model)
    key = ("devices", sensor.name)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    site = data.site(sensor.frame)
    body = model.site(sensor.frame).bodyid[0]
    to_sensor = site.xmat.reshape(3, 3).T
    hinges, unknown_tilt = _hinges(model, data, body, to_sensor, devices)
    if payload and unknown_tilt:
        raise document.error((*key, "payload"), f"{unknown_tilt} Remove this key.")
    mass = payload.mass if payload else 0.0
    center = payload.center if payload else (0.0, 0.0, 0.0)
    if isinstance(payload, ModelledPayload):
        if not body:
            raise document.error((*key, "payload"), "the sensor is on no link; give it a `mount`.")
        mass = float(model.body_subtreemass[body])
        center = _triple(to_sensor @ (data.subtree_com[body] - site.xpos))

    to_frame = None
    if sensor.data_frame != sensor.frame:
        _require_rigid_tool(sensor, devices, model, document)
        tool = data.site(sensor.data_frame)
        to_tool = tool.xmat.reshape(3, 3).T
        rotation = to_tool @ to_sensor.T
        lever = to_tool @ (site.xpos - tool.xpos)
        moment = np.cross(lever, rotation.T).T
        matrix = np.block([[rotation, np.zeros((3, 3))], [moment, rotation]])
        to_frame = tuple(map(tuple, matrix.tolist()))
    carriers = (devices[name] for name in dict.fromkeys(hinge.device for hinge in hinges))
    return WrenchRules(
        mass=mass,
        center=center,
        gravity=_triple(to_sensor @ model.opt.gravity),
        hinges=tuple(hinges),
        carriers=tuple(  # without their limits, whose infinities a bag's JSON can't hold
            Device(name=d.name, kind=d.kind, rate=d.rate, joints=d.joints, latency=d.latency)
            for d in carriers
        ),
        unknown_tilt=unknown_tilt,
        to_frame=to_frame,
    )


def _hinges(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    body: int,
    to_sensor: np.ndarray,
    devices: Mapping[str, Device],
) -> tuple[list[Hinge], str]:
    """Those that carry the body, or else why its tilt can't be told."""
    links = set()
    while body:
        links.add(body)
        body = model.body_parentid[body]
    owners = {
        j: (d.name, i) for d in devices.values() if d.actuated for i, j in enumerate(d.joints)
    }
    hinges = []
    for joint in map(model.joint, range(model.njnt)):
        if joint.bodyid[0] not in links or joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE:
            continue
        if joint.name not in owners:
            floats = joint.type[0] == mujoco.mjtJoint.mjJNT_FREE
            cause = "its base floats" if floats else f'no device measures the joint "{joint.name}"'
            return [], f"the sensor's tilt can't be told, since {cause}."
        axis = _triple(to_sensor @ data.xaxis[joint.id])
        rest = float(data.qpos[joint.qposadr[0]])
        hinges.append(Hinge(*owners[joint.name], axis, rest))
    return hinges, ""


def _require_rigid_tool(
    sensor: Device, devices: Mapping[str, Device], model: mujoco.MjModel, document: Document
) -> None:
    key = ("devices", sensor.name, "frame")
    frame = sensor.data_frame
    tools = [tool_site(device) for device in devices.values() if device.actuated]
    if frame not in tools:
        known = [*tools, sensor.frame]
        raise document.error(key, f'there is no tool frame "{frame}". {suggest(frame, known)}')
    sensor_part, tool_part = (
        model.body_weldid[model.site(name).bodyid[0]] for name in (sensor.frame, frame)
    )
    if sensor_part != tool_part:
        problem = f"a joint lies between the sensor and {frame}. Put both on one link."
        raise document.error(key, problem)


def _triple(vector: np.ndarray) -> Triple:
    x, y, z = vector.tolist()
    return x, y, z

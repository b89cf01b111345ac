"""Fills in a device's safety rules from the defaults of its kind."""

import math
from collections.abc import Mapping

import mujoco

from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.hal.driver import Mode
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.resolve.force_model import wrench_rules
from robot_io.station.schema import station as schema
from robot_io.station.schema.limits import ARM_TOOL_SPEED, ARM_TRACKING_ERROR, LEGGED_TILT
from robot_io.station.schema.servo import for_each_joint
from robot_io.station.spec.station import ConnectionPlan, Rules


def is_smoothed(entry: schema.ActuatorEntry) -> bool:
    """Legs and hands are smoothed only if the station asks for it, or for what needs it."""
    limits = entry.limits
    asked = [limits.velocity, limits.acceleration, limits.jerk, limits.workspace]
    asked_for = any(asked) or entry.avoid_collisions or entry.fallback == "home"
    tool_speed = limits.tool_speed is not None and limits.tool_speed < math.inf
    return bool(entry.kind in ("arm", "gripper") or entry.smooth or asked_for or tool_speed)


def modes_of(device: Device, plan: ConnectionPlan) -> tuple[Mode, ...]:
    driver = load_driver(plan.driver)
    return tuple(driver.command_modes(device, driver_options(driver, plan.options)))


def rules_for(
    device: Device,
    entry: schema.DeviceEntry,
    plan: ConnectionPlan,
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
    document: Document,
) -> Rules:
    driver = load_driver(plan.driver)
    if isinstance(entry, schema.ActuatorEntry):
        return _actuator_rules(device, entry, plan, model, document)
    if not isinstance(entry, schema.SensorEntry):
        return Rules()
    frozen_after = math.inf if driver.noiseless else entry.frozen_after
    if isinstance(entry, schema.ForceTorqueEntry):
        force = entry.limits.force
        torque = entry.limits.torque
        wrench = wrench_rules(device, entry.payload, devices, model, document)
        return Rules(frozen_after=frozen_after, force=force, torque=torque, wrench=wrench)
    if isinstance(entry, schema.ImuEntry):
        tilt = entry.limits.tilt or (
            LEGGED_TILT if _guards_tilt(device, devices, model) else math.inf
        )
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_kinematics(model, data)
        x, y, z = data.site(device.frame).xmat[6:].tolist()
        return Rules(frozen_after=frozen_after, tilt=tilt, up=(x, y, z))
    return Rules(frozen_after=frozen_after)


def _guards_tilt(sensor: Device, devices: Mapping[str, Device], model: mujoco.MjModel) -> bool:
    """A legged robot's tilt is watched by the first IMU on it, or else the first pose."""
    legs = [device for device in devices.values() if device.kind == "legs"]
    roots = {model.body_rootid[model.joint(device.joints[0]).bodyid[0]] for device in legs}
    on_the_robot = [
        device
        for kind in ("imu", "pose")
        for device in devices.values()
        if device.kind == kind and model.body_rootid[model.site(device.frame).bodyid[0]] in roots
    ]
    return on_the_robot[:1] == [sensor]


def _rest_pose(
    device: Device, entry: schema.ActuatorEntry, document: Document
) -> tuple[float, ...] | None:
    key = ("devices", device.name, "rest")
    if entry.rest is None:
        return None
    if device.kind != "arm":
        raise document.error(key, "only an arm has a rest pose.")
    return for_each_joint(entry.rest, device.joints, document, key, "position")


def _actuator_rules(
    device: Device,
    entry: schema.ActuatorEntry,
    plan: ConnectionPlan,
    model: mujoco.MjModel,
    document: Document,
) -> Rules:
    limits = entry.limits
    is_arm = device.kind == "arm"
    key = ("devices", device.name)
    box = limits.workspace
    if box and not all(low < high for low, high in zip(box.min, box.max, strict=True)):
        raise document.error((*key, "limits", "workspace"), "`min` must be below `max` throughout.")
    if entry.fallback == "limp" and not load_driver(plan.driver).goes_limp:
        problem = f"the {plan.driver} driver can't switch its torque off. Use `hold`."
        raise document.error((*key, "fallback"), problem)
    slides = [model.joint(j).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for j in device.joints]
    follows_smoothly = device.kind in ("arm", "gripper")
    return Rules(
        fallback=entry.fallback or ("damp" if device.kind == "legs" else "hold"),
        rest=_rest_pose(device, entry, document),
        timeout=entry.timeout,
        smooth=is_smoothed(entry),
        low_pass=entry.low_pass,
        avoid_collisions=follows_smoothly
        if entry.avoid_collisions is None
        else entry.avoid_collisions,
        tool_speed=limits.tool_speed or (ARM_TOOL_SPEED if is_arm else math.inf),
        workspace=(box.min, box.max) if box else None,
        allow_rate_modes=load_driver(plan.driver).has_watchdog or entry.allow_without_watchdog,
        modes=modes_of(device, plan),
        tracking_error=limits.tracking_error or (ARM_TRACKING_ERROR if is_arm else math.inf),
        per_radian=tuple(0.1 if sliding else 1.0 for sliding in slides),
        temperature=limits.temperature,
    )

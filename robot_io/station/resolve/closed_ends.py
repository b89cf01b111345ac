"""Settles at which end of its range each gripper's joint is closed."""

from collections.abc import Mapping, Sequence

import mujoco
from msgspec.structs import replace

from robot_io.errors import suggest
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device, End
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.model.closed_geometry import closed_by_shape
from robot_io.station.schema import station as schema
from robot_io.station.spec.station import ConnectionPlan


def with_closed_ends(
    devices: Mapping[str, Device],
    entries: Mapping[str, schema.DeviceEntry],
    plans: Sequence[ConnectionPlan],
    model: mujoco.MjModel,
    document: Document,
) -> dict[str, Device]:
    """The station file decides first, then the model's shape, and then the driver's default."""
    stated: dict[str, End] = {}
    ends: dict[str, End | None] = {}
    for name, device in devices.items():
        stated |= _stated(device, getattr(entries[name], "closed_at", None), document)
        if device.kind == "gripper":
            for joint in device.joints:
                ends[joint] = stated.get(joint) or closed_by_shape(model, joint, device.joints)
    for plan in plans:
        driver = load_driver(plan.driver)
        for device in (devices[name] for name in plan.devices if devices[name].kind == "gripper"):
            options = driver_options(driver, plan.options)[device.name]
            for joint, modelled in zip(device.joints, device.model_joints, strict=True):
                ends[joint] = driver.closed_end(replace(modelled, closed_at=ends[joint]), options)
                if stated.get(joint, ends[joint]) != ends[joint]:
                    problem = f"its `hardware` says {ends[joint]}. Remove the one that is wrong."
                    raise document.error(("devices", device.name, "closed_at"), problem)
    known = {**ends, **stated}
    return {
        name: replace(
            device,
            model_joints=tuple(
                replace(modelled, closed_at=known.get(joint), closed_at_stated=joint in stated)
                for joint, modelled in zip(device.joints, device.model_joints, strict=True)
            ),
        )
        for name, device in devices.items()
    }


def _stated(
    device: Device, given: End | dict[str, End] | None, document: Document
) -> dict[str, End]:
    if not isinstance(given, dict):
        return dict.fromkeys(device.joints, given) if given else {}
    for joint in given:
        if joint not in device.joints:
            problem = f'{device.name} has no joint "{joint}". {suggest(joint, device.joints)}'
            raise document.error(("devices", device.name, "closed_at", joint), problem)
    return given

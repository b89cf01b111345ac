"""Asks a driver what its options imply, without opening a port."""

from collections.abc import Mapping
from pathlib import Path

from robot_io.errors import DeviceError, InputError
from robot_io.files.paths import missing_file
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.model.limits import LimitTable
from robot_io.station.schema import station as schema
from robot_io.station.schema.teleop import numbered
from robot_io.station.spec.station import ConnectionPlan


def bare_devices(
    entries: Mapping[str, schema.DeviceEntry], joints: Mapping[str, list[str]], limits: LimitTable
) -> dict[str, Device]:
    """The devices as they are before any limit, home or gain is known."""
    grips = {j for name, entry in entries.items() if entry.kind == "gripper" for j in joints[name]}
    return {
        name: Device(
            name=name,
            kind=entry.kind,
            rate=entry.rate,
            joints=tuple(joints[name]),
            model_joints=tuple(limits.as_modelled(joint, joint in grips) for joint in joints[name]),
            size=getattr(entry, "size", (0, 0)),
            depth=getattr(entry, "depth", False),
            latency=entry.latency,
            reported_in=getattr(entry, "frame", None) or "",
            actuation_latency=getattr(entry, "actuation_latency", 0.0),
            simulate_latency=entry.simulate_latency,
            numbered_axes=numbered(entry, "axes"),
            numbered_buttons=numbered(entry, "buttons"),
        )
        for name, entry in entries.items()
    }


def review_connection(
    plan: ConnectionPlan,
    running: ConnectionPlan | None,
    strict: bool,
    devices: Mapping[str, Device],
    limits: LimitTable,
    document: Document,
) -> list[str]:
    """Tightens the limits, in the simulator too, and returns what the user should know."""
    host = plan.node.removesuffix("_driver")
    driver = load_driver(plan.driver)
    served = [devices[name] for name in plan.devices]
    key = ("devices", host, "hardware")
    is_used = running and not running.simulated
    try:
        review = driver.review(served, driver_options(driver, plan.options))
    except (FileNotFoundError, DeviceError, InputError) as error:
        absent = isinstance(error, FileNotFoundError) and missing_file(Path(error.filename))
        problem = f"{(absent or str(error)).rstrip('.')}."
        if is_used or (strict and isinstance(error, InputError)):
            raise document.error(key, problem) from None
        return [f"{host} can only be simulated: {problem}"]
    is_real = running and running.is_real
    commanded = {joint for device in served if device.actuated for joint in device.joints}
    for joint, (lower, upper, source) in review.ranges.items():
        if joint in commanded:
            limits.tighten(joint, "lower", lower, source)
            limits.tighten(joint, "upper", upper, source)
    return [f"{host}: {note}" for note in review.notes] if is_real else []

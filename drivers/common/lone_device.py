"""The check of drivers whose connection leads to one device."""

from collections.abc import Sequence

from robot_io.hal import Device, DeviceError


def require_one(devices: Sequence[Device], fastest: float) -> None:
    if len(devices) > 1:
        raise DeviceError(f"it serves one device; give {devices[-1].name} a connection of its own")
    if devices[0].rate > fastest:
        raise DeviceError(f"it gives at most {fastest:g} samples a second; lower `rate`")

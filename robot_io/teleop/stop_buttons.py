"""Checks that an input's stop button will be read."""

from robot_io.errors import InputError
from robot_io.station.spec.station import Station


def moves_hardware(station: Station) -> bool:
    moving = {device.name for device in station.actuated}
    return any(moving.intersection(plan.devices) and plan.is_real for plan in station.connections)


def require_read(station: Station, teleop: bool) -> None:
    """Only the teleop node reads inputs."""
    for name, rules in station.teleop.inputs.items():
        if moves_hardware(station) and not teleop and "estop" in rules.buttons:
            raise InputError(
                f"{name} has a stop button, which this launch would not read. Add teleop:=true, or "
                f"remove `estop` from devices.{name}.buttons."
            )

"""Reads a leader just before its follower's tick, so that the sample is fresh and yet in time."""

from robot_io.hal.device import Device
from robot_io.station.spec.station import Station

_RELAY_TIME = 0.001  # seconds, for the teleop node to turn a sample into a command
_ANY_READ = 0.6  # of a period


def read_early(device: Device, station: Station) -> float:
    """The share of its period by which a device is read ahead of the others' ticks.

    A follower takes its commands after its own read. If it has the leader's driver, their reads
    take equally long, and only the relay needs time. Otherwise the leader's whole read must fit.
    """
    if device.kind != "leader":
        return 0.0
    drivers = {name: each.driver for each in station.connections for name in each.devices}
    rules = station.teleop.inputs.get(device.name)
    followers = rules.drives if rules else ()
    if any(drivers.get(follower) != drivers[device.name] for follower in followers):
        return _ANY_READ
    return min(_RELAY_TIME * device.rate, _ANY_READ)

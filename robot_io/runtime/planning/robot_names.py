"""Names a station's real robots by how they are wired, so that an e-stop stays with the robot.

A name depends on no file's name, device's name, namespace or user.
"""

import contextlib
import os
import socket

from serial.tools import list_ports

from robot_io.hal.registry import load_driver
from robot_io.ipc.run_folder import domain
from robot_io.nodes.base.plan import Plan


def robot_names(plan: Plan) -> list[str]:
    """Of whatever moves and is on hardware. A robot may have several."""
    station = plan.station
    names = []
    for connection in station.connections:
        movers = [station.devices[d] for d in connection.devices if station.devices[d].actuated]
        if not connection.is_real or not movers:
            continue
        addresses = [
            (option, str(options[option]))
            for option in load_driver(connection.driver).addresses
            for options in connection.options.values()
            if options.get(option) is not None
        ]
        host = station.hosts.of(connection.node)
        if not addresses:
            names += [f"{connection.driver} {joint}" for d in movers for joint in d.joints]
        elif host != plan.host:  # its ports are not this computer's
            names += [f"{option} {value} on {host}" for option, value in addresses]
        else:
            names += [name for address in addresses for name in _names_at(*address)]
    return sorted(set(names))


def _names_at(option: str, value: str) -> list[str]:
    if option == "topic":
        return [f"topic {value} in domain {domain()}"]
    if option == "host":
        with contextlib.suppress(OSError, UnicodeError):  # its driver will say so
            return [f"host {value}", f"host {socket.gethostbyname(value)}"]
    if option == "port":
        return _names_of_port(os.path.realpath(value))
    return [f"{option} {value}"]


def _names_of_port(device: str) -> list[str]:
    """A USB adapter may come back from a reboot under another /dev name."""
    for port in list_ports.comports():
        if port.device == device and port.location:
            interface = port.location.partition(":")[2]
            if port.serial_number:
                return [f"usb {port.vid} {port.pid} {port.serial_number} {interface}"]
            return [f"usb socket {port.location}", f"port {device}"]
    return [f"port {device}"]

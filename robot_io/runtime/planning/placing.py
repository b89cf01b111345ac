"""Checks a launch on one of several hosts, and says what they must all agree on."""

import errno
import hashlib
import os
import shlex
import socket
from importlib.metadata import version
from typing import TYPE_CHECKING

from msgspec.structs import replace

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path
from robot_io.ipc.operator import CONSOLE, COORDINATOR, SYNCHRONIZER, TELEOP
from robot_io.ipc.run_folder import domain
from robot_io.launch_args.arguments import Arguments
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.remotes import remote_of
from robot_io.station.spec.hosts import Hosts
from robot_io.station.spec.station import Station

if TYPE_CHECKING:
    from robot_io.policy.policy import Policy

_SHARED = ("shadow", "teleop", "enable", "duration", "seed", "episodes", "pause")


def placed(station: Station, arguments: Arguments) -> Station:
    """With no `host`, or only one, the station has no hosts: all of it runs here."""
    hosts = station.hosts
    here = arguments.host
    if here and here not in hosts.computers:
        advice = suggest(here, hosts.computers) if hosts.computers else "It lists no `hosts`."
        raise InputError(f'host: the station has no host "{here}". {advice}')
    if len(hosts.computers) < 2:
        return replace(station, hosts=Hosts()) if hosts.computers else station
    if not here:
        for connection in (c for c in station.connections if c.is_real):
            host = hosts.of(connection.node)
            if not _is_here(hosts.computers[host].address):
                raise InputError(
                    f"host: {connection.devices[0]} is on {host}, which is not this computer. "
                    f"Say which this is, as host:=NAME. {suggest('', hosts.computers)}"
                )
        note = "No host:= is given, so the whole station runs on this computer."
        return replace(station, hosts=Hosts(), notes=(*station.notes, note))
    _check_launch(station, arguments)
    return station


def _check_launch(station: Station, arguments: Arguments) -> None:
    hosts = station.hosts
    here = arguments.host
    if arguments.clock == "lockstep":
        raise InputError("host: lockstep runs the whole station in one process. Leave host:= out.")
    if arguments.transport == "ros":
        raise InputError("transport: the nodes of a host use shared memory. Leave this out.")
    address = hosts.computers[here].address
    if not _is_here(address):
        raise InputError(
            f"host: {here} is at {address}, which is not an address of this computer. "
            "Check `ip address`, and `hosts` in the station file."
        )
    has_session = arguments.teleop or (arguments.record and arguments.console not in ("", "off"))
    if has_session and hosts.of(CONSOLE) != hosts.of(SYNCHRONIZER):
        raise InputError(
            "host: the console reads the episodes that the synchronizer writes. "
            "Give both the same host, under `nodes` in the station file."
        )
    places = {name: hosts.of(c.node) for c in station.connections for name in c.devices}
    robots = {places[device.name] for device in station.actuated}
    for name, host in places.items():
        if robots and host not in robots and station.rules[name].monitored:
            raise InputError(
                f"host: {name} has limits that stop the robot, and a stop must not wait for the "
                f"network. Plug it into {min(robots)}, or turn its `limits` off."
            )
    # Their buttons are read by another node, and a press that crosses late is dropped.
    inputs = station.teleop.inputs if arguments.teleop else {}
    readers = {name: TELEOP for name, rules in inputs.items() if "estop" in rules.buttons}
    if remote := remote_of(station):
        readers[remote.device] = COORDINATOR
    for name, node in readers.items():
        if name in places and places[name] != hosts.of(node):
            raise InputError(
                f"host: {name} has a button that stops the robot, which the node {node} reads. "
                f"Plug it into {hosts.of(node)}, or place that node on {places[name]}."
            )


def _is_here(address: str) -> bool:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((address, 0))
        except OSError as error:
            return error.errno != errno.EADDRNOTAVAIL
    return True


def check_ports(hosts: Hosts, here: str) -> None:
    """The link would fail too, but only once the other nodes have opened their devices."""
    from robot_io.transport.link import wire  # only a station with hosts waits for OpenSSL

    for port in range(wire.PORTS):
        wire.listen(hosts, here, port).close()


def checked_key(station: Station, arguments: Arguments) -> str:
    """The path of the station's key, which is there and sound."""
    from robot_io.ipc.station_key import StationKey, usual_path

    path = expand_path(arguments.key).absolute() if arguments.key else usual_path(station.name)
    if not os.path.lexists(path):
        command = ["robot-io", "key", arguments.station]
        if arguments.key:
            command += ["--out", str(path)]
        raise InputError(
            f"key: the hosts of a station need a key, and there is no {path}. If another host "
            f"has it, copy it from there. Otherwise make it with: {shlex.join(command)}"
        )
    StationKey.load(path)
    return str(path)


def terms_of(station: Station, arguments: Arguments, policy: "Policy | None") -> dict[str, str]:
    """Files count by their contents, so they may lie anywhere."""
    calibrations = station.recording.calibrations.values() if station.on_hardware else ()
    files = [*station.files, *filter(os.path.isfile, calibrations)]
    kinds = [(c.devices, c.simulated, c.emulated) for c in station.connections]
    has_console = arguments.teleop or arguments.console not in ("", "off")
    terms = {
        "robot_io version": version("robot_io"),
        "ROS_DOMAIN_ID": str(domain()),
        "namespace": arguments.namespace,
        "station's checksum": releases.fingerprint(files)[:12],
        "policy's checksum": releases.identity(station, policy)["policy"][:12] if policy else "",
        "backend's checksum": _checksum(repr(kinds)),
        "stage": station.stage.name,
        "record": "on" if arguments.record else "",
        "console": "on" if has_console else "",
        "task's checksum": _checksum(arguments.task) if arguments.task else "",
    }
    for name in _SHARED:
        value = getattr(arguments, name)
        if value is not None:
            terms[name] = str(value).lower()
    return terms


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]

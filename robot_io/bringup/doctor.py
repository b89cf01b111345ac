"""Checks this computer for what commonly spoils a run. It opens no port."""

import grp
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from robot_io.bringup.scan.servo_buses import StationBus, servo_buses
from robot_io.bringup.scan.servos import usb_ports
from robot_io.errors import DeviceError
from robot_io.ipc.run_folder import SHARED_MEMORY
from robot_io.sim.opengl import NO_OPENGL, working_backend
from robot_io.station.resolve.load import load_wiring
from robot_io.timing.priority import STOP_PRIORITY, highest_priority, may_lock_memory
from robot_io_drivers import serial_link
from robot_io_drivers.feetech.bus import FeetechBus, load_sdk

_MAX_BUS_LOAD = 0.8
_ENOUGH_SHARED = 512 << 20
_ENOUGH_DISK = 5 * 10**9


class Finding(NamedTuple):
    """The result of one check, and what to do about it."""

    check: str
    result: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


def examine(station: str | None, folder: Path, with_ports: bool = True) -> list[Finding]:
    ports = [*usb_ports(), *sorted(Path("/dev").glob("video[0-9]*"))]
    buses = []
    if station:
        blocks = (block for plan in load_wiring(station)[0] for block in plan.options.values())
        named = (block.get("port") for block in blocks)
        ports = list(dict.fromkeys(Path(port) for port in named if isinstance(port, str)))
        buses = servo_buses(station)
    findings: list[Finding] = []
    if with_ports:
        for port in ports:
            findings += _port(port)
    for bus in buses:
        findings += _bus(bus)
    disk = next(path for path in (folder, *folder.parents) if path.exists())
    return [
        *findings,
        _priority(),
        _free_space("shared memory", SHARED_MEMORY, _ENOUGH_SHARED),
        _free_space("disk", disk, _ENOUGH_DISK),
        _opengl(),
    ]


def _port(port: Path) -> Iterator[Finding]:
    if not port.exists():
        yield Finding(
            "port", "problem", f"{port} is not there.", "Plug it in; see `robot-io scan`."
        )
        return
    if os.access(port, os.R_OK | os.W_OK):
        yield Finding("permissions", "ok", f"{port} may be opened.")
    else:
        groups = {group.gr_gid: group.gr_name for group in grp.getgrall()}
        group = groups.get(port.stat().st_gid or -1, "dialout")  # never root's
        fix = f"Run: sudo usermod -aG {shlex.quote(group)} $USER, and log in again."
        yield Finding("permissions", "problem", f"{port} may not be opened by this user.", fix)
    timer = serial_link.latency_timer(port)
    if timer is not None:
        file = shlex.quote(str(serial_link.USB_SERIAL / port.resolve().name / "latency_timer"))
        fix = f"The driver tries to lower it. If that fails, run: echo 1 | sudo tee {file}"
        detail = f"{port} holds replies for up to {timer} ms."
        if timer <= 1:
            yield Finding("latency timer", "ok", detail)
        else:
            yield Finding("latency timer", "warning", detail, fix)


def _bus(bus: StationBus) -> Iterator[Finding]:
    settings = bus.settings
    rate = max(device.rate for device in bus.devices)
    timer = serial_link.latency_timer(settings.port) if settings.port else None
    seconds = bus.driver.seconds_per_tick(bus.joints(False), settings.baud, (timer or 1) / 1000)
    detail = f"{bus.host} needs {1000 * seconds:.1f} ms of every {1000 / rate:.1f}."
    if seconds * rate <= _MAX_BUS_LOAD:
        yield Finding("bus rate", "ok", detail)
    else:
        fix = f"Lower its `rate` to {int(_MAX_BUS_LOAD / seconds)}, or "
        fix += "its latency timer." if timer and timer > 1 else "see `robot-io scan --set-baud`."
        yield Finding("bus rate", "problem", detail, fix)
    if bus.driver.Bus is FeetechBus and settings.port:
        try:
            load_sdk()
        except DeviceError as error:
            yield Finding("SDK", "problem", f"{bus.host} can't be opened.", str(error))


def _priority() -> Finding:
    allowed = highest_priority()
    if allowed >= STOP_PRIORITY and may_lock_memory():
        return Finding("real-time priority", "ok", "This user may use SCHED_FIFO and lock memory.")
    lacking = "use SCHED_FIFO" if allowed < STOP_PRIORITY else "lock memory"
    return Finding(
        "real-time priority",
        "warning",
        f"This user may not {lacking}, so a busy computer can delay the control loops.",
        'Run: printf "$USER - %s\\n" "rtprio 90" "nice -15" "memlock unlimited" | '
        "sudo tee /etc/security/limits.d/robot_io.conf, and log in again. "
        "In Docker, use --ulimit rtprio=90 --ulimit memlock=-1.",
    )


def _free_space(check: str, folder: Path, enough: int) -> Finding:
    free = shutil.disk_usage(folder).free
    detail = f"{folder} has {free / 1e9:.1f} GB free."
    if free >= enough:
        return Finding(check, "ok", detail)
    if folder == SHARED_MEMORY:
        fix = "Run: sudo mount -o remount,size=1g /dev/shm. In Docker, use --shm-size=1g."
        return Finding(check, "warning", detail, fix)
    return Finding(check, "warning", detail, "Make room, or record on another disk.")


def _opengl() -> Finding:
    backend = working_backend()
    if backend:
        return Finding("OpenGL", "ok", f"Simulated cameras render with {backend}.")
    return Finding("OpenGL", "warning", "None works. Real cameras don't need it.", NO_OPENGL)

import os
import select
import sys
import termios
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import DeviceError, InputError

if TYPE_CHECKING:
    from robot_io.bringup.calibration.servos import Sweep
    from robot_io.bringup.scan.servo_buses import StationBus
    from robot_io_drivers.common.servo.bus import ServoBus
    from robot_io_drivers.common.servo.joints import ServoJoint


@click.command()
@click.argument("station")
@click.argument("device")
@click.option("--out", type=Path, help="The file to write (default: the station's `calibration`).")
@click.option("--zero", is_flag=True, help="Also take the zero from a pose, not from mid-travel.")
@click.option("--apply", is_flag=True, help="Only store the station's modes and calibration.")
@json_option
def servos(
    station: str, device: str, out: Path | None, zero: bool, apply: bool, as_json: bool
) -> None:
    """Measure each joint's range by hand, and store it in a file and in the servos."""
    from robot_io.bringup.calibration import servos as calibration
    from robot_io.bringup.scan.servo_buses import bus_of

    found = bus_of(station, device)
    path = out or found.settings.calibration
    if not (apply or path) or (path and path.is_dir()):
        raise InputError(f"{found.host}: give its `hardware` a `calibration` file, or use --out.")
    joints = _joints(found, apply)
    bus = found.open()
    try:
        calibration.read_snapshots(bus, joints)
        _go_limp(bus)
        if apply:
            motors = {joint.name: joint.motor for joint in joints}
        else:
            sweeps = _measure(bus, joints, zero)
            fitted = {j.name: calibration.fit(found.driver, bus, j, sweeps[j.id]) for j in joints}
            motors = dict(fitted)
        writes = calibration.plan_writes(found.driver, bus, joints, motors)
        if not apply:
            kept = calibration.save(path, fitted)
            _say(f"Wrote {path}." + (f" The one before is {kept.name}." if kept else ""))
        calibration.store(bus, writes)
    finally:
        bus.close()
    _say(f"Changed the settings of {len(writes)} servos. See the limits with: robot-io check")
    if as_json:
        print_json({"file": None if apply else str(path), "changed": list(writes)})


def _joints(found: "StationBus", apply: bool) -> list["ServoJoint"]:
    """A file that is about to be replaced may still know the IDs."""
    try:
        return found.joints(calibrated=True)
    except (FileNotFoundError, DeviceError, InputError) as error:
        if apply and isinstance(error, FileNotFoundError):
            advice = "Leave out --apply, to make it"
            raise InputError(f"{found.host}: there is no {error.filename}. {advice}.") from None
        if apply:
            raise InputError(f"{found.host}: {error}.") from None
        return found.joints(calibrated=False)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


def _entered(timeout: float | None) -> bool:
    """Unbuffered, so that one line is one answer."""
    if not select.select([sys.stdin], [], [], timeout)[0]:
        return False
    while True:
        letter = os.read(sys.stdin.fileno(), 1)
        if letter == b"\n":
            return True
        if not letter:
            raise InputError("The input ended, and nothing was written. Run this in a terminal.")


def _go_limp(bus: "ServoBus") -> None:
    powered = [servo for servo, snapshot in bus.snapshots.items() if snapshot.powered]
    if powered:
        if sys.stdin.isatty():  # an Enter typed earlier must not drop the arm
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        _say("The torque is on, and must go off. Support the arm, then press Enter.")
        _entered(None)
        for servo in powered:
            bus.write(servo, bus.TORQUE, 0)
            bus.read_snapshot(servo)


def _measure(bus: "ServoBus", joints: Sequence["ServoJoint"], zero: bool) -> dict[int, "Sweep"]:
    from robot_io.bringup.calibration.servos import Sweep

    sweeps = {joint.id: Sweep(bus.snapshots[joint.id]) for joint in joints}
    _watch(bus, joints, sweeps, "Put every joint near the middle of its travel, then press Enter.")
    for sweep in sweeps.values():
        sweep.start = sweep.ticks
    _watch(bus, joints, sweeps, "Move each joint to both its ends. Close any gripper. Press Enter.")
    for joint in joints:
        sweep = sweeps[joint.id]
        sign = joint.options.sign
        if joint.model.grips and sign * (2 * sweep.ticks - sweep.low - sweep.high) > 0:
            _say(f"If {joint.name} is closed now, give it `sign: {-sign}` under `servos`.")
    if zero:
        _watch(bus, joints, sweeps, "Put the robot in its model's zero pose, then press Enter.")
        for joint in joints:
            sweeps[joint.id].zero = None if joint.model.grips else sweeps[joint.id].ticks
    return sweeps


def _watch(
    bus: "ServoBus", joints: Sequence["ServoJoint"], sweeps: dict[int, "Sweep"], request: str
) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table

    def table() -> Table:
        shown = Table("joint", "ID", "lowest", "now", "highest", "travel", box=None)
        for joint in joints:
            sweep = sweeps[joint.id]
            travel = f"{(sweep.high - sweep.low) * 360 / 4096:.0f}°"
            cells = (joint.name, joint.id, sweep.low, sweep.ticks, sweep.high, travel)
            shown.add_row(*map(printable, cells))
        return shown

    _say(request)
    missed = 0
    done = False
    with Live(get_renderable=table, console=Console(stderr=True, markup=False), transient=True):
        while missed or not done:
            done = done or _entered(0.01)
            motions = bus.motions(list(sweeps))
            for servo, motion in motions.items():
                sweeps[servo].add(motion.position)
            missed = missed + 1 if len(motions) < len(sweeps) else 0
            if missed > 10:  # a joint may have gone half a turn unseen
                silent = next(joint for joint in joints if joint.id not in motions)
                raise DeviceError(f"{silent} stopped answering. Check its cable, and start again")

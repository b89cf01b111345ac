import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import DeviceError, InputError

if TYPE_CHECKING:
    from robot_io.bringup.scan.servos import FoundPort

_ROBOTS = {("feetech", 6): "so101", ("dynamixel", 6): "koch", ("dynamixel", 9): "aloha"}
_ROBOTS[("dynamixel", 16)] = "leap"
_BUSES = {"aloha": ("left", "right", "left_leader", "right_leader"), "leap": ("hand",)}
_CAMERAS = {"aloha": ("left_wrist", "right_wrist", "top"), "leap": ()}
_ID = click.IntRange(0, 252)


@click.command()
@click.option("--port", "ports", type=Path, multiple=True, help="Only this port, and no cameras.")
@click.option("--highest-id", type=_ID, default=20, show_default=True, help="The last to look for.")
@click.option("--pictures", "folder", type=Path, default="cameras", help="The folder for images.")
@click.option("--servo", type=_ID, help="Which servo to change, if --port has several.")
@click.option("--set-id", type=_ID, help="Give that servo this ID.")
@click.option("--set-baud", type=int, help="Give that servo this baud rate.")
@json_option
def scan(
    ports: tuple[Path, ...],
    highest_id: int,
    folder: Path,
    servo: int | None,
    set_id: int | None,
    set_baud: int | None,
    as_json: bool,
) -> None:
    """List serial ports, servos and cameras, and print a station file to start from."""
    from robot_io.bringup.scan import servos as servo_scan

    changing = set_id is not None or set_baud is not None
    if changing and len(ports) != 1:
        raise InputError("To change a servo, name its one port with --port.")
    ids = sorted({*range(highest_id + 1), *(i for i in (servo, set_id) if i is not None)})
    chosen = dict.fromkeys(ports, "") or servo_scan.usb_ports()
    found = [servo_scan.scan_port(port, name, ids) for port, name in chosen.items()]
    if changing:
        new = servo_scan.readdress(found[0], servo, set_id, set_baud)
        if as_json:
            print_json(dataclasses.asdict(new))
        else:
            click.echo(f"The {new.model} is now ID {new.id}, at {new.baud} baud.")
        return
    cameras = [] if ports else _cameras(folder)
    report = {
        "ports": [dataclasses.asdict(port) for port in found],
        "cameras": cameras,
        "station": _station(found, cameras),
    }
    if as_json:
        print_json(report)
    else:
        _print(report)


def _cameras(folder: Path) -> list[dict[str, Any]]:
    from robot_io.bringup.scan.cameras import find_cameras, save_image

    cameras = []
    for camera in find_cameras():
        cameras.append(dataclasses.asdict(camera) | {"picture": None})
        try:
            cameras[-1]["picture"] = str(save_image(camera, folder))
        except DeviceError as error:
            cameras[-1]["problem"] = str(error)
    return cameras


def _station(ports: Sequence["FoundPort"], cameras: Sequence[dict[str, Any]]) -> str:
    """A station file. Only the user can tell which arm leads, or where a camera is."""
    import yaml

    buses = [port for port in ports if port.servos]
    if not (buses or cameras):
        return ""
    robot = next((_ROBOTS.get((p.servos[0].driver, len(p.servos))) for p in buses), None)
    devices: dict[str, Any] = {}
    known = _BUSES.get(robot or "", ("arm", "leader")) if robot else ()
    for number, port in enumerate(buses):
        name = known[number] if number < len(known) else f"arm_{number + 1}"
        block = {"driver": port.servos[0].driver, "port": port.port, "baud": port.servos[0].baud}
        entry = {"hardware": block | {"calibration": f"{name}.json"}}
        devices[name] = entry if name in known else {"kind": "arm"} | entry
    known = _CAMERAS.get(robot or "", ("wrist",)) if robot else ()
    devices |= dict.fromkeys(known)
    for number, camera in enumerate(cameras):
        name = known[number] if number < len(known) else f"camera_{number + 1}"
        devices[name] = {"kind": "camera", "hardware": camera["options"]}
    head = ""
    if robot:
        head = f"extends: {robot}\n"
    elif buses:
        head = "model: YOUR_ROBOT.urdf\n"
    body = yaml.safe_dump({"devices": devices}, sort_keys=False, default_flow_style=None, width=200)
    return head + body


def _print(report: dict[str, Any]) -> None:
    lines = []
    for port in report["ports"]:
        lines.append(f"{port['port']}  {port['name']}".strip())
        lines += [
            f"  {s['driver']} {s['id']}: {s['model']}, {s['baud']} baud" for s in port["servos"]
        ]
        lines += [f"  {problem}" for problem in port["problems"]]
        if not (port["servos"] or port["problems"]):
            lines.append("  No servo answers. If it has any, is their power supply on?")
    for camera in report["cameras"]:
        lines.append(f"{camera['driver']}: {camera['name']}")
        lines.append(f"  {camera['problem'] or 'Its image is ' + camera['picture']}")
    if report["station"]:
        lines += ["", "A station file to start from. The names are guesses: check each one.", ""]
        lines += report["station"].splitlines()
    click.echo("\n".join(map(printable, lines or ["No USB serial port or camera is plugged in."])))

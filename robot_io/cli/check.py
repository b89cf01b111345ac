"""`robot-io check`."""

import contextlib
import math
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.cli.policy_report import print_policy, report_policy
from robot_io.errors import InputError
from robot_io.launch_args.arguments import parse_arguments

if TYPE_CHECKING:
    from robot_io.hal.device import Device
    from robot_io.policy.policy import Policy
    from robot_io.station.spec.station import Station

_RATES = ("velocity", "acceleration", "jerk", "effort")


@click.command()
@click.argument("station")
@click.argument("policy", required=False)
@click.option("--backend", default="sim", help="As the launch argument; no port is opened.")
@json_option
def check(station: str, policy: str | None, backend: str, as_json: bool) -> None:
    """Check a station and a policy, and show each limit in force and its source."""
    from robot_io.station.resolve.load import load_station

    arguments = parse_arguments({"station": station, "backend": backend})
    loaded = load_station(arguments.station, arguments.backend, strict=True)
    report: dict[str, Any] = {
        "name": loaded.name,
        "devices": {name: _device(device, loaded) for name, device in loaded.devices.items()},
        "stop_button": loaded.stop_button,
        "keep_out": _keep_outs(loaded),
        "notes": list(loaded.notes),
    }
    if policy:
        from robot_io.policy.loading import load_policy
        from robot_io.policy.source import find_manifest

        bound = load_policy(find_manifest(policy), loaded, arguments.backend)
        with contextlib.closing(bound.engine):
            report["policy"] = report_policy(bound)
        report["notes"] = [*bound.needs.station.notes, *_beyond_hardware(bound, arguments.station)]
    if as_json:
        print_json(report)
    else:
        _print(report)


def _beyond_hardware(policy: "Policy", station: str) -> list[str]:
    """What the simulator takes, and the drivers that it stands in for would not."""
    from robot_io.policy.loading import lacking_modes
    from robot_io.station.resolve.load import load_wiring
    from robot_io.station.resolve.rules import modes_of

    try:
        plans, devices = load_wiring(station)
    except InputError:  # the station's own notes tell of that
        return []
    modes = {name: modes_of(devices[name], plan) for plan in plans for name in plan.devices}
    return [f"this can only be simulated: {lack}" for lack in lacking_modes(policy, modes)]


def _keep_outs(station: "Station") -> list[str]:
    from robot_io.station.spec.station import KEEP_OUT

    model = station.model()
    names = (model.geom(index).name for index in range(model.ngeom))
    return [name.removeprefix(KEEP_OUT) for name in names if name.startswith(KEEP_OUT)]


def _device(device: "Device", station: "Station") -> dict[str, Any]:
    rules = station.rules[device.name]
    limits = device.limits
    joints = {}
    if device.actuated:
        for index, joint in enumerate(device.joints):
            joints[joint] = {
                "position": [limits.lower[index], limits.upper[index]],
                **{name: getattr(limits, name)[index] for name in _RATES},
                "sources": station.limit_sources[joint],
            }
    numbers = (
        "timeout",
        "low_pass",
        "tool_speed",
        "tracking_error",
        "temperature",
        "force",
        "torque",
        "tilt",
        "frozen_after",
    )
    safety = {}
    for name in numbers:
        value = getattr(rules, name)
        if value and value < math.inf:
            safety[name] = value
    if device.actuated:
        names = ("fallback", "smooth", "avoid_collisions", "workspace")
        safety = {
            name: getattr(rules, name) for name in names if getattr(rules, name) is not None
        } | safety
    driver = next(c.driver for c in station.connections if device.name in c.devices)
    return {
        "kind": device.kind,
        "rate": device.rate,
        "driver": driver,
        "safety": safety,
        "joints": joints,
    }


def _print(report: dict[str, Any]) -> None:
    for name, device in report["devices"].items():
        safety = ", ".join(f"{key} {value}" for key, value in device["safety"].items())
        click.echo(
            f"{name}: {device['kind']} at {device['rate']:g} Hz, on {device['driver']}. {safety}"
        )
        if device["joints"]:
            sources = list(
                dict.fromkeys(s for j in device["joints"].values() for s in j["sources"].values())
            )
            rows = ((joint, *_cells(limits, sources)) for joint, limits in device["joints"].items())
            print_table(("joint", "lower", "upper", *_RATES), rows)
            click.echo(
                "  ".join(f"[{n}] {printable(source)}" for n, source in enumerate(sources, 1))
                + "\n"
            )
    click.echo(printable(f"Stop button: {report['stop_button'] or 'none'}"))
    click.echo(printable(f"Keep-outs: {', '.join(report['keep_out']) or 'none'}"))
    if "policy" in report:
        print_policy(report["policy"])
    for note in report["notes"]:
        click.echo(printable(f"Note: {note}"))
    click.echo(printable(f"{report['name']} is sound."))


def _cells(limits: dict[str, Any], sources: list[str]) -> list[str]:
    values = dict(zip(("lower", "upper"), limits["position"], strict=True)) | {
        n: limits[n] for n in _RATES
    }
    return [
        f"{value:.5g} [{sources.index(limits['sources'][name]) + 1}]"
        if name in limits["sources"]
        else "none"
        for name, value in values.items()
    ]

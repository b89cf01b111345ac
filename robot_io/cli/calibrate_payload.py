"""robot-io calibrate payload"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from robot_io.cli.output import json_option, namespace_option, print_json, print_table
from robot_io.errors import InputError, suggest

if TYPE_CHECKING:
    from robot_io.bringup.calibration.payload_fit import RestingPoses

_RATE = 50


@click.command()
@click.argument("sensor", required=False)
@click.option("--bag", type=click.Path(path_type=Path), help="An episode to read instead.")
@click.option(
    "--poses",
    type=click.IntRange(4, 50),
    default=6,
    show_default=True,
    help="How many orientations of a running station to wait for.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86400),
    default=300,
    show_default=True,
    help="Seconds after which to make do with those seen, as Ctrl-C does.",
)
@namespace_option
@json_option
def payload(
    sensor: str | None,
    bag: Path | None,
    poses: int,
    timeout: int,
    namespace: str | None,
    as_json: bool,
) -> None:
    """Find the mass and centre of mass of what a force sensor carries.

    It moves nothing. Turn the tool to several orientations yourself, and let it rest in each with
    nothing touching it. SENSOR can be left out if there is only one.
    """
    rests = _from_bag(bag, sensor) if bag else _from_station(namespace, sensor, poses, timeout)
    fit = rests.fit()
    center = ", ".join(f"{round(value, 4) + 0:g}" for value in fit.center)
    snippet = (
        f"devices:\n  {rests.devices[0]}:\n"
        f"    payload: {{mass: {round(fit.mass, 4):g}, center: [{center}]}}"
    )
    if fit.warning:
        snippet = ""
    if as_json:
        print_json({"sensor": rests.devices[0], **fit._asdict(), "snippet": snippet})
    else:
        rows = [
            (" ".join(f"{v:+.2f}" for v in p["down"]), p["force_residual"], p["torque_residual"])
            for p in fit.poses
        ]
        rows.append(("root mean square", fit.force_residual, fit.torque_residual))
        print_table(
            ("Down, in the sensor's frame", "Residual, N", "Residual, N m"),
            [(name, f"{force:.3f}", f"{torque:.4f}") for name, force, torque in rows],
        )
        advice = fit.warning or "Put this in the station file, launch it, and tare once:"
        click.echo(f"\n{advice}\n\n{snippet}".rstrip())
    raise SystemExit(1 if fit.warning else 0)


def _choose(sensor: str | None, sensors: Mapping[str, object], where: str) -> str:
    if not sensors:
        raise InputError(f"{where} has no force sensor.")
    if sensor is None and len(sensors) > 1:
        raise InputError(f"Name the force sensor. {suggest('', sensors)}")
    if sensor is not None and sensor not in sensors:
        raise InputError(f'{where} has no force sensor "{sensor}". {suggest(sensor, sensors)}')
    return sensor or next(iter(sensors))


def _from_bag(path: Path, sensor: str | None) -> "RestingPoses":
    import msgspec

    from robot_io.bringup.calibration.payload_fit import RestingPoses
    from robot_io.recording.read.bag import Bag
    from robot_io.recording.read.frames import frames_of
    from robot_io.station.spec.force import WrenchRules

    with Bag(path.expanduser()) as bag:
        bag.require_ours()
        if "wrenches" not in bag.metadata:
            raise InputError(f"{path} does not say how its sensors are mounted. Record it anew.")
        sensor = _choose(sensor, bag.metadata["wrenches"], str(path))
        rests = RestingPoses(sensor, msgspec.convert(bag.metadata["wrenches"][sensor], WrenchRules))
        for frame in frames_of(bag, _RATE, rests.devices):
            rests.add(frame.time, frame)
    return rests


def _from_station(
    namespace: str | None, sensor: str | None, wanted: int, timeout: int
) -> "RestingPoses":
    from robot_io.api import Robot
    from robot_io.bringup.calibration.payload_fit import RestingPoses
    from robot_io.ipc.run_folder import RunFolder
    from robot_io.runtime.sessions import Attached

    session = Attached(RunFolder.find_one(namespace))
    with Robot(session) as robot, contextlib.suppress(KeyboardInterrupt):
        sensors = {name: r.wrench for name, r in session.plan.station.rules.items() if r.wrench}
        sensor = _choose(sensor, sensors, "The station")
        rests = RestingPoses(sensor, sensors[sensor])
        end = robot.time + timeout
        taken = 0
        click.echo(f"Turn {sensor} to {wanted} orientations, and let it rest in each.", err=True)
        while robot.time < end and (len(rests.poses) < wanted or rests.shortfall()):
            rests.add(robot.time, robot.observe())
            if len(rests.poses) != taken:
                taken = len(rests.poses)
                more = rests.shortfall() if taken >= wanted else "Go on to the next."
                click.echo(f"{taken} of {wanted} taken. {more}", err=True)
            robot.sleep(1 / _RATE)
    return rests

"""`robot-io relax`."""

import click

from robot_io.cli.output import json_option, namespace_option, print_json
from robot_io.errors import StationError


@click.command()
@click.argument("station", required=False)
@click.option("--here", is_flag=True, help="Let go at once, where it is. Support the arm first.")
@click.option(
    "--backend",
    type=click.Choice(["hardware", "emulated", "sim"]),
    default="hardware",
    show_default=True,
    help="What STATION is started on.",
)
@namespace_option
@json_option
def relax(
    station: str | None, here: bool, backend: str, namespace: str | None, as_json: bool
) -> None:
    """Bring each arm to its rest pose, and switch the torque off.

    It acts on the running station. If none is running, name the STATION to start for it.
    """
    import robot_io

    try:
        if station:
            robot = robot_io.start(
                station, backend=backend, enable=False, namespace=namespace or ""
            )
        else:
            robot = robot_io.connect(namespace)
        with robot:
            robot.relax(rest=not here)
        success = True
        message = "The torque is off."
    except StationError as refusal:
        success = False
        message = str(refusal)
    if as_json:
        print_json({"success": success, "message": message})
    else:
        click.echo(message, err=not success)
    raise SystemExit(0 if success else 1)

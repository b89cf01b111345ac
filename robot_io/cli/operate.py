"""The commands that change a running station's state."""

import click

from robot_io.cli.output import json_option, namespace_option, print_json, printable
from robot_io.errors import StationError
from robot_io.ipc.estop import estop_stations
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder


def _report(outcomes: list[tuple[bool, str]], as_json: bool) -> None:
    success = all(ok for ok, _ in outcomes)
    message = "\n".join(printable(text) for _, text in outcomes)
    if as_json:
        print_json({"success": success, "message": message})
    else:
        click.echo(message, err=not success)
    raise SystemExit(0 if success else 1)


def _act(name: str, method: str, description: str) -> click.Command:
    @click.command(name, help=description)
    @namespace_option
    @json_option
    def act(namespace: str | None, as_json: bool) -> None:
        try:
            outcome = True, getattr(Operator.of(RunFolder.find_one(namespace)), method)()
        except StationError as refusal:
            outcome = False, str(refusal)
        _report([outcome], as_json)

    return act


@click.command()
@namespace_option
@json_option
def estop(namespace: str | None, as_json: bool) -> None:
    """Stop every device, until `reset`.

    With no --namespace it stops all of your stations on this computer, in every ROS domain. As root
    it stops every user's. `--namespace /` names the station that has none.
    """
    _report(estop_stations(namespace, "`robot-io estop` was run."), as_json)


COMMANDS = (
    estop,
    _act("enable", "enable", "Let the station move: from idle or fallback to active."),
    _act("disable", "disable", "Stop the station in good order: from active to idle."),
    _act("reset", "reset", "Clear an e-stop, a fallback and the devices' own faults: to idle."),
)

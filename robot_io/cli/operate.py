"""The commands that change a running station's state."""

import click

from robot_io.cli.output import json_option, namespace_option, print_json
from robot_io.control.operator import Operator
from robot_io.control.run_folder import RunFolder
from robot_io.errors import StationError


def _report(outcomes: list[tuple[bool, str]], as_json: bool) -> None:
    success, message = all(ok for ok, _ in outcomes), "\n".join(text for _, text in outcomes)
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

    With no --namespace it stops the station that has none, or else every station that is running.
    """
    outcomes = []
    try:
        runs = RunFolder.find(namespace)
    except StationError as error:
        runs, outcomes = [], [(False, str(error))]
    for run in runs:
        where = f"/{run.index['namespace']}: " if len(runs) > 1 else ""
        try:
            outcomes.append((True, where + Operator.of(run).estop("`robot-io estop` was run.")))
        except StationError as error:
            outcomes.append((False, where + str(error)))
    stopped = [run.path for run in runs]
    for run in RunFolder.running() if runs else ():
        if run.path not in stopped and run.index["domain"] == runs[0].index["domain"]:
            outcomes.append((True, f"The station in /{run.index['namespace']} was not stopped."))
    _report(outcomes, as_json)


COMMANDS = (
    estop,
    _act("enable", "enable", "Let the station move: from idle or fallback to active."),
    _act("disable", "disable", "Stop the station in good order: from active to idle."),
    _act("reset", "reset", "Clear an e-stop, a fallback and the devices' own faults: to idle."),
)

import click

from robot_io.cli.output import json_option, namespace_option, print_json, printable
from robot_io.ipc.episodes import ACTS, OUTCOMES, act_on_episode
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder


@click.command()
@click.argument("act", type=click.Choice(list(ACTS)))
@click.option("--task", default="", help="What the robot is doing.")
@click.option("--outcome", type=click.Choice(OUTCOMES), help="How it went.")
@click.option("--notes", default="", help="Anything else.")
@namespace_option
@json_option
def episode(
    act: str, task: str, outcome: str | None, notes: str, namespace: str | None, as_json: bool
) -> None:
    """Start, stop or discard an episode of a running station."""
    operator = Operator.of(RunFolder.find_one(namespace))
    message = ACTS[act].format(path := act_on_episode(operator, act, task, outcome or "", notes))
    if as_json:
        return print_json({"success": True, "message": message, "path": str(path)})
    click.echo(printable(message))

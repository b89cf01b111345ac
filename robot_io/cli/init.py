"""`robot-io init`."""

import os
import shlex
from pathlib import Path

import click

from robot_io.cli.output import printable
from robot_io.errors import InputError


@click.command()
@click.argument("model")
@click.argument("arguments", nargs=-1, metavar="[NAME:=VALUE]...")
@click.option("--out", "-o", default="station.yaml", show_default=True, help="The file to write.")
def init(model: str, arguments: tuple[str, ...], out: str) -> None:
    """Write a first station file for a URDF, xacro or MJCF. NAME:=VALUE are xacro's arguments."""
    from robot_io.files.paths import expand_path
    from robot_io.station.draft.station_text import draft_station
    from robot_io.station.model.description_topic import PREFIX
    from robot_io.station.resolve.load import load_station

    values = _parse(arguments)
    target = expand_path(out)
    if os.path.lexists(target):
        raise InputError(f"{target} exists, and is not overwritten. Name another file with --out.")
    path, address = _find(model, target)
    draft = draft_station(path, address, values, is_own_file=not model.startswith(PREFIX))
    _create(target, draft.text)
    try:
        station = load_station(str(target))
    except BaseException:
        target.unlink()
        raise
    click.echo(printable(f"Wrote {out}. It guessed:"))
    for guess in draft.guesses:
        click.echo(printable(f"  {guess}"))
    for note in station.notes:
        click.echo(printable(f"Note: {note}"))
    click.echo(printable(f"Next: robot-io check {shlex.quote(out)}"))


def _parse(arguments: tuple[str, ...]) -> dict[str, str]:
    values = {}
    for argument in arguments:
        name, separator, value = argument.partition(":=")
        if not (name and separator):
            raise InputError(f"{argument}: write a xacro's argument as NAME:=VALUE.")
        if name in values:
            raise InputError(f"{name}: this argument is given twice.")
        values[name] = value
    return values


def _find(model: str, target: Path) -> tuple[Path, str]:
    """The model's file, and how the station file at `target` names it."""
    from robot_io.files.yaml_file import Document
    from robot_io.station.model.robot import find_model, is_address

    here = Path.cwd() / target.name
    try:
        path = find_model(model, Document(here), ())
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{here}:1: ")) from None
    if is_address(model):
        return path, model
    shared = Path(os.path.commonpath([path, target]))
    is_far = shared == shared.parent
    return path, str(path) if is_far else os.path.relpath(path, target.parent)


def _create(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{target} can't be written: {error.strerror}.") from None

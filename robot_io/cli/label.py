from pathlib import Path
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import InputError
from robot_io.ipc.episodes import OUTCOMES


@click.command()
@click.argument("episodes", nargs=-1, required=True, metavar="EPISODE...")
@click.option("--task", help="The task description.")
@click.option("--outcome", type=click.Choice(OUTCOMES, case_sensitive=False), help="How it went.")
@click.option("--notes", help="Anything else.")
@click.option(
    "--trim",
    metavar="FROM:TO",
    help="The part to keep, in seconds from the recorded start. Either may be left out, "
    "and : alone keeps all of it again.",
)
@click.option("--discard", is_flag=True, help="Leave it out of exports. Nothing is deleted.")
@click.option("--restore", is_flag=True, help="Undo a discard.")
@json_option
def label(
    episodes: tuple[str, ...],
    trim: str | None,
    discard: bool,
    restore: bool,
    as_json: bool,
    **texts: str | None,
) -> None:
    """Change episodes' task description, outcome and notes; trim, discard or restore them.

    The recorded samples stay as they are. EPISODE may be a folder of episodes. With no option,
    it shows the labels.
    """
    from robot_io.files.paths import expand_path
    from robot_io.recording.format.folders import locate
    from robot_io.recording.format.labels import set_labels
    from robot_io.recording.read.finding import find_bags

    if discard and restore:
        raise click.UsageError("Give --discard or --restore, not both.")
    changes: dict[str, Any] = {key: text for key, text in texts.items() if text is not None}
    if trim is not None:
        changes["trim"] = _parse_trim(trim)
    if discard or restore:
        changes["discarded"] = discard
    found = [bag for name in episodes for bag in find_bags(locate(expand_path(name)))]
    paths = list({path.resolve(): path for path in found}.values())
    for path in paths:  # all are checked before any is changed
        _check(path, changes)
    if changes:
        paths = [set_labels(path, **changes) for path in paths]
    reports = [_report(path) for path in paths]
    if as_json:
        return print_json({"episodes": reports})
    for report in reports:
        click.echo(printable(_in_words(report)))


def _parse_trim(text: str) -> tuple[float, float | None] | None:
    try:
        first, last = (part.strip().replace(",", ".") for part in text.split(":"))
        start = float(first or 0)
        end = float(last) if last else None
        if not (start >= 0 and (end is None or start < end)):
            raise ValueError
    except ValueError:
        raise InputError(
            f'--trim: "{text}" is not FROM:TO. Give seconds from the start, the earlier first, '
            "as in 1.5:12."
        ) from None
    return None if start == 0 and end is None else (start, end)


def _check(path: Path, changes: dict[str, Any]) -> None:
    from robot_io.recording.format.labels import read_labels
    from robot_io.recording.read.bag import Bag

    read_labels(path)
    with Bag(path, salvage=True, trimmed=False) as bag:
        if not changes.get("trim"):
            return
        start, end = bag.recorded_span()
    length = (end - start) / 1e9
    if changes["trim"][0] >= length:
        raise InputError(f"--trim: {path} lasts {length:g} s, so nothing of it would be left.")


def _report(path: Path) -> dict[str, Any]:
    from robot_io.recording.format.labels import TEXTS, is_discarded
    from robot_io.recording.read.bag import Bag

    with Bag(path, salvage=True, trimmed=False) as bag:
        texts = {key: bag.metadata.get(key, "") for key in TEXTS}
        discarded = is_discarded(path, bag.labels)
        return {"path": str(path), **texts, "trim": bag.labels.trim, "discarded": discarded}


def _in_words(report: dict[str, Any]) -> str:
    from robot_io.recording.inspect.wording import labels

    parts = [f"{name.lower()}: {text}" for name, text in labels(report).items()]
    if report["discarded"]:
        parts.append("discarded")
    return f"{report['path']}: {'; '.join(parts) or 'no labels'}"

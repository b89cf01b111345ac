from collections.abc import Iterator
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import InputError


@click.command()
@click.argument("bag")
@json_option
def recover(bag: str, as_json: bool) -> None:
    """Index a torn or damaged bag in place, and say what was lost.

    The torn file is kept beside it. BAG may be a folder of episodes; whole ones are left alone.
    """
    from robot_io.files.paths import expand_path
    from robot_io.recording.read.finding import find_bags
    from robot_io.recording.write import recovery

    path = expand_path(bag)
    bags = find_bags(path)
    reports = []
    for found in bags:
        try:
            reports.append(recovery.recover(found))
        except InputError as error:
            if bags == [path]:
                raise
            reports.append({"path": str(found), "error": str(error)})
    if as_json:
        print_json(reports[0] if bags == [path] else {"path": str(path), "episodes": reports})
    else:
        click.echo("\n".join(printable(line) for report in reports for line in _lines(report)))
    raise SystemExit(2 if any("error" in report for report in reports) else 0)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    if "error" in report or not report["changed"]:
        yield report.get("error") or f"{report['path']} is whole."
        return
    yield f"{report['path']}: recovered {report['messages']} messages, {report['duration']:.1f} s."
    for file in report["files"]:
        for loss in file["losses"]:
            if loss["cause"]:
                yield f"  Lost {loss['size']} bytes from byte {loss['offset']}: {loss['cause']}."
            else:
                yield f"  Lost the end: {loss['size']} torn bytes, and what was not yet written."
        for start, end in file["holes"]:
            yield f"  Messages are missing from {start:.2f} s to {end:.2f} s."
        yield f"  The original is kept as {file['original']}."
    if not report["files"]:
        yield "  Nothing was lost: only metadata.yaml had to be written."
    elif report["lost_messages"] is not None:
        yield f"  By the bag's own count, {report['lost_messages']} messages were lost with that."

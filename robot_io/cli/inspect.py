from pathlib import Path
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.errors import InputError


@click.command()
@click.argument("bag")
@click.option("--html", metavar="FILE", help="Also write a report, with plots and thumbnails.")
@json_option
def inspect(bag: str, html: str | None, as_json: bool) -> None:
    """Show what is in a bag, and whether it is fit to train on.

    BAG is an episode, a folder of episodes, or any other rosbag2 folder or .mcap file.
    """
    from robot_io.files.yaml_file import expand_path
    from robot_io.recording.inspect import wording
    from robot_io.recording.inspect.report import Report
    from robot_io.recording.inspect.summary import summarize
    from robot_io.recording.read.finding import find_bags

    bags = find_bags(path := expand_path(bag))
    report = Report(expand_path(html)) if html else None
    examine = report.add if report else summarize

    def examine_among_others(path: Path) -> dict[str, Any]:
        try:
            return examine(path)
        except InputError as error:
            return {"path": str(path), "verdict": "poor", "reasons": [str(error)]}

    alone = bags == [path]
    summaries = [examine(path)] if alone else [examine_among_others(path) for path in bags]
    if report:
        report.save(path.name, summaries)
    if as_json:
        return print_json(summaries[0] if alone else {"path": str(path), "episodes": summaries})
    if alone:
        print_summary(summaries[0])
    else:
        print_table(*wording.episode_table(summaries))
        click.echo(f"\n{wording.tally(summaries)}")
    if report:
        click.echo(printable(f"Report: {report.path}"))


def print_summary(summary: dict[str, Any]) -> None:
    from robot_io.recording.inspect import wording

    print_table(*wording.topic_table(summary))
    lines = [""]
    for title, section in wording.sections(summary).items():
        lines += [f"{title}:", *(f"  {line}" for line in section)]
    lines += [f"{label}: {text}" for label, text in wording.labels(summary).items()]
    lines += [f"Verdict: {summary['verdict']}", *(f"  {reason}" for reason in summary["reasons"])]
    lines.append(f"Bag: {summary['path']} ({wording.headline(summary)})")
    click.echo("\n".join(map(printable, lines)))

from pathlib import Path
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.cli.topics import episode_option
from robot_io.errors import InputError


@click.command()
@click.argument("bag")
@click.option("--html", metavar="FILE", help="Also write a report, with plots and thumbnails.")
@episode_option
@json_option
def inspect(bag: str, html: str | None, episode: int | None, as_json: bool) -> None:
    """Show what is in a bag, and whether it is fit to train on.

    BAG is an episode, a folder of episodes, any other tool's bag (MCAP, SQLite or ROS 1), or a
    LeRobot dataset.
    """
    from robot_io.datasets.locating import place_in_dataset, with_episode
    from robot_io.files.paths import expand_path
    from robot_io.recording.inspect import wording
    from robot_io.recording.inspect.report import Report
    from robot_io.recording.inspect.summary import summarize
    from robot_io.recording.read.finding import find_bags

    path = with_episode(expand_path(bag), episode)
    report = Report(expand_path(html)) if html else None
    if place := place_in_dataset(path):
        return _inspect_dataset(*place, report, as_json)
    bags = find_bags(path)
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


def _inspect_dataset(root: Path, only: int | None, report: Any, as_json: bool) -> None:
    from robot_io.datasets.locating import open_dataset

    dataset = open_dataset(root)

    from robot_io.datasets.lerobot.episode import DatasetEpisode
    from robot_io.datasets.lerobot.summary import summarize_dataset
    from robot_io.recording.inspect import wording

    summary = summarize_dataset(dataset, only)
    episodes = summary["episodes"]
    if report:
        for episode in episodes:
            if not episode["reasons"]:
                report.add_episode(DatasetEpisode(dataset, episode["index"]), episode)
        report.save(root.name, episodes)
    if as_json:
        return print_json(summary)
    rows = [
        (key, feature["dtype"], "x".join(map(str, feature["shape"])))
        for key, feature in summary["features"].items()
    ]
    print_table(("feature", "type", "shape"), rows)
    click.echo()
    print_table(*wording.episode_table(episodes))
    lines = ["", wording.tally(episodes)]
    lines += [f"{key} is the simulator's truth." for key in summary["simulator_truth"]]
    size = f"{summary['frames']} frames at {summary['fps']:g} Hz"
    lines.append(f"Dataset: {root} ({summary['format']}, {size})")
    if report:
        lines.append(f"Report: {report.path}")
    click.echo("\n".join(map(printable, lines)))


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

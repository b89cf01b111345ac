from typing import Any

import click

from robot_io.cli.output import json_option, print_json, print_table, printable


@click.command()
@click.argument("bag")
@json_option
def inspect(bag: str, as_json: bool) -> None:
    """Show what is in a bag."""
    from robot_io.recording.summary import summarize
    from robot_io.station.yaml_file import expand_path

    summary = summarize(expand_path(bag))
    print_json(summary) if as_json else print_summary(summary)


def print_summary(summary: dict[str, Any]) -> None:
    def number(value: float | None, scale: float = 1) -> str:
        return "" if value is None else f"{value * scale:.1f}"

    print_table(
        ("topic", "messages", "rate, Hz", "skew, ms", "dropped"),
        (
            (
                name,
                topic["count"],
                number(topic.get("rate")),
                number(topic.get("skew"), 1000),
                topic.get("dropped"),
            )
            for name, topic in summary["topics"].items()
        ),
    )
    click.echo("\nSafety events:")
    for event in summary["events"]:
        click.echo(printable(f"  {event['time']:6.2f} s  {event['state']}: {event['reason']}"))
    click.echo(printable(f"Bag: {summary['path']} ({summary['duration']:.1f} s)"))

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.cli.topics import take_mapping, topic_options
from robot_io.datasets.lerobot.options import EXTRAS, Execution, Options


@click.group()
def export() -> None:
    """Turn episodes into a dataset."""


@export.command()
@click.argument("bags", nargs=-1, required=True)
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--append", is_flag=True, help="Add the episodes that the dataset in DIR lacks.")
@click.option("--fps", type=click.IntRange(1, 1000), help="Default: the recorded frame rate.")
@click.option(
    "--units",
    type=click.Choice(["si", "lerobot"]),
    default="si",
    show_default=True,
    help="lerobot: joints in degrees, grippers in percent.",
)
@click.option(
    "--action",
    type=click.Choice(["command", "sent", "next"]),
    default="command",
    show_default=True,
    help="What was asked for, what safety let through, or the next frame's position.",
)
@click.option("--cartesian", is_flag=True, help="Give an arm's action as its tool's pose.")
@click.option("--add", multiple=True, type=click.Choice(EXTRAS), help="A further kind of feature.")
@click.option(
    "--omit",
    multiple=True,
    metavar="NAME",
    help="Leave out a feature, a device or a joint. * stands for any letters.",
)
@click.option("--task", default="", help="The task description of episodes that have none.")
@click.option("--include-poor", is_flag=True, help="Also take episodes whose verdict is poor.")
@topic_options
@click.option("--workers", type=click.IntRange(1, 1024), help="Processes (default: one a core).")
@click.option("--dask", "cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@json_option
def lerobot(bags: tuple[str, ...], out: str, as_json: bool, **options: Any) -> None:
    """Write a LeRobotDataset v3. BAGS are episodes, any other tool's bags, or folders of them.

    An export that was interrupted goes on when it is run again.
    """
    from robot_io.hal.extras import require

    require("pyarrow", "pyarrow", "robot-io export lerobot")

    from robot_io.datasets.lerobot.export import export_dataset
    from robot_io.files.paths import expand_path
    from robot_io.recording.read.finding import find_bags

    paths = list({p.resolve(): p for bag in bags for p in find_bags(expand_path(bag))}.values())
    mapping = take_mapping(options)
    execution = Execution(options.pop("append"), options.pop("workers"), options.pop("cluster"))
    with _progress(len(paths), as_json) as progress:
        chosen = Options(**options)
        report = export_dataset(paths, expand_path(out), chosen, progress, mapping, execution)
    if as_json:
        return print_json(report)
    click.echo("\n".join(map(printable, _in_words(report, len(paths)))))


@contextlib.contextmanager
def _progress(total: int, is_quiet: bool) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and in a log a line for each tenth."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    told = 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        job = bar.add_task("Exporting", total=total)

        def show(done: float) -> None:
            nonlocal told
            bar.update(job, completed=done)
            tenths = int(10 * done / total)
            if tenths > told and not (console.is_terminal or is_quiet):
                click.echo(f"Exporting: {10 * tenths}%", err=True)
                told = tenths

        yield show


def _in_words(report: dict[str, Any], given: int) -> Iterator[str]:
    yield from report["notes"]
    for item in report["left_out"]:
        yield f"Left out {item['path']}: {item['reason']}"
    for key in report.get("simulator_truth", ()):
        yield (
            f"{key} is the simulator's truth. A policy that is trained on it needs a sensor for "
            f"it on hardware. --omit {key} leaves it out."
        )
    if report["resumed"]:
        yield f"The interrupted export had finished {report['resumed']} of the episodes."
    size = f"{report['frames']} frames at {report['fps']} Hz"
    if report["added"] == len(report["episodes"]):
        yield f"Wrote {report['added']} of {given} episodes, {size}, to {report['path']}."
    else:
        whole = f"It now has {len(report['episodes'])}, with {size}"
        yield f"Added {report['added']} of {given} episodes to {report['path']}. {whole}."
    yield f"The manifest for a policy trained on it: {report['manifest']}"

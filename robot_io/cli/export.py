import click

from robot_io.cli.output import json_option, print_json, printable


@click.group()
def export() -> None:
    """Turn episodes into a dataset."""


@export.command()
@click.argument("bags", nargs=-1, required=True)
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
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
    type=click.Choice(["command", "sent"]),
    default="command",
    show_default=True,
    help="What was asked for, or what safety let through.",
)
@click.option("--task", default="", help="For episodes that have none.")
@click.option("--include-poor", is_flag=True, help="Also take episodes whose verdict is poor.")
@json_option
def lerobot(bags: tuple[str, ...], out: str, as_json: bool, **options: object) -> None:
    """Write a LeRobotDataset v3. BAGS are episodes, or folders of them."""
    from robot_io.hal.extras import require

    require("pyarrow", "pyarrow", "robot-io export lerobot")

    from rich.console import Console
    from rich.progress import Progress

    from robot_io.datasets.lerobot.export import Options, export_dataset
    from robot_io.files.yaml_file import expand_path
    from robot_io.recording.read.finding import find_bags

    paths = list({p.resolve(): p for bag in bags for p in find_bags(expand_path(bag))}.values())
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        job = bar.add_task("Exporting", total=len(paths))
        report = export_dataset(
            paths,
            expand_path(out),
            Options(**options),  # type: ignore[arg-type]
            lambda done: bar.update(job, completed=done),
        )
    if as_json:
        return print_json(report)
    lines = [f"Left out {item['path']}: {item['reason']}" for item in report["left_out"]]
    lines.append(
        f"Wrote {len(report['episodes'])} of {len(paths)} episodes, {report['frames']} frames at "
        f"{report['fps']} Hz, to {report['path']}."
    )
    lines.append(f"The manifest for a policy trained on it: {report['manifest']}")
    click.echo("\n".join(map(printable, lines)))

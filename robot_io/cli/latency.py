from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.cli.topics import episode_option

if TYPE_CHECKING:
    from robot_io.sim2real.logs.delay import Delay


def column_options(command: Callable) -> Callable:
    command = click.option(
        "--time-unit",
        type=click.Choice(["s", "ms", "us", "ns", "min", "h", "days"]),
        help="That of a CSV's times, if its heading does not say.",
    )(command)
    for name, many, text in (
        (
            "--measured",
            True,
            "The column that follows it. JOINT=COLUMN says whose. Both may repeat.",
        ),
        ("--commanded", True, "A CSV's column of commands."),
        ("--time", False, "A CSV's column of times."),
    ):
        command = click.option(name, metavar="COLUMN", multiple=many, help=text)(command)
    return command


@click.command()
@click.argument("file")
@column_options
@episode_option
@click.option(
    "--max-delay",
    type=click.FloatRange(0.01, 60),
    default=1.0,
    show_default=True,
    help="The longest delay to look for, in seconds.",
)
@click.option("--write", metavar="STATION", help="Put the delays into this station file.")
@click.option("--device", help="The one device to write.")
@json_option
def latency(
    file: str,
    time: str | None,
    time_unit: str | None,
    commanded: tuple[str, ...],
    measured: tuple[str, ...],
    episode: int | None,
    max_delay: float,
    write: str | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Measure the delay from command to motion, and of sensors behind the joints.

    FILE is a bag, a LeRobot dataset, a CSV or a BAM log. A CSV's columns are found by names such
    as target_x and actual_x, unless you give them.
    """
    from robot_io.datasets.locating import with_episode
    from robot_io.files.paths import expand_path
    from robot_io.sim2real.logs.columns import Columns
    from robot_io.sim2real.logs.latency import measure, overall, write_into

    if not max_delay > 0:
        raise click.BadParameter("give a number of seconds.", param_hint="--max-delay")
    path = with_episode(expand_path(file), episode)
    pairs = measure(path, Columns(time, commanded, measured, time_unit), max_delay)
    source = pairs[0].time_column if pairs else None
    written = write_into(write, pairs, device) if write else {}
    if as_json:
        rows = [{"from": p.first, "to": p.second, **p.found._asdict()} for p in pairs]
        taken = source._asdict() if source else None
        print_json({**overall(pairs)._asdict(), "time": taken, "pairs": rows, "written": written})
        return
    print_table(("From", "To", "Delay"), [(p.first, p.second, _in_words(p.found)) for p in pairs])
    click.echo(f"\nFrom command to motion: {_in_words(overall(pairs))}.")
    if source:
        click.echo(printable(f"In {file}, {source.in_words()}."))
    for name, keys in written.items():
        for key, value in keys.items():
            click.echo(printable(f"Wrote devices.{name}.{key}: {value} into {write}."))
    if write and not written:
        click.echo(printable(f"Nothing was written: no delay clearly differs from {write}'s."))


def _in_words(found: "Delay") -> str:
    if found.delay is None or found.uncertainty is None:
        return f"can't be told: {found.reason}"
    return f"{1000 * found.delay:.1f} ± {1000 * found.uncertainty:.1f} ms"

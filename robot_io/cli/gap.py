from pathlib import Path
from typing import TYPE_CHECKING

import click

from robot_io.cli.latency import column_options
from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.cli.topics import episode_option, units_option
from robot_io.errors import InputError

if TYPE_CHECKING:
    from robot_io.sim2real.logs.columns import Columns


@click.command()
@click.argument("bag")
@click.argument("other", required=False)
@click.option("--station", help="The twin. By default, the station as the bag has it.")
@click.option("--html", metavar="FILE", help="Also write a report.")
@column_options
@episode_option
@units_option
@json_option
def gap(
    bag: str,
    other: str | None,
    station: str | None,
    html: str | None,
    time: str | None,
    time_unit: str | None,
    commanded: tuple[str, ...],
    measured: tuple[str, ...],
    episode: int | None,
    units: str | None,
    as_json: bool,
) -> None:
    """Replay a recording's commands in the twin, and compare each joint and sensor.

    Given --station, BAG may also be another tool's bag, a LeRobot dataset, a CSV or a BAM log.

    With OTHER, each is a folder of episodes or a dataset, and nothing is replayed. Each sensor's
    distributions in the two are compared, by MMD, CORAL and a classifier.
    """
    from robot_io.datasets.locating import place_in_dataset, with_episode
    from robot_io.files.paths import expand_path
    from robot_io.recording.inspect.report import Report
    from robot_io.sim2real.logs.columns import Columns
    from robot_io.sim2real.logs.recordings import is_our_bag
    from robot_io.sim2real.twin import gap
    from robot_io.sim2real.twin.replay import Twin
    from robot_io.sim2real.twin.sources import read_recording

    page = Report(expand_path(html)).path if html else None
    columns = Columns(time, commanded, measured, time_unit, units)
    if other is not None:
        if episode is not None:
            raise InputError("--episode: two sets are compared whole. Leave this out.")
        _compare_sets(bag, other, station, columns, page, as_json)
        return
    path = with_episode(expand_path(bag), episode)
    if not station and (path.exists() or place_in_dataset(path)) and not is_our_bag(path):
        raise InputError(f"{path} has no twin of its own. Give --station.")
    twin = Twin.of_station(station) if station else Twin.of_bag(path)
    recording = read_recording(path, twin, columns, images=True)
    source = recording.time_column
    differences = gap.compare(recording, twin)
    result = gap.summarise(recording, differences)
    result["time"] = source._asdict() if source else None
    if page:
        gap.write_page(page, result, differences)
    if as_json:
        print_json(result)
    else:
        print_table(*gap.table_of(result))
        click.echo(f"\n{gap.headline(result)}")
        if source:
            click.echo(printable(f"In {bag}, {source.in_words()}."))
        click.echo(printable(f"Wrote {page}.") if page else "For plots, add --html FILE.")


def _compare_sets(
    first: str,
    second: str,
    station: str | None,
    columns: "Columns",
    page: Path | None,
    as_json: bool,
) -> None:
    from robot_io.sim2real.twin import gap_sets
    from robot_io.sim2real.twin.replay import Twin

    twin = Twin.of_station(station) if station else None
    result = gap_sets.compare_sets(first, second, twin, columns)
    if page:
        gap_sets.write_page(page, result)
    if as_json:
        print_json(result)
        return
    print_table(*gap_sets.table_of(result))
    click.echo()
    for line in gap_sets.conclusions(result):
        click.echo(printable(line))
    if page:
        click.echo(printable(f"Wrote {page}."))

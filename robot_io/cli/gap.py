import click

from robot_io.cli.latency import column_options
from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.errors import InputError


@click.command()
@click.argument("bag")
@click.option("--station", help="The twin. By default, the station as the bag has it.")
@click.option("--html", metavar="FILE", help="Also write a report with plots.")
@column_options
@json_option
def gap(
    bag: str,
    station: str | None,
    html: str | None,
    time: str | None,
    time_unit: str | None,
    commanded: tuple[str, ...],
    measured: tuple[str, ...],
    as_json: bool,
) -> None:
    """Replay a recording's commands in the twin, and compare each joint and sensor.

    BAG may also be a CSV or a BAM log, given --station.
    """
    from robot_io.files.yaml_file import expand_path
    from robot_io.recording.inspect.report import Report
    from robot_io.sim2real.logs.columns import Columns
    from robot_io.sim2real.logs.recordings import is_bag
    from robot_io.sim2real.twin import gap
    from robot_io.sim2real.twin.replay import Twin
    from robot_io.sim2real.twin.sources import read_recording

    path = expand_path(bag)
    page = Report(expand_path(html)).path if html else None
    if not station and path.is_file() and not is_bag(path):
        raise InputError(f"{path}: a log has no twin of its own. Give --station.")
    twin = Twin.of_station(station) if station else Twin.of_bag(path)
    columns = Columns(time, commanded, measured, time_unit)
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

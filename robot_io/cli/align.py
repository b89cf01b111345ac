import math

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.cli.topics import episode_option, units_option
from robot_io.errors import InputError

_CANNOT_TELL = 3


@click.command()
@click.argument("bag")
@click.option("--station", help="The one to fit. By default, the one that BAG was recorded on.")
@click.option("--out", metavar="DIR", help="A folder for station.yaml and the report.")
@click.option("--check", is_flag=True, help="Only tell whether a camera has left its mount.")
@click.option(
    "--since", metavar="BAG", help="Only tell whether one has moved since this recording."
)
@click.option("--html", metavar="FILE", help="With --check or --since, also write a report.")
@click.option("--camera", "cameras", multiple=True, help="Only this camera. It may repeat.")
@click.option(
    "--object", "objects", multiple=True, help="A body to fit, in place of the loose ones."
)
@click.option("--meshes", metavar="MODEL", help="The maker's model: a file, menagerie:NAME or own.")
@click.option(
    "--tolerance",
    type=(float, float),
    default=(3, 0.5),
    metavar="MM DEGREES",
    help="How well a mount must be known, and how far it may move.  [default: 3 0.5]",
)
@episode_option
@units_option
@json_option
def align(
    bag: str,
    station: str | None,
    out: str | None,
    check: bool,
    since: str | None,
    html: str | None,
    cameras: tuple[str, ...],
    objects: tuple[str, ...],
    meshes: str | None,
    tolerance: tuple[float, float],
    episode: int | None,
    units: str | None,
    as_json: bool,
) -> None:
    """Fit cameras' mounts and the scene's objects to a recording's images, with no board.

    It exits with 1 if a camera is not found, or nothing is better than the station. With --check or
    --since it exits with 1 if a camera has been bumped, and with 3 if it can't tell.
    """
    if bool(out) == bool(check or since):
        raise InputError("Give either --out DIR to fit, or --check or --since BAG to find a bump.")
    if out and html:
        raise InputError("--html: a fit's report goes in its --out folder. Leave this out.")
    if objects and not out:
        raise InputError("--object: objects are fitted only with --out. Leave this out.")
    if not (0 < tolerance[0] <= 50 and 0 < tolerance[1] <= 5):
        raise InputError("--tolerance: give up to 50 millimetres and up to 5 degrees, above 0.")

    from robot_io.datasets.locating import with_episode
    from robot_io.files.paths import expand_path
    from robot_io.recording.inspect.report import Report
    from robot_io.sim2real.align import bumps, fit, page
    from robot_io.sim2real.align.cameras import Gap
    from robot_io.sim2real.align.session import Options

    def say(line: str) -> None:
        click.echo(printable(line), err=True)

    path = with_episode(expand_path(bag), episode)
    limit = Gap(tolerance[0] / 1000, math.radians(tolerance[1]))
    options = Options(station, cameras, meshes, limit, units)
    if out:
        result = fit.align(path, expand_path(out), options, objects, say)
        has_failed = any(camera["problem"] for camera in result["cameras"].values())
        status = 1 if has_failed or not result["station"] else 0
    else:
        report = Report(expand_path(html)).path if html else None
        result = bumps.check(path, options, expand_path(since) if since else None, report, say)
        found = [camera["status"] for camera in result["cameras"].values()]
        status = 1 if bumps.MOVED in found else _CANNOT_TELL if bumps.UNKNOWN in found else 0
    if as_json:
        print_json(result)
    else:
        for table in page.tables_of(result):
            print_table(*table)
            click.echo()
        for line in page.lines_of(result):
            click.echo(printable(line))
        if written := " and ".join(filter(None, (result["station"], result["report"]))):
            click.echo(printable(f"Wrote {written}."))
    raise SystemExit(status)

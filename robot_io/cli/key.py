import click

from robot_io.cli.output import printable


@click.command()
@click.argument("station")
@click.option("--out", metavar="FILE", help="Write it here, and then launch with key:=FILE.")
def key(station: str, out: str | None) -> None:
    """Make the key that a station's hosts share.

    Run it on one host, and copy the file to the others. Whoever has it can command the robot.
    """
    from robot_io.files.paths import expand_path
    from robot_io.ipc.station_key import StationKey, usual_path
    from robot_io.station.resolve.load import load_station

    name = load_station(station).name
    path = expand_path(out) if out else usual_path(name)
    StationKey.generate().save(path)
    click.echo(printable(f"Wrote {path}."))
    if out:
        click.echo("Copy it to every other host with `scp -p`, and launch with key:=FILE.")
    else:
        click.echo("Copy it with `scp -p` to ~/.config/robot_io/keys/ on every other host.")

import click

from robot_io.cli.output import printable


@click.command()
@click.argument("bag")
@click.option("--save", metavar="FILE", help="Write a .rrd file, and open no window.")
def view(bag: str, save: str | None) -> None:
    """Open an episode in Rerun."""
    from robot_io.hal.extras import require

    require("rerun", "rerun-sdk", "robot-io view")

    from robot_io.files.yaml_file import expand_path
    from robot_io.recording.inspect import rerun_view

    if save:
        rerun_view.save(expand_path(bag), expand_path(save))
        click.echo(printable(f"Wrote {expand_path(save)}."))
    else:
        raise SystemExit(rerun_view.show(expand_path(bag)))

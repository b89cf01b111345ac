from typing import Any

import click

from robot_io.cli.output import printable
from robot_io.cli.topics import episode_option, take_mapping, topic_options


@click.command()
@click.argument("bag")
@click.option("--save", metavar="FILE", help="Write a .rrd file, and open no window.")
@episode_option
@topic_options
def view(bag: str, save: str | None, episode: int | None, **topics: Any) -> None:
    """Open an episode in Rerun.

    BAG may also be another tool's bag, or a LeRobot dataset, whose first episode is the default.
    """
    from robot_io.hal.extras import require

    require("rerun", "rerun-sdk", "robot-io view")

    from robot_io.datasets.episodes import open_episode
    from robot_io.datasets.locating import with_episode
    from robot_io.files.paths import expand_path
    from robot_io.recording.inspect import rerun_view
    from robot_io.recording.read.opening import notes_on

    with open_episode(with_episode(expand_path(bag), episode), take_mapping(topics)) as opened:
        for note in notes_on(opened):
            click.echo(printable(note), err=True)
        if not save:
            raise SystemExit(rerun_view.show(opened))
        rerun_view.save(opened, expand_path(save))
    click.echo(printable(f"Wrote {expand_path(save)}."))

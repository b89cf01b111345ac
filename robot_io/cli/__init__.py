"""Private. The `robot-io` command. Each subcommand imports what it needs only when it runs."""

import io
import sys

import click

from robot_io import __version__
from robot_io.cli import (
    align,
    bench,
    bringup,
    calibrate,
    check,
    compare,
    demo,
    doctor,
    emulate,
    episode,
    evaluate,
    export,
    gap,
    identify,
    init,
    inspect,
    key,
    label,
    latency,
    launch,
    operate,
    policy,
    recover,
    relax,
    replay,
    review,
    scan,
    status,
    train,
    view,
)
from robot_io.errors import DeviceError, InputError, StationError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def command() -> None:
    """Real-time robot I/O on ROS 2. To see it work, run: robot-io demo"""


for subcommand in (
    align.align,
    bench.bench,
    bringup.bringup,
    calibrate.calibrate,
    check.check,
    compare.compare,
    demo.demo,
    doctor.doctor,
    emulate.emulate,
    episode.episode,
    evaluate.evaluate,
    export.export,
    gap.gap,
    identify.identify,
    init.init,
    inspect.inspect,
    key.key,
    label.label,
    latency.latency,
    launch.launch,
    policy.policy,
    recover.recover,
    relax.relax,
    replay.replay,
    review.review,
    scan.scan,
    status.status,
    train.train,
    view.view,
    *operate.COMMANDS,
):
    command.add_command(subcommand)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack ±, or a user's own letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command(prog_name="robot-io")
    except (InputError, StationError, DeviceError) as error:
        click.echo(f"{error}." if isinstance(error, DeviceError) else error, err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)

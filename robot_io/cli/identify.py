import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.latency import column_options
from robot_io.cli.output import json_option, namespace_option, print_json, print_table, printable
from robot_io.cli.topics import units_option
from robot_io.errors import InputError
from robot_io.launch_args.arguments import split_words

if TYPE_CHECKING:
    from robot_io.sim2real.sysid.identify import Job

_AMPLITUDE = 0.4
_FIRST_AMPLITUDE = 0.1


@click.command()
@click.argument("words", nargs=-1, metavar="[FILE | ARGUMENT:=VALUE]...")
@click.option("--out", default="fit", show_default=True, help="The fit's folder.")
@click.option("--station", help="Whose recordings these are. A bag knows.")
@click.option("--holdout", multiple=True, metavar="FILE", help="Judge on this; never fit to it.")
@click.option("--fresh", is_flag=True, help="Forget the folder's last fit and its recordings.")
@click.option("--residual/--no-residual", default=True, help="Also try a learned residual.")
@column_options
@units_option
@click.option(
    "--pendulum",
    nargs=2,
    type=click.FloatRange(1e-4, 1e3),
    metavar="KG METRES",
    help="A CSV is of one servo that swings this weight.",
)
@click.option("--excite", is_flag=True, help="Excite the station that is running.")
@click.option("--device", "devices", multiple=True, help="Excite only this. Repeat it for more.")
@click.option("--seconds", type=click.FloatRange(6, 600), default=24.0, show_default=True)
@click.option(
    "--amplitude",
    type=click.FloatRange(0.01, 1.5),
    help="How far an excitation swings, in radians: 0.4, or on hardware 0.1 the first time.",
)
@click.option("--yes", is_flag=True, help="Move hardware without asking.")
@namespace_option
@json_option
def identify(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Fit delay, gains, damping, armature, saturation, back-EMF and friction.

    Name bags, LeRobot datasets, CSVs, BAM logs or folders of them.
    Or give launch arguments, such as station:=so101
    backend:=hardware, to record an excitation first. A folder that has a fit is refined.
    A fit that is no better on held-out data is not written, and the exit status is then 1.
    """
    import os

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are too small for more
    from robot_io.files.paths import expand_path
    from robot_io.sim2real.logs.columns import Columns
    from robot_io.sim2real.logs.recordings import Pendulum
    from robot_io.sim2real.sysid.fit_folder import FitFolder
    from robot_io.sim2real.sysid.identify import Job, identify
    from robot_io.sim2real.twin.sources import files_in

    if any(
        map(
            math.isnan,
            (options["seconds"], options["amplitude"] or 0, *(options["pendulum"] or ())),
        )
    ):
        raise InputError("--seconds, --amplitude and --pendulum take numbers.")
    launching = [w for w in words if "=" in w and not os.path.exists(w)]
    arguments = split_words(launching)
    job = Job(
        FitFolder(expand_path(options["out"]), options["fresh"]),
        files_in((word for word in words if word not in launching), _say),
        files_in(options["holdout"], _say),
        options["station"],
        Columns(
            options["time"],
            options["commanded"],
            options["measured"],
            options["time_unit"],
            options["units"],
        ),
        options["pendulum"] and Pendulum(*options["pendulum"]),
        options["residual"],
    )
    if arguments or options["excite"]:
        job.require_usable()
        bag, station = _excite(arguments, job, options)
        job.files = [*job.files, bag]
        job.station = job.station or station
    result = identify(job, _say)
    if as_json:
        print_json(result)
    else:
        _print(result, options["out"])
    raise SystemExit(0 if result["written"] else 1)


def _print(result: dict[str, Any], out: str) -> None:
    from robot_io.sim2real.sysid import fit_report

    print_table(*fit_report.parameter_table(result))
    click.echo(f"{fit_report.LEGEND}\n")
    print_table(*fit_report.error_table(result))
    wrote = f"Wrote {', '.join(Path(f).name for f in result['files'].values())} in {out}."
    click.echo("\n" + "\n".join(map(printable, [*result["verdict"], *result["notes"], wrote])))


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


def _excite(arguments: dict[str, str], job: "Job", options: dict) -> tuple[Path, str]:
    """Returns the bag and the station's file. Each refit has another seed, so another path."""
    import msgspec

    from robot_io.api import Robot
    from robot_io.ipc.episodes import NOT_RECORDING
    from robot_io.ipc.run_folder import RunFolder
    from robot_io.launch_args.arguments import parse_arguments
    from robot_io.runtime.planning.planner import make_plan
    from robot_io.runtime.sessions import Attached, InLockstep, Session, Supervised
    from robot_io.sim2real.logs.bag_reading import read_episode
    from robot_io.sim2real.logs.recordings import is_our_bag
    from robot_io.sim2real.sysid.excitation import choose_devices, excite, require_no_stance, set_up
    from robot_io.sim2real.sysid.identify import require_alike

    folder = job.folder
    kept = folder.recordings()
    named = [read_episode(path) for path in (*job.files, *job.held_out) if is_our_bag(path)]
    session: Session
    if arguments:
        for name in ("policy", "teleop", "duration"):
            if name in arguments:
                raise InputError(
                    f"{name}: an excitation runs alone, for --seconds. Leave this out."
                )
        given = {
            "record": str(folder.path / "bags"),
            "namespace": options["namespace"],
            **arguments,
        }
        plan = make_plan(parse_arguments(given))
        station = set_up(plan.station, choose_devices(plan.station, options["devices"]))
        plan = msgspec.structs.replace(plan, station=station)
        session = InLockstep(plan) if plan.lockstep else Supervised(plan)
    else:
        session = Attached(RunFolder.find_one(options["namespace"]))
    with Robot(session) as robot:
        station = session.plan.station
        devices = choose_devices(station, options["devices"])
        real = station.real_devices
        require_alike([*kept, *named], any(device.name in real for device in station.actuated))
        if not arguments:
            require_no_stance(station, devices)
        if station.on_hardware:  # its owner sets it up
            station = set_up(station, devices)
        if not session.plan.record:
            raise InputError(NOT_RECORDING)

        def confirm(motion: str) -> None:
            _say(motion)
            if station.on_hardware and not options["yes"]:
                click.confirm("Is the space clear, and the stop in reach?", abort=True, err=True)
            if arguments and robot.status()["state"] == "idle":
                robot.enable()

        was_tried = any(recording.is_real and recording.is_excitation for recording in kept)
        is_untried = station.on_hardware and not was_tried  # the model may lack what stands nearby
        amplitude = options["amplitude"] or (_FIRST_AMPLITUDE if is_untried else _AMPLITUDE)
        size = options["seconds"], amplitude, session.plan.seed + len(kept)
        bag = excite(robot, station.model(), devices, *size, confirm, session.plan.lockstep)
        return bag, station.files[0]

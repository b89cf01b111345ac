import math
import signal
from functools import partial
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, print_table, printable
from robot_io.errors import InputError

_MOST_VALUES = 1000


@click.command()
@click.argument("task")
@click.option("--station", help="In place of the task's.")
@click.option("--policy", help="In place of the task's.")
@click.option("--out", default="evaluation", show_default=True, help="The folder for the results.")
@click.option("--trials", type=click.IntRange(1, 100_000), help="Of each condition and value.")
@click.option("--seed", type=click.IntRange(0, 2**62), default=0, help="That of the first trial.")
@click.option("--condition", "conditions", multiple=True, help="Only this one. It may be repeated.")
@click.option("--sweep", metavar="KEY=VALUES", help="An imperfection: KEY=1,2 or KEY=FROM:TO:STEP.")
@click.option(
    "--envelope",
    is_flag=True,
    help="Find how much delay, friction, mass and camera error it bears.",
)
@click.option(
    "--quantity", "quantities", multiple=True, help="Widen only this. It may be repeated."
)
@click.option("--fit", metavar="FOLDER", help="Say if this robot, from `identify`, lies inside.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Processes (default: one a core).")
@click.option("--dask", "cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--backend", default="sim", help="As the launch argument. Unless sim, you judge.")
@click.option("--unattended", is_flag=True, help="On emulators, the task's checks judge instead.")
@click.option("--stage", default="", help="As the launch argument.")
@click.option("--namespace", default="", help="As the launch argument.")
@click.option(
    "--bags",
    type=click.Choice(["failures", "all", "none"]),
    help="Which trials' bags to keep (default: failures, or for an envelope none).",
)
@json_option
def evaluate(
    task: str,
    station: str | None,
    policy: str | None,
    out: str,
    trials: int | None,
    seed: int,
    conditions: tuple[str, ...],
    sweep: str | None,
    envelope: bool,
    quantities: tuple[str, ...],
    fit: str | None,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run seeded trials of a policy, and report its success rate and its failures.

    TASK is a task file, or a built-in task such as so101_place. Run the same command again to go on
    after an interruption. The exit status is 1 while trials are missing.
    """
    from robot_io.files.paths import expand_path
    from robot_io.sim2real.evaluation import page as evaluation_page
    from robot_io.sim2real.evaluation import runner, summary
    from robot_io.sim2real.evaluation.envelope import runner as envelope_runner
    from robot_io.sim2real.evaluation.envelope import words
    from robot_io.sim2real.evaluation.task import Task
    from robot_io.sim2real.evaluation.trial_attended import run_attended
    from robot_io.sim2real.evaluation.trial_emulated import run_emulated
    from robot_io.sim2real.evaluation.trial_setup import Bench, Setup
    from robot_io.sim2real.evaluation.trial_workers import run_all

    parameter, values = _parse_sweep(sweep) if sweep is not None else ("", [])
    if envelope and parameter:
        raise InputError("--envelope chooses its own values. Leave --sweep out.")
    if (quantities or fit is not None) and not envelope:
        raise InputError("--quantity and --fit are for an envelope. Add --envelope.")
    read = Task(task)
    options["bags"] = options["bags"] or ("none" if envelope else "failures")
    if envelope:
        options["envelope"] = envelope_runner.choose_condition(read, conditions)
    folder = expand_path(out)
    named = read.named("station", station), read.named("policy", policy)
    bench = Bench(Setup(str(read.path), *named, str(folder), parameter=parameter, **options))
    if bench.real_time and (sweep or envelope or workers or cluster):
        raise InputError(
            "--sweep, --envelope, --workers and --dask are for --backend sim. Leave them out."
        )
    seeds = range(seed, seed + (trials or read.file.trials))
    chosen = [] if envelope else runner.choose_trials(bench, conditions, values, seeds)
    notes = [*read.notes, *bench.plan.station.notes]
    for name in dict.fromkeys(trial.condition for trial in chosen):
        notes += [f"{name}: {note}" for note in bench.ignored.get(name, ())]
    if bench.attended and not bench.plan.station.on_hardware:
        notes.append("You judge these trials. With --unattended, the task's checks do.")
    for note in notes:
        click.echo(printable(f"[note] {note.replace('stage:=', '--stage ')}"), err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run: runner.Runner = partial(run_all, workers=workers, cluster=cluster)
    if bench.real_time:
        run = run_attended if bench.attended else run_emulated
    if envelope:
        report = envelope_runner.evaluate(bench, quantities, seeds, fit, run)
    else:
        report = runner.evaluate(bench, chosen, run)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(map(printable, summary.headline(report))))
        wording = words if envelope else summary
        print_table(*wording.table(report))
        page = f"The report is {folder / evaluation_page.PAGE}"
        click.echo("\n".join(map(printable, [*wording.findings(report), page])))
    raise SystemExit(0 if report["complete"] else 1)


def _parse_sweep(text: str) -> tuple[str, list[float]]:
    parameter, _, given = (part.strip() for part in text.partition("="))
    try:
        values = [float(word) for word in given.split(":" if ":" in given else ",")]
        if ":" in given:
            low, high, step = values
            count = min(math.floor((high - low) / step + 1e-9), _MOST_VALUES) + 1
            values = [float(f"{round(low + index * step, 12):.12g}") for index in range(count)]
    except (ValueError, ArithmeticError):
        values = []
    if not (parameter and 0 < len(values) <= _MOST_VALUES):
        raise InputError(
            f"--sweep: write a key of `imperfections` and up to {_MOST_VALUES} values, such as "
            "devices.arm.actuation_delay=0,0.02,0.05 or mass_scale=1:2:0.25."
        )
    return parameter, sorted(set(values))

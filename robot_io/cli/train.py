import math
import os
import signal
import time
from typing import TYPE_CHECKING

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import InputError
from robot_io.hal.extras import require

if TYPE_CHECKING:
    from robot_io.learning.trainer import Progress

_MINUTES = 10.0
_SHOW_EVERY = 5.0  # seconds


@click.command()
@click.argument("task")
@click.option("--station", help="In place of the task's, such as identify's randomised.yaml.")
@click.option("--out", default="training", show_default=True, help="The folder for the results.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help=f"The most CPU time, of all runs together (default: {_MINUTES:g}, unless --steps).",
)
@click.option("--steps", type=click.IntRange(1), help="Take this many, even once it succeeds.")
@click.option("--seed", type=click.IntRange(0, 2**62), default=0, help="For starts and weights.")
@click.option(
    "--rate",
    type=click.FloatRange(5, 100),
    default=10.0,
    show_default=True,
    help="The policy's ticks a second.",
)
@click.option(
    "--widen/--no-widen",
    default=True,
    help="Widen the station's ranges while the policy bears them (default), or keep them.",
)
@click.option(
    "--real",
    multiple=True,
    metavar="BAGS",
    help="A folder of the real robot's bags, to whose sensors the policy is adapted. May repeat.",
)
@click.option(
    "--adapt",
    type=click.Choice(["mmd", "coral", "dann"], case_sensitive=False),
    help="How --real aligns the policy's features (default: mmd).",
)
@json_option
def train(
    task: str,
    station: str | None,
    out: str,
    minutes: float | None,
    steps: int | None,
    seed: int,
    rate: float,
    widen: bool,
    real: tuple[str, ...],
    adapt: str | None,
    as_json: bool,
) -> None:
    """Learn a policy from a task's checks, in the simulator.

    TASK is a task file, or a built-in task such as so101_reach. Run the same command again to go on
    after an interruption, which gives the exit status 1.
    """
    began = time.process_time()
    for package in ("jax", "optax", "onnx"):
        require(package, "'jax>=0.6' 'optax>=0.2.5' onnx", "train")
    for option, value in (("--minutes", minutes), ("--rate", rate)):
        if value is not None and math.isnan(value):
            raise InputError(f"{option}: give a number.")
    if adapt and not real:
        raise InputError("--adapt: also give the recordings to adapt to, with --real.")
    os.environ.setdefault("JAX_PLATFORMS", "cpu")  # the networks are too small for anything else
    from robot_io.files.paths import expand_path
    from robot_io.learning.problem import Problem
    from robot_io.sim2real.evaluation.task import Task

    read = Task(task)
    problem = Problem(read, read.named("station", station), rate)
    for note in problem.notes:
        click.echo(printable(f"[note] {note}"), err=True)
    from robot_io.learning import adaptation, training
    from robot_io.learning import report as reports
    from robot_io.learning.folder import POLICY

    folder = expand_path(out)
    adapter = None
    if real:
        bags = [expand_path(name) for name in real]
        adapter = adaptation.Adaptation(problem, bags, adapt or "mmd", folder, seed)
    else:
        adaptation.require_unadapted(folder)
    minutes = minutes or (math.inf if steps else _MINUTES)
    options = training.Options(seed, widen, steps, minutes, time.process_time() - began)
    report = training.train(problem, folder, options, _Watcher(), adapter)
    if not report["steps"] and report["ending"] == "minutes":
        raise InputError("--minutes: the time ran out before the first step. Give it more.")
    if as_json:
        print_json(report)
    else:
        files = f"The policy is {folder / POLICY}, and the report is {folder / reports.PAGE}"
        if not report["steps"]:
            files = "There is no policy yet."
        adapted = adaptation.headline(report["adaptation"]) if "adaptation" in report else []
        click.echo("\n".join(map(printable, [*reports.headline(report), *adapted, files])))
    raise SystemExit(1 if report["ending"] == "interrupted" else 0)


class _Watcher:
    """Prints the progress. It turns a first Ctrl-C into an orderly end."""

    def __init__(self) -> None:
        self._shown_at = -math.inf
        self._goes_on = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)

    def __call__(self, progress: "Progress") -> bool:
        if time.monotonic() > self._shown_at + _SHOW_EVERY:
            self._shown_at = time.monotonic()
            line = f"{progress.steps:>9,} steps {progress.seconds:5.0f} s of CPU"
            if progress.steps:
                line += f"   reward {progress.reward:6.2f}"
            if trials := progress.recent:
                line += f"   succeeded in {sum(trials)} of the last {len(trials)} trials"
            if widenings := sum(edge.steps for edge in progress.edges):
                line += f"   widenings {widenings}"
            click.echo(line, err=True)
        return self._goes_on

    def _interrupt(self, number: int, frame: object) -> None:
        self._goes_on = False
        signal.signal(signal.SIGINT, signal.default_int_handler)
